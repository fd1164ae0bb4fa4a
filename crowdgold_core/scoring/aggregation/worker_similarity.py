"""Estimates how similar a crowd's workers are. If they differ only by sampling error, per-worker weights add noise."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from crowdgold_core.scoring.aggregation.encoded_judgments import EncodedJudgments

# Peer answers are a noisier reference than the model's labels, so they overestimate worker similarity.
PEER_NOISE_FACTOR = 4


class WorkerSimilarity(NamedTuple):
    """Prior strengths: how many of a worker's own answers outweigh the crowd's average."""

    accuracy: float = 4
    confusions: float = 6


def estimate_worker_similarity(judgments: EncodedJudgments) -> WorkerSimilarity:
    """Estimate the prior strengths by comparing each of `judgments` with the others on its item.

    The defaults of `WorkerSimilarity` are the minimum.
    """
    pairable = judgments.select_rows(judgments.count_per_item()[judgments.item] > 1)
    _, worker, answer_counts = np.unique(pairable.worker, return_inverse=True, return_counts=True)
    if len(answer_counts) < 2 or len(pairable) < 2 * len(answer_counts):
        return WorkerSimilarity()
    item_sizes, ones = pairable.count_per_item()[pairable.item], np.ones(len(pairable))
    label_ratios = sparse.csr_array(
        (1 / item_sizes, (pairable.item, pairable.label)), shape=(pairable.items, pairable.labels)
    )
    support = label_ratios[pairable.item, pairable.label]

    agreement = (support * item_sizes - 1) / (item_sizes - 1)
    agreement -= agreement.mean()
    accuracy_ratio = _compute_variance_ratio((agreement**2).sum(), np.bincount(worker, agreement) ** 2, answer_counts)

    # A worker's bias is the labels that they gave, minus the vote ratios of those labels on their items.
    label_counts = sparse.csr_array((ones, (worker, pairable.label)), shape=(len(answer_counts), pairable.labels))
    item_counts = sparse.csr_array((ones, (worker, pairable.item)), shape=(len(answer_counts), pairable.items))
    sum_of_squares = (1 - 2 * support + (label_ratios**2).sum(axis=1)[pairable.item]).sum()
    bias_ratio = _compute_variance_ratio(
        sum_of_squares, ((label_counts - item_counts @ label_ratios) ** 2).sum(axis=1), answer_counts
    )
    return WorkerSimilarity(
        *np.maximum(WorkerSimilarity(), np.array([accuracy_ratio, bias_ratio]) / PEER_NOISE_FACTOR).round(1).tolist()
    )


def _compute_variance_ratio(sum_of_squares: float, squared_sums: Any, answer_counts: Any) -> float:
    """Return within-worker over between-worker variance, by a one-way analysis of variance of centred values."""
    worker_count, total = len(answer_counts), answer_counts.sum()
    explained = (squared_sums / answer_counts).sum()
    within_variance = (sum_of_squares - explained) / (total - worker_count)
    if within_variance < 1e-9:
        return 0
    # One standard error is added to the difference, so that a small sample is not taken for similarity.
    excess = max(explained / within_variance - (worker_count - 1), 0) + np.sqrt(2 * (worker_count - 1))
    return float((total - (answer_counts**2).sum() / total) / excess)
