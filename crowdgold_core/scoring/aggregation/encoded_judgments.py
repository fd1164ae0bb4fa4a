"""Judgments encoded as integer arrays."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

IntArray = NDArray[np.int64]
ProbabilityArray = NDArray[np.float32]
UNKNOWN = -1


@dataclass(frozen=True)
class EncodedJudgments:
    """Three columns with one row per judgment. Items and labels are 0-based indexes; a worker is any integer >= 0."""

    item: IntArray
    worker: IntArray
    label: IntArray
    items: int
    labels: int

    def __len__(self) -> int:
        return len(self.item)

    def select_rows(self, rows: NDArray[np.bool_] | IntArray) -> Self:
        return type(self)(self.item[rows], self.worker[rows], self.label[rows], self.items, self.labels)

    def count_per_item(self) -> IntArray:
        return np.bincount(self.item, minlength=self.items)
