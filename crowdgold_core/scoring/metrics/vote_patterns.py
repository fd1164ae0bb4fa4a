"""Computes kappa and alpha for any subset of the items. Identical vote patterns are stored once, to save memory."""

from array import array
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from crowdgold_core.schemes.answers import get_labels
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.scoring import agreement
from crowdgold_core.scoring.metrics.records import Metrics, MetricsRecord
from crowdgold_core.scoring.metrics.serialization import serialize_estimate
from crowdgold_core.scoring.outcome import TrustedJudgment

MAX_WINDOWS = 12
MIN_ITEMS_PER_WINDOW = 30  # a smaller sample gives too wide an interval
NO_TIMESTAMP = -1
VotePattern = tuple[tuple[str, ...], ...]  # each judgment's labels


class VoteAccumulator:
    """Kappa reads an item's counted judgments, and alpha all that are valid. Add every item before measuring."""

    def __init__(self, scheme: Scheme) -> None:
        self._scheme = scheme
        self._patterns: dict[VotePattern, int] = {}
        self._genre_codes: dict[str, int] = {}
        self._counted, self._valid, self._genres, self._times = array("i"), array("i"), array("i"), array("q")

    def add_record(self, genre: str, record: MetricsRecord) -> None:
        counted, valid = record.outcome.counted, record.outcome.valid
        if len(valid) >= 2:
            self._counted.append(self._encode_pattern(counted))
            self._valid.append(self._counted[-1] if len(valid) == len(counted) else self._encode_pattern(valid))
            self._genres.append(self._genre_codes.setdefault(genre, len(self._genre_codes)))
            self._times.append(NO_TIMESTAMP if record.finished_at is None else record.finished_at)

    def compute_overall(self, genres: Collection[str]) -> Metrics:
        codes = [self._genre_codes[genre] for genre in genres if genre in self._genre_codes]
        return self._measure_subset(np.isin(self._genres, codes))

    def compute_by_label(self) -> Metrics:
        columns = {
            name: agreement.compute_per_label(
                measure, self._counts, raters=self._raters, times=self._count_patterns(codes)
            )
            for name, measure, codes in self._list_measures()
        }
        return {
            label: {name: serialize_estimate(estimates[index]) for name, estimates in columns.items()}
            for index, label in enumerate(self._scheme.labels)
        }

    def count_pairs(self) -> dict[str, dict[str, int]]:
        labels = self._scheme.labels
        pairs = agreement.count_label_pairs(self._counts, times=self._count_patterns(self._valid)).tolist()
        return {
            first: {second: count for second, count in zip(labels, row, strict=True) if count}
            for first, row in zip(labels, pairs, strict=True)
        }

    def compute_over_time(self) -> list[Metrics]:
        """Return agreement per time window. Windows have about equal item counts, so an idle period leaves no gap."""
        timestamps = np.asarray(self._times)
        sorted_timestamps = np.sort(timestamps[timestamps != NO_TIMESTAMP])
        if not len(sorted_timestamps):
            return []
        windows = np.array_split(
            sorted_timestamps, max(1, min(MAX_WINDOWS, len(sorted_timestamps) // MIN_ITEMS_PER_WINDOW))
        )
        ends = sorted({int(window[-1]) for window in windows})
        starts = [int(sorted_timestamps[0]), *(end + 1 for end in ends[:-1])]
        return [
            {"since": start, "until": end, **self._measure_subset((timestamps >= start) & (timestamps <= end))}
            for start, end in zip(starts, ends, strict=True)
        ]

    def _measure_subset(self, mask: NDArray[np.bool_]) -> Metrics:
        return {
            name: serialize_estimate(
                measure(self._counts, raters=self._raters, times=self._count_patterns(np.asarray(codes)[mask]))
            )
            for name, measure, codes in self._list_measures()
        }

    def _list_measures(self) -> list[tuple[str, Any, Sequence[int]]]:
        return [
            ("fleiss_kappa", agreement.compute_fleiss_kappa, self._counted),
            ("krippendorff_alpha", agreement.compute_krippendorff_alpha, self._valid),
        ]

    def _encode_pattern(self, judgments: Sequence[TrustedJudgment]) -> int:
        pattern = tuple(sorted([tuple(get_labels(self._scheme, judgment.answer)) for judgment in judgments]))
        return self._patterns.setdefault(pattern, len(self._patterns))

    def _count_patterns(self, codes: Any) -> NDArray[np.intp]:
        return np.bincount(np.asarray(codes), minlength=len(self._patterns))

    @cached_property
    def _counts(self) -> sparse.csr_array:
        label_indexes = {label: column for column, label in enumerate(self._scheme.labels)}
        cells = [
            (row, label_indexes[label]) for pattern, row in self._patterns.items() for vote in pattern for label in vote
        ]
        rows, columns = np.array(cells, dtype=np.int64).reshape(-1, 2).T
        return sparse.csr_array(
            (np.ones(len(cells), np.int64), (rows, columns)), (len(self._patterns), len(label_indexes))
        )

    @cached_property
    def _raters(self) -> list[int] | None:
        attribute = self._scheme.label_attribute
        return [len(pattern) for pattern in self._patterns] if attribute and attribute.multiple else None
