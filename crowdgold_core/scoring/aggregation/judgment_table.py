"""Judgments read from a file: named items, workers and labels, independent of any project."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np
from scipy import sparse

from crowdgold_core.schemes.answers import Answer, build_label_answer
from crowdgold_core.schemes.scheme import Attribute, AttributeValue, Layer, Scheme
from crowdgold_core.scoring.aggregation.encoded_judgments import UNKNOWN, EncodedJudgments, IntArray
from crowdgold_core.scoring.consensus import WeightedAnswer


@dataclass(frozen=True)
class JudgmentTable:
    items: Sequence[str]
    workers: Sequence[str]
    answers: Sequence[tuple[str, ...]]  # each distinct selection of labels
    judgments: EncodedJudgments  # its labels are indexes into `answers`
    trust: Mapping[int, float] = field(default_factory=dict)  # of a worker, where the file reports it
    gold: Mapping[int, tuple[str, ...]] = field(default_factory=dict)  # each gold item's correct labels
    is_crowdflower_report: bool = False
    top_label_only: bool = False  # give each item one label even if judgments select several

    @cached_property
    def labels(self) -> list[str]:
        return sorted({label for labels in (*self.answers, *self.gold.values()) for label in labels})

    @cached_property
    def is_multi_label(self) -> bool:
        return any(len(selection) > 1 for selection in self.answers)

    @property
    def is_per_label(self) -> bool:
        """Whether each label of an item is decided by itself."""
        return self.is_multi_label and not self.top_label_only

    @cached_property
    def scheme(self) -> Scheme:
        question = Attribute("label", tuple(map(AttributeValue, self.labels)), multiple=self.is_multi_label)
        return Scheme("table", (Layer("item", attributes=(question,)),))

    def expand_selections(self, judgments: EncodedJudgments) -> EncodedJudgments:
        """Return `judgments` with one row per selected label, as an index into `labels`."""
        label_indexes = [[self._label_indexes[label] for label in selection] for selection in self.answers]
        max_selection_size = max(map(len, label_indexes))
        labels = np.array([row + [UNKNOWN] * (max_selection_size - len(row)) for row in label_indexes], np.int16)[
            judgments.label
        ]
        rows, selection = (labels != UNKNOWN).nonzero()
        selected_labels = labels[rows, selection].astype(np.int64)
        return EncodedJudgments(
            judgments.item[rows], judgments.worker[rows], selected_labels, judgments.items, len(self.labels)
        )

    def count_labels(self, judgments: EncodedJudgments) -> sparse.csr_array:
        """Return the matrix [item, label] of how many of `judgments` select the label."""
        expanded = self.expand_selections(judgments)
        return sparse.csr_array(
            (np.ones(len(expanded)), (expanded.item, expanded.label)), shape=(expanded.items, expanded.labels)
        )

    def get_true_labels(self) -> IntArray:
        """Return the index of the first label that each item's gold accepts, or UNKNOWN."""
        true_labels = np.full(len(self.items), UNKNOWN)
        true_labels[list(self.gold)] = [self._label_indexes[correct_labels[0]] for correct_labels in self.gold.values()]
        return true_labels

    def get_correct_answers(self) -> dict[int, frozenset[int]]:
        """Map each gold item to the indexes of the answers that select a correct label, as CrowdFlower grades."""
        accepted = {
            correct_labels: frozenset(
                index for index, selection in enumerate(self.answers) if not set(correct_labels).isdisjoint(selection)
            )
            for correct_labels in set(self.gold.values())
        }
        return {item: accepted[correct_labels] for item, correct_labels in self.gold.items()}

    def iterate_weighted_answers(
        self, judgments: EncodedJudgments, weights: Mapping[int, float]
    ) -> Iterator[list[WeightedAnswer]]:
        """Yield each item's answers with their workers' `weights`, in submission order."""
        answers: list[Answer] = [build_label_answer(self.scheme, *selection) for selection in self.answers]
        ordered = judgments.select_rows(np.argsort(judgments.item, kind="stable"))
        pairs = zip(ordered.label.tolist(), ordered.worker.tolist(), strict=True)
        for judgment_count in judgments.count_per_item().tolist():
            yield [(answers[answer], weights.get(worker, 1.0)) for answer, worker in islice(pairs, judgment_count)]

    @cached_property
    def _label_indexes(self) -> dict[str, int]:
        return {label: index for index, label in enumerate(self.labels)}
