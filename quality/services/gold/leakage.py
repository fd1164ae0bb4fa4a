"""Leakage checks: whether a surface feature distinguishes gold from corpus items."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from math import sqrt
from typing import NamedTuple

from annotation.services.gold.embedding import SPACED_PUNCTUATION_PATTERN, get_leading_conjunctions, is_whole_sentence
from crowdgold_core.formats.results.entries import get_judged_text
from crowdgold_core.scoring.trust import HIT_SIZE

BASELINE_DETECTION_RATE = 1 / HIT_SIZE
MIN_SIGNIFICANT_DETECTION_RATE = 0.35  # the ratio of HITs in which a feature must identify the gold
# The Kolmogorov-Smirnov critical value at 0.001, which keeps false positives rare over about 20 features.
KS_CRITICAL_VALUE = 1.95
MAX_GENRE_COUNT = 12


class LeakageSample(NamedTuple):
    text: str
    ranges: list[list[int]] | None
    genre: str

    @property
    def judged(self) -> str:
        return get_judged_text(self.text, self.ranges).strip()


class LeakageFeature(NamedTuple):
    rule: str
    gold: float  # the ratio of gold that has the feature
    real: float
    found: float  # the ratio of HITs in which the feature identifies the gold
    telling: bool


FeatureExtractor = Callable[[LeakageSample], int]
# The threshold replaces {} in a description.
TEXT_FEATURES: dict[str, FeatureExtractor] = {
    "The text has more than {} characters": lambda each: len(each.text),
    "It starts with a capital": lambda each: each.text.lstrip()[:1].isupper(),
    "It has no capital": lambda each: each.text == each.text.lower(),
    "Most of its words start with a capital": lambda each: _is_title_case(each.text.split()),
    "It ends in a full stop": lambda each: each.text.rstrip().endswith("."),
    "It has ! or ?": lambda each: "!" in each.text or "?" in each.text,
    "It has a comma": lambda each: "," in each.text,
    "A space stands before its punctuation": lambda each: bool(SPACED_PUNCTUATION_PATTERN.search(each.text)),
}
CLAUSE_FEATURES: dict[str, FeatureExtractor] = {
    "It is underlined whole": lambda each: is_whole_sentence(each.text, each.ranges),
    "The underline has more than {} characters": lambda each: len(each.judged),
    "The underline covers more than {}% of the text": lambda each: 100 * len(each.judged) // max(1, len(each.text)),
    "The underline opens the sentence": lambda each: each.text.lstrip().startswith(each.judged),
    "The underline ends the sentence": lambda each: each.text.rstrip().endswith(each.judged),
    "The underline is in several pieces": lambda each: len(each.ranges or ()) > 1,
    "The underline starts with a capital": lambda each: each.judged[:1].isupper(),
    "The underline starts with a conjunction": lambda each: bool(get_leading_conjunctions(each.judged)),
    "The underline ends in punctuation": lambda each: bool(re.match(r"\W", each.judged[-1:])),
}


def _is_title_case(words: Sequence[str]) -> bool:
    return 2 * sum(word[0].isupper() for word in words) > len(words)


def compute_leakage_features(
    gold_samples: Sequence[LeakageSample], corpus_samples: Sequence[LeakageSample]
) -> list[LeakageFeature]:
    """Evaluate each surface feature on `gold_samples` and `corpus_samples`.

    The features are returned by descending detection rate.
    """
    if not gold_samples or not corpus_samples:
        return []
    extractors = {**TEXT_FEATURES, **(CLAUSE_FEATURES if any(sample.ranges for sample in corpus_samples) else {})}
    features = [
        _evaluate_feature(description, sorted(map(extract, gold_samples)), sorted(map(extract, corpus_samples)))
        for description, extract in extractors.items()
    ]
    # Gold from outside the corpus has no genre on record, though it reads like one.
    if gold_with_genre := [sample for sample in gold_samples if sample.genre]:
        genres = sorted({sample.genre for sample in (*gold_with_genre, *corpus_samples)} - {""})
        for genre in genres if 1 < len(genres) <= MAX_GENRE_COUNT else ():
            genre_matches = (
                sorted(sample.genre == genre for sample in samples) for samples in (gold_with_genre, corpus_samples)
            )
            features.append(_evaluate_feature("", *genre_matches)._replace(rule=f"Its genre is {genre}"))
    return sorted(features, key=lambda feature: -feature.found)


def _evaluate_feature(description: str, gold_values: Sequence[int], corpus_values: Sequence[int]) -> LeakageFeature:
    """Evaluate a feature at the threshold that best separates the sorted `gold_values` and `corpus_values`."""

    def get_ratios_above(threshold: int) -> tuple[float, float]:
        return 1 - bisect_right(gold_values, threshold) / len(gold_values), 1 - bisect_right(
            corpus_values, threshold
        ) / len(corpus_values)

    threshold = max(
        sorted({0, *gold_values, *corpus_values}),
        key=lambda threshold: abs(get_ratios_above(threshold)[0] - get_ratios_above(threshold)[1]),
    )
    gold_ratio, corpus_ratio = get_ratios_above(threshold)
    detection_rate = max(
        compute_detection_probability(gold_ratio, corpus_ratio),
        compute_detection_probability(1 - gold_ratio, 1 - corpus_ratio),
    )
    is_significant = abs(gold_ratio - corpus_ratio) > KS_CRITICAL_VALUE * sqrt(
        1 / len(gold_values) + 1 / len(corpus_values)
    )
    return LeakageFeature(
        description.format(int(threshold)),
        gold_ratio,
        corpus_ratio,
        detection_rate,
        is_significant and detection_rate >= MIN_SIGNIFICANT_DETECTION_RATE,
    )


def compute_detection_probability(gold_ratio: float, corpus_ratio: float) -> float:
    """Return the probability that a worker identifies the gold item of a HIT by one feature.

    The worker chooses at random among the items that have the feature, or among all if none does. `gold_ratio` and
    `corpus_ratio` are the feature's frequencies.
    """
    selection_probability = (1 - (1 - corpus_ratio) ** HIT_SIZE) / (HIT_SIZE * corpus_ratio) if corpus_ratio else 1.0
    return gold_ratio * selection_probability + (1 - gold_ratio) * (1 - corpus_ratio) ** (HIT_SIZE - 1) / HIT_SIZE
