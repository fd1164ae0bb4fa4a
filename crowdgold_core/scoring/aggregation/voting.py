"""Majority and trust-weighted votes. Unlike ACC>=2, they accept a single judgment, and they report ties."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import isclose
from typing import NamedTuple

from crowdgold_core.schemes.answers import LABEL_SEPARATOR, get_labels
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.scoring.consensus import WeightedAnswer, compute_decision

TIE_TOLERANCE = 1e-6


class AggregatedLabel(NamedTuple):
    label: str  # empty for none; the labels of a multi-label scheme are joined by LABEL_SEPARATOR
    confidence: float
    tied: bool = False  # another label did as well, or no label of a multi-label scheme has a majority


def is_multi_label(scheme: Scheme) -> bool:
    return bool(scheme.label_attribute and scheme.label_attribute.multiple)


def allows_empty_selection(scheme: Scheme) -> bool:
    attribute = scheme.label_attribute
    return bool(attribute and attribute.multiple and not attribute.required)


def aggregate_votes(scheme: Scheme, weighted_answers: Sequence[WeightedAnswer], *, weighted: bool) -> AggregatedLabel:
    """Take a plurality vote, or for a multi-label scheme a majority vote on each label."""
    if not weighted_answers or not is_multi_label(scheme):
        return vote_for_top_label(scheme, weighted_answers, weighted=weighted)
    weighted_answers = _apply_weights(weighted_answers, weighted=weighted)
    total_weight = sum(weight for _, weight in weighted_answers)
    ratios: dict[str, float] = defaultdict(float)
    for answer, weight in weighted_answers:
        for label in get_labels(scheme, answer):
            ratios[label] += weight / total_weight
    return select_labels(scheme, ratios)


def select_labels(scheme: Scheme, probabilities: Mapping[str, float]) -> AggregatedLabel:
    """Select each label whose probability exceeds one half. The confidence is the lowest of their probabilities.

    If no label is selected, the result is the most likely label marked as tied, unless `scheme` allows an empty
    selection and every label is rejected.
    """
    selected = sorted(label for label, probability in probabilities.items() if probability > 0.5 + TIE_TOLERANCE)
    if selected:
        return AggregatedLabel(LABEL_SEPARATOR.join(selected), min(1.0, *(probabilities[label] for label in selected)))
    top_probability = max(probabilities.values(), default=0.0)
    if allows_empty_selection(scheme) and top_probability < 0.5 - TIE_TOLERANCE:
        return AggregatedLabel("", 1 - top_probability)
    return AggregatedLabel(max(probabilities, key=probabilities.__getitem__, default=""), top_probability, tied=True)


def vote_for_top_label(
    scheme: Scheme, weighted_answers: Sequence[WeightedAnswer], *, weighted: bool
) -> AggregatedLabel:
    weighted_answers = _apply_weights(weighted_answers, weighted=weighted)
    decision = compute_decision(scheme, weighted_answers, len(weighted_answers))

    def sum_support(label: str) -> float:
        return sum(weight for answer, weight in weighted_answers if label in get_labels(scheme, answer))

    other_labels = decision.votes.keys() - {decision.top}
    return AggregatedLabel(
        decision.top,
        decision.confidence,
        any(isclose(sum_support(other_label), sum_support(decision.top)) for other_label in other_labels),
    )


def _apply_weights(weighted_answers: Sequence[WeightedAnswer], *, weighted: bool) -> Sequence[WeightedAnswer]:
    """Give every answer the weight 1, unless `weighted` is true and some answer has a nonzero weight."""
    if weighted and any(weight for _, weight in weighted_answers):
        return weighted_answers
    return [(answer, 1.0) for answer, _ in weighted_answers]
