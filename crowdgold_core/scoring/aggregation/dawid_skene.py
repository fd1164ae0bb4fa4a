"""Learns each worker's confusion matrix, and from those computes each item's distribution over the labels.

It is Dawid and Skene's model with three changes, each for a case in which that model is worse than a majority vote.

1. A worker's confusion matrix has a prior: the crowd's, scaled to that worker's accuracy. Its strength increases with
worker similarity, so that neither a small sample nor sampling error makes a worker an outlier.

2. The items of each label have two subtypes, clear and contested, with separate confusion matrices (after Li,
Rubinstein and Cohn's EBCC, 2019). Correlated errors on hard items are then not independent evidence.

3. The posterior is averaged with a skill-weighted vote, which bounds the error where the model is misspecified.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import softmax

from crowdgold_core.scoring.aggregation.encoded_judgments import UNKNOWN, EncodedJudgments, IntArray, ProbabilityArray
from crowdgold_core.scoring.aggregation.worker_similarity import WorkerSimilarity, estimate_worker_similarity

SUBTYPE_COUNT = 2
ITERATION_COUNT = 12
CROWD_PRIOR_WEIGHT = 0.9  # of the prior on confusions; the rest spreads errors evenly
CELLS_PER_BLOCK = 2**20  # items are worked through in blocks, so memory does not grow with items times labels
# Gold constrains the confusion matrices, so with gold the posterior gets a larger weight.
VOTE_WEIGHT, VOTE_WEIGHT_WITH_GOLD = 2 / 3, 1 / 2


class Assessment(NamedTuple):
    distribution: ProbabilityArray  # [item, label]
    doubt: NDArray[np.float64]  # the probability that the top label is wrong, given independent workers
    posterior: ProbabilityArray  # [item, label], from the confusions and the label priors alone, without the vote


@dataclass(frozen=True)
class CrowdModel:
    """The expected counts from which all estimates are derived. An unknown worker is treated as average."""

    pairs: IntArray  # worker * labels + the label given, sorted
    answers: ProbabilityArray  # [pair, subtype, true label]
    items: ProbabilityArray  # [subtype, true label], excluding gold
    had_gold: bool
    similarity: WorkerSimilarity

    @property
    def labels(self) -> int:
        return self.items.shape[1]

    @classmethod
    def create_empty(cls, label_count: int) -> Self:
        """Return the model for `label_count` labels before any judgment."""
        items = np.zeros((SUBTYPE_COUNT, label_count), np.float32)
        return cls(
            np.zeros(0, np.int64),
            np.zeros((0, SUBTYPE_COUNT, label_count), np.float32),
            items,
            had_gold=False,
            similarity=WorkerSimilarity(),
        )

    def assess_items(self, judgments: EncodedJudgments, priors: ProbabilityArray | None = None) -> Assessment:
        """Return each item's label distribution, uncertainty and posterior.

        `priors` is [item, label] and replaces the overall label frequencies. A row of NaN is ignored.
        """
        pairs, blocks = _split_into_blocks(judgments)
        statistics, likelihood = self._statistics, self.compute_log_likelihood(pairs)
        skill = np.append(statistics.skill, statistics.mean_skill)[statistics.find_worker_indexes(pairs // self.labels)]
        log_odds = np.zeros((len(pairs), self.labels), np.float32)
        log_odds[np.arange(len(pairs)), pairs % self.labels] = np.log1p(self.labels * skill / (1 - skill))
        # Smoothing limits a single vote's confidence to the mean skill, and decreases with each further vote.
        guess_odds = (1 - statistics.mean_skill) / statistics.mean_skill
        vote_weight = VOTE_WEIGHT_WITH_GOLD if self.had_gold else VOTE_WEIGHT
        shape = (judgments.items, self.labels)
        result = Assessment(np.empty(shape, np.float32), np.empty(judgments.items), np.empty(shape, np.float32))
        for rows, pair_matrix in blocks:
            posterior = self.compute_posterior(pair_matrix @ likelihood, None if priors is None else priors[rows]).sum(
                axis=1
            )
            result.posterior[rows] = posterior
            votes = pair_matrix @ log_odds
            mixture = (1 - vote_weight) * posterior + vote_weight * _normalize_sums(votes + 1e-9, axis=1)
            smoothing = vote_weight * (guess_odds / (pair_matrix.sum(axis=1) + guess_odds))[:, None]
            result.distribution[rows] = (1 - smoothing) * mixture + smoothing / self.labels
            # Without gold the label frequencies include the crowd's bias, so using them stops too early on its most
            # frequent label.
            probabilities = softmax(votes, axis=1)
            is_informed = self.had_gold if priors is None else self.had_gold | ~np.isnan(priors[rows, :1])
            probabilities = np.where(is_informed, (probabilities + posterior) / 2, probabilities)
            result.doubt[rows] = 1 - probabilities.max(axis=1)
        return result

    def compute_log_likelihood(self, pairs: IntArray) -> ProbabilityArray:
        """Return the matrix [pair, subtype and true label] of the log probability that the worker gives the label."""
        statistics, answer_labels = self._statistics, pairs % self.labels
        worker, pair = statistics.find_worker_indexes(pairs // self.labels), _find_indexes(self.pairs, pairs)
        odds = np.append(statistics.odds, np.float32(1))[worker]
        prior = statistics.confusions[answer_labels]
        prior[np.arange(len(pairs)), :, answer_labels] *= odds[:, None]
        prior /= 1 + (odds[:, None, None] - 1) * np.einsum("kmk->mk", statistics.confusions)
        prior_strength = self.similarity.confusions
        likelihood = (_append_zero_row(self.answers)[pair] + prior_strength * prior) / (
            _append_zero_row(statistics.met)[worker] + prior_strength
        )
        return np.log(likelihood).reshape(len(pairs), self.items.size)

    def compute_posterior(self, evidence: ProbabilityArray, priors: ProbabilityArray | None = None) -> ProbabilityArray:
        """Return the array [item, subtype, label] from `evidence`, the summed log likelihoods."""
        class_priors = _normalize_sums(self.items + 1)
        # With items innermost in memory, numpy sums over a few labels several times faster.
        scores = np.asfortranarray(evidence.reshape(-1, *class_priors.shape))
        scores += np.log(class_priors)
        if priors is not None:
            scores += np.nan_to_num(np.log(np.maximum(priors, 1e-4) / class_priors.sum(axis=0)))[:, None]
        scores -= scores.max(axis=(1, 2), keepdims=True)
        return _normalize_sums(np.exp(np.maximum(scores, -40, out=scores), out=scores), axis=(1, 2))

    @cached_property
    def _statistics(self) -> "_CrowdStatistics":
        return _CrowdStatistics(self)


class _CrowdStatistics:
    """Per-worker and pooled statistics, derived from a model's counts."""

    def __init__(self, model: CrowdModel) -> None:
        label_count, pair_count, prior_strength = model.labels, len(model.pairs), model.similarity.accuracy
        self.workers, worker = np.unique(model.pairs // label_count, return_inverse=True)
        answer_labels = model.pairs % label_count
        self.met = _sum_by_group(model.answers, worker, len(self.workers))  # [worker, subtype, true label]
        answers, label_totals = model.answers.sum(axis=1), self.met.sum(axis=1)
        answer_counts = label_totals.sum(axis=1)
        correct_counts = np.bincount(worker, answers[np.arange(pair_count), answer_labels], len(answer_counts))

        mean_accuracy = (correct_counts.sum() + 2) / (answer_counts.sum() + 3)
        accuracy = (correct_counts + prior_strength * mean_accuracy) / (answer_counts + prior_strength)
        self.odds = (accuracy / (1 - accuracy) * (1 - mean_accuracy) / mean_accuracy).astype(np.float32)
        identity = np.eye(label_count)[:, None]
        pooled = _normalize_sums(
            _sum_by_group(model.answers, answer_labels, label_count) + 1 + label_count * identity, axis=0
        )
        uniform = np.where(identity, mean_accuracy, (1 - mean_accuracy) / max(label_count - 1, 1))
        self.confusions = (CROWD_PRIOR_WEIGHT * pooled + (1 - CROWD_PRIOR_WEIGHT) * uniform).astype(
            np.float32
        )  # [answer, subtype, true label]

        # Skill is chance-corrected accuracy, so always giving the most frequent label scores 0. One average item is
        # added to each worker's, or a single correct answer would be attributed entirely to chance.
        label_ratios = _normalize_sums(label_totals + _normalize_sums(label_totals.sum(axis=0) + 1), axis=1)
        excess_correct = correct_counts - np.bincount(
            worker, answers.sum(axis=1) * label_ratios[worker, answer_labels], len(answer_counts)
        )
        max_excess = answer_counts - (label_totals * label_ratios).sum(axis=1)
        # These weights make a new worker resemble the typical worker, not the most active ones.
        weights = 1 / (max_excess + WorkerSimilarity().accuracy)
        self.mean_skill = float(np.clip((excess_correct @ weights + 0.05) / (max_excess @ weights + 0.1), 0.02, 0.98))
        self.skill = np.clip(
            (excess_correct + prior_strength * self.mean_skill) / (max_excess + prior_strength), 0.02, 0.98
        )

    def find_worker_indexes(self, workers: IntArray) -> IntArray:
        return _find_indexes(self.workers, workers)


def fit_crowd_model(judgments: EncodedJudgments, gold: IntArray | None = None) -> CrowdModel:
    """Fit by expectation maximisation, starting from the majority vote.

    `gold` has each item's true label, or UNKNOWN.
    """
    label_count = judgments.labels
    gold = np.full(judgments.items, UNKNOWN) if gold is None else gold
    pairs, blocks = _split_into_blocks(judgments)
    one_hot = np.eye(label_count, dtype=np.float32)
    similarity, model = estimate_worker_similarity(judgments), None
    for _ in range(ITERATION_COUNT):
        table = one_hot[pairs % label_count] if model is None else model.compute_log_likelihood(pairs)
        answers, items = (
            np.zeros((len(pairs), SUBTYPE_COUNT * label_count), np.float32),
            np.zeros((SUBTYPE_COUNT, label_count), np.float32),
        )
        for rows, pair_matrix in blocks:
            is_gold, item_sizes, evidence = gold[rows] != UNKNOWN, pair_matrix.sum(axis=1), pair_matrix @ table
            true_labels = one_hot[gold[rows][is_gold]]
            if model is None:
                vote_ratios = _normalize_sums(evidence + 1e-9, axis=1)
                posterior = np.stack([vote_ratios, 1 - vote_ratios], axis=1)
                vote_ratios[is_gold] = true_labels
                posterior *= vote_ratios[:, None]
            else:
                evidence[is_gold] += np.tile((true_labels - 1) * 1e4, SUBTYPE_COUNT)
                posterior = model.compute_posterior(evidence)
            items += posterior[~is_gold & (item_sizes > 0)].sum(axis=0)
            if model is None:
                # An item's only judgment trivially agrees with itself, and is no evidence about its worker.
                posterior[~is_gold & (item_sizes < 2)] = 0
            answers += pair_matrix.T @ posterior.reshape(len(posterior), -1)
        model = CrowdModel(
            pairs, answers.reshape(-1, SUBTYPE_COUNT, label_count), items, bool((gold != UNKNOWN).any()), similarity
        )
    assert model is not None
    return model


def _split_into_blocks(judgments: EncodedJudgments) -> tuple[IntArray, list[tuple[slice, sparse.csr_array]]]:
    """Return the (worker, label) pairs in `judgments`, and for each block of items a matrix [item, pair]."""
    pairs, pair = np.unique(judgments.worker * judgments.labels + judgments.label, return_inverse=True)
    ones = np.ones(len(pair), np.float32)
    pair_matrix = sparse.csr_array((ones, (judgments.item, pair)), shape=(judgments.items, len(pairs)))
    block_size = max(CELLS_PER_BLOCK // judgments.labels, len(pairs))
    return pairs, [
        (slice(start, start + block_size), pair_matrix[start : start + block_size])
        for start in range(0, judgments.items, block_size)
    ]


def _sum_by_group(counts: ProbabilityArray, group: IntArray, group_count: int) -> ProbabilityArray:
    membership = sparse.csc_array(
        (np.ones(len(group), np.float32), group, np.arange(len(group) + 1)), (group_count, len(group))
    )
    return (membership @ counts.reshape(len(group), SUBTYPE_COUNT * counts.shape[2])).reshape(
        group_count, *counts.shape[1:]
    )


def _find_indexes(sorted_values: IntArray, queries: IntArray) -> IntArray:
    """Return the index of each of `queries` in `sorted_values`, or `len(sorted_values)` if it is absent."""
    indexes = np.searchsorted(sorted_values, queries)
    return np.where(np.append(sorted_values, -1)[indexes] == queries, indexes, len(sorted_values))


def _append_zero_row(counts: ProbabilityArray) -> ProbabilityArray:
    return np.concatenate([counts, np.zeros((1, *counts.shape[1:]), np.float32)])


def _normalize_sums(values: Any, axis: int | tuple[int, ...] | None = None) -> Any:
    return values / values.sum(axis=axis, keepdims=True)
