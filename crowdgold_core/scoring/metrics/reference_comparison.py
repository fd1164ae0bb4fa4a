"""Compares the crowd's labels with a reference annotation: the paper's Tables 3 and 4."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Collection

import numpy as np

from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.scoring.agreement import AgreementEstimate, compute_cohen_kappa, compute_pearson_correlation
from crowdgold_core.scoring.metrics.acc2 import Acc2Accumulator
from crowdgold_core.scoring.metrics.records import OTHERS, Metrics, MetricsRecord
from crowdgold_core.scoring.metrics.reference_annotation import ReferenceAnnotation, ReferenceReader, get_top_label
from crowdgold_core.scoring.metrics.serialization import serialize_estimate

MAX_UNKNOWN_LABELS = 30  # reference labels that the scheme lacks; rarer ones share a row
ConfusionCounts = dict[str, dict[str, int]]


class ReferenceComparison:
    def __init__(self, scheme: Scheme, reference: ReferenceAnnotation) -> None:
        self._labels, self._earlier, self._reader = scheme.labels, reference, ReferenceReader(scheme, reference)
        self._ticks = bool(scheme.label_attribute and scheme.label_attribute.multiple)
        self.acc2 = Acc2Accumulator(scheme.labels)
        self._cells = Counter[tuple[str, str, str]]()
        # For each genre, one row per item: each scored label's reference score, then its vote ratio.
        self._ratings: dict[str, array[float]] = defaultdict(lambda: array("d"))

    def add_record(self, genre: str, record: MetricsRecord, *, measured: bool) -> None:
        outcome, scores = record.outcome, self._reader.parse_scores(record.columns)
        reference_label = get_top_label(scores) or self._reader.parse_label(record.columns)
        if not reference_label:
            return
        if measured:
            self.acc2.add_outcome(genre, outcome)
        if label := outcome.decision.top if self._ticks and outcome.label else outcome.label:
            self._cells[genre, reference_label, label] += 1
        if scores and outcome.counted:
            for label, score in scores.items():
                self._ratings[genre].extend((score, outcome.decision.votes.get(label, 0) / len(outcome.counted)))

    def compute_metrics(self, genres: Collection[str]) -> Metrics:
        confusion = self._build_confusion_counts(genres)
        names = list(dict.fromkeys([*self._labels, *confusion]))
        table = np.array([[confusion.get(row, {}).get(column, 0) for column in names] for row in names])
        if self._earlier.scores:
            by_label = self._compute_correlations(genres)
        else:
            by_label = {
                label: _compute_label_kappa(table, names.index(label)) for label in self._labels if label in confusion
            }
        return {
            "items": int(table.sum()),
            "same": int(table.trace()),
            "cohen_kappa": serialize_estimate(compute_cohen_kappa(table)),
            "acc2": self.acc2.compute_metrics(genres),
            "by_label": {label: serialize_estimate(estimate) for label, estimate in by_label.items()},
            "confusion": confusion,
        }

    def _build_confusion_counts(self, genres: Collection[str]) -> ConfusionCounts:
        cells = [
            (reference_label, label, count)
            for (genre, reference_label, label), count in self._cells.items()
            if genre in genres
        ]
        label_counts = Counter[str]()
        for reference_label, _, count in cells:
            label_counts[reference_label] += count
        unknown_labels = sorted(label_counts.keys() - set(self._labels), key=lambda name: (-label_counts[name], name))
        rows = [label for label in self._labels if label in label_counts] + unknown_labels[:MAX_UNKNOWN_LABELS]
        rows += [OTHERS] * (len(unknown_labels) > MAX_UNKNOWN_LABELS)
        confusion = {row: dict.fromkeys(self._labels, 0) for row in rows}
        for reference_label, label, count in cells:
            confusion[reference_label if reference_label in confusion else OTHERS][label] += count
        return confusion

    def _compute_correlations(self, genres: Collection[str]) -> dict[str, AgreementEstimate]:
        scored_labels = list(self._earlier.scores)
        ratings = np.concatenate([[], *(rows for genre, rows in self._ratings.items() if genre in genres)])
        pairs = ratings.reshape(-1, len(scored_labels), 2)
        return {
            label: compute_pearson_correlation(*pairs[:, scored_labels.index(label)].T)
            for label in self._labels
            if label in scored_labels
        }


def _compute_label_kappa(table: np.ndarray, index: int) -> AgreementEstimate:
    both_count, reference_count, crowd_count = table[index, index], table[index].sum(), table[:, index].sum()
    return compute_cohen_kappa(
        [
            [both_count, reference_count - both_count],
            [crowd_count - both_count, table.sum() - reference_count - crowd_count + both_count],
        ]
    )
