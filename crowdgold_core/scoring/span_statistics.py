"""Descriptive statistics of a corpus of spans and links, including SentiML's groups and consistency check."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from crowdgold_core.schemes.answers import Answer, Mark, normalize_label
from crowdgold_core.schemes.scheme import Scheme

MAX_EXAMPLES = 5
MAX_INCONSISTENT_WORDS = 500


@dataclass(frozen=True)
class GroupCount:
    orientation: str
    attitude: str
    force: str
    count: int


@dataclass(frozen=True)
class InconsistentWord:
    word: str
    layer: str
    orientations: dict[str, int]
    examples: dict[str, list[int]]  # the first few items with each orientation


@dataclass(frozen=True)
class SpanStatistics:
    texts: int
    marks: dict[str, int]  # by layer
    values: dict[str, dict[str, dict[str, int]]]  # by layer, attribute and value
    groups: list[GroupCount]  # of a SentiML scheme only, as are the words
    inconsistent: int
    inconsistent_words: list[InconsistentWord]  # the most disputed of them


class SpanStatisticsAccumulator:
    def __init__(self, scheme: Scheme) -> None:
        self.sentiml = {"target", "modifier"} <= {normalize_label(name) for name in scheme.layer}
        self.texts = 0
        self.marks: Counter[str] = Counter()
        self.values = {
            layer.name: {attribute.name: Counter[str]() for attribute in layer.attributes if attribute.values}
            for layer in scheme.layers
        }
        self.groups: Counter[tuple[str, str, str]] = Counter()
        self.priors: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self.examples: dict[tuple[str, str, str], list[int]] = defaultdict(list)

    def add_item(self, item_id: int, text: str, answer: Answer) -> None:
        self.texts += 1
        for mark in answer:
            self.marks[mark.layer] += 1
            for name, counts in self.values[mark.layer].items():
                if value := mark.attributes.get(name):
                    counts.update([value] if isinstance(value, str) else value)
            if not self.sentiml:
                continue
            orientation, ends = (
                _get_attribute_value(mark, "orientation"),
                (answer[index] for index in mark.ends.values()),
            )
            if modifier := next((end for end in ends if normalize_label(end.layer) == "modifier"), None):
                self.groups[
                    orientation, _get_attribute_value(modifier, "attitude"), _get_attribute_value(modifier, "force")
                ] += 1
            elif mark.ranges and orientation:
                word = " ".join(" ".join(text[start:end] for start, end in mark.ranges).casefold().split())
                self.priors[word, mark.layer][orientation] += 1
                if (
                    len(example_ids := self.examples[word, mark.layer, orientation]) < MAX_EXAMPLES
                    and item_id not in example_ids
                ):
                    example_ids.append(item_id)

    def compute_statistics(self) -> SpanStatistics:
        disputed = [
            (key, orientation_counts) for key, orientation_counts in self.priors.items() if len(orientation_counts) > 1
        ]
        disputed.sort(key=lambda entry: (max(entry[1].values()) - entry[1].total(), entry[0]))
        words = [
            InconsistentWord(
                *key,
                dict(orientation_counts.most_common()),
                {orientation: self.examples[*key, orientation] for orientation in orientation_counts},
            )
            for key, orientation_counts in disputed[:MAX_INCONSISTENT_WORDS]
        ]
        values = {
            layer: {name: dict(counts.most_common()) for name, counts in attribute_counts.items() if counts}
            for layer, attribute_counts in self.values.items()
            if self.marks[layer]
        }
        groups = [GroupCount(*key, count) for key, count in sorted(self.groups.items())]
        return SpanStatistics(
            self.texts, {name: self.marks[name] for name in values}, values, groups, len(disputed), words
        )


def _get_attribute_value(mark: Mark, name: str) -> str:
    """Return the attribute `name` of `mark`, ignoring case, which varies between SentiML task definitions."""
    return next((str(value) for attribute_name, value in mark.attributes.items() if attribute_name.lower() == name), "")
