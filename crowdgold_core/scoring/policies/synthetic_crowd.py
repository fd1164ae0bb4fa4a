"""Generates the judgments of a synthetic crowd whose workers differ in skill and whose items differ in difficulty."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from crowdgold_core.scoring.aggregation.encoded_judgments import EncodedJudgments, IntArray
from crowdgold_core.scoring.aggregation.judgment_table import JudgmentTable


def compute_correct_probability(accuracy: Any, difficulty: Any, easiness: Any) -> Any:
    """Return the probability of a correct answer at overall `accuracy`, on an item whose z-score is `easiness`."""
    # Variance in the log odds moves the mean towards 0.5; the factor preserves `accuracy`.
    return expit(
        logit(np.clip(accuracy, 0.001, 0.999)) * np.sqrt(1 + np.pi * difficulty**2 / 8) + difficulty * easiness
    )


@dataclass(frozen=True)
class SyntheticCrowd:
    accuracy: NDArray[np.float64]  # of each worker over all items; NaN for one who clicks at random
    errors: NDArray[np.float64]  # [true label, answer]: the error distribution; the diagonal is ignored
    difficulty: float  # the standard deviation of the items' log odds of a correct answer
    lure: float = 0  # the ratio of an item's incorrect answers that select its distractor label

    def generate_judgments(
        self, true_labels: IntArray, gold_count: int, judgments_per_item: int, rng: np.random.Generator
    ) -> JudgmentTable:
        """Generate `judgments_per_item` judgments by distinct workers.

        Every worker answers the first `gold_count` items.
        """
        worker_count, item_count, label_count = len(self.accuracy), len(true_labels), len(self.errors)
        judgments_per_item = min(judgments_per_item, worker_count)
        assigned_workers = rng.permuted(
            np.tile(np.arange(worker_count, dtype=np.int16), (item_count - gold_count, 1)), axis=1
        )[:, :judgments_per_item]
        item = np.concatenate(
            [
                np.repeat(np.arange(gold_count), worker_count),
                np.repeat(np.arange(gold_count, item_count), judgments_per_item),
            ]
        )
        worker = np.concatenate([np.tile(np.arange(worker_count), gold_count), assigned_workers.ravel()])
        accuracy = self.accuracy[worker]
        is_correct = rng.random(len(item)) < compute_correct_probability(
            accuracy, self.difficulty, rng.normal(size=item_count)[item]
        )
        is_distracted = rng.random(len(item)) < self.lure
        answers = np.select(
            [np.isnan(accuracy), is_correct, is_distracted],
            [
                rng.integers(0, label_count, len(item)),
                true_labels[item],
                self._sample_incorrect_labels(true_labels, rng)[item],
            ],
            self._sample_incorrect_labels(true_labels[item], rng),
        )
        return JudgmentTable(
            list(map(str, range(item_count))),
            list(map(str, range(worker_count))),
            [(str(label),) for label in range(label_count)],
            EncodedJudgments(item, worker, answers, item_count, label_count),
            gold={index: (str(true_labels[index]),) for index in range(gold_count)},
        )

    def _sample_incorrect_labels(self, true_labels: IntArray, rng: np.random.Generator) -> IntArray:
        incorrect_labels = np.zeros(len(true_labels), np.int64)
        for label, row in enumerate((self.errors + 1e-9) * (1 - np.eye(len(self.errors)))):
            incorrect_labels[true_labels == label] = rng.choice(
                len(row), np.sum(true_labels == label), p=row / row.sum()
            )
        return incorrect_labels
