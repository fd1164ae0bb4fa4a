"""LIBLINEAR on weighted counts: the paper's classifier."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from classifier.text.counts import BLOCK_WEIGHTS, FEATURE_BLOCK_SIZE

CANDIDATE_COSTS = (0.05, 0.15, 0.5)
DEFAULT_COST = 0.15
MIN_ROWS_FOR_PRUNING = 1_000  # with fewer, features that occur once are kept


@dataclass
class TfidfWeighting:
    """The features that occur in training, with tf-idf weights. Each feature block is scaled to a fixed norm."""

    columns: np.ndarray
    idf: np.ndarray

    @classmethod
    def fit(cls, counts: sparse.csr_matrix) -> "TfidfWeighting":
        row_count = counts.shape[0]
        document_frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
        columns = np.flatnonzero(document_frequencies >= (1 if row_count < MIN_ROWS_FOR_PRUNING else 2)).astype(
            np.int32
        )
        return cls(columns, (1 + np.log((1 + row_count) / (1 + document_frequencies[columns]))).astype(np.float32))

    def __call__(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        weighted = counts[:, self.columns]
        weighted.data = (1 + np.log(weighted.data)) * self.idf[weighted.indices]
        block = (self.columns // FEATURE_BLOCK_SIZE)[weighted.indices]
        group = np.repeat(np.arange(counts.shape[0]) * len(BLOCK_WEIGHTS), np.diff(weighted.indptr)) + block
        norms = np.sqrt(np.bincount(group, weighted.data**2, counts.shape[0] * len(BLOCK_WEIGHTS)))
        weighted.data *= (np.tile(BLOCK_WEIGHTS, counts.shape[0]) / np.maximum(norms, 1e-9)).astype(np.float32)[group]
        return weighted


def fit_svm(matrix: sparse.csr_matrix, labels: np.ndarray, label_count: int, cost: float) -> np.ndarray:
    """Return weights of features by labels, with the intercepts as the last row.

    A label that `labels` lacks always scores -1.
    """
    weights = np.zeros((matrix.shape[1] + 1, label_count), np.float32)
    weights[-1] = -1
    present_labels = np.unique(labels)
    if len(present_labels) < 2:
        weights[-1, present_labels] = 1
        return weights
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        # 0.1 is LIBLINEAR's own tolerance; scikit-learn's takes three times as long to the same answers.
        svm = LinearSVC(C=cost, dual=True, tol=0.1, random_state=0).fit(matrix, labels)
    coefficients = np.vstack([svm.coef_.T, svm.intercept_])
    weights[:, present_labels] = np.hstack([-coefficients, coefficients]) if len(present_labels) == 2 else coefficients
    return weights


def compute_svm_scores(weights: np.ndarray, matrix: sparse.csr_matrix) -> np.ndarray:
    return matrix @ weights[:-1] + weights[-1]


def tune_svm(
    train: sparse.csr_matrix, labels: np.ndarray, dev: sparse.csr_matrix, dev_labels: np.ndarray, label_count: int
) -> tuple[float, np.ndarray]:
    """Return the cost with the best accuracy on `dev`, and its weights. A tie goes to `DEFAULT_COST`."""
    weights_by_cost = {cost: fit_svm(train, labels, label_count, cost) for cost in CANDIDATE_COSTS}
    correct_counts = {
        cost: np.sum(compute_svm_scores(weights_by_cost[cost], dev).argmax(axis=1) == dev_labels)
        for cost in CANDIDATE_COSTS
    }
    best_cost = max(CANDIDATE_COSTS, key=lambda cost: (correct_counts[cost], cost == DEFAULT_COST))
    return best_cost, weights_by_cost[best_cost]
