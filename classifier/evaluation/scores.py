"""Accuracy and F1 with bootstrap intervals.

Sentences are resampled, because the errors of their clauses are correlated.
"""

from collections.abc import Sequence

import numpy as np

from classifier.card import ClassificationScores, LabelScores, ScoreEstimate
from classifier.dataset import TrainingExample

RESAMPLE_COUNT = 1_000
CONFIDENCE_BIN_COUNT = 10


def compute_scores(
    examples: Sequence[TrainingExample], predicted: np.ndarray, labels: Sequence[str]
) -> ClassificationScores:
    """Score `predicted` against `examples`.

    Macro-F1 averages over the labels that are true or predicted at least once.
    """
    true_labels, label_count = encode_labels(examples, labels), len(labels)
    one_hot = np.eye(label_count, dtype=np.float32)
    true_matrix, predicted_matrix = one_hot[true_labels], one_hot[predicted]
    true_positives, true_counts, predicted_counts = np.split(
        _compute_bootstrap_sums(examples, np.hstack([true_matrix * predicted_matrix, true_matrix, predicted_matrix])),
        3,
        axis=1,
    )
    f1 = 2 * true_positives / np.maximum(true_counts + predicted_counts, 1)
    item_counts = true_counts.sum(axis=1)
    by_label = {
        label: LabelScores(
            int(true_count),
            float(true_positive_count / max(predicted_count, 1)),
            float(true_positive_count / max(true_count, 1)),
            float(score),
        )
        for label, true_positive_count, true_count, predicted_count, score in zip(
            labels, true_positives[0], true_counts[0], predicted_counts[0], f1[0], strict=True
        )
    }
    return ClassificationScores(
        items=len(true_labels),
        accuracy=_build_estimate(true_positives.sum(axis=1) / item_counts),
        macro_f1=_build_estimate(f1.sum(axis=1) / (true_counts + predicted_counts > 0).sum(axis=1)),
        weighted_f1=_build_estimate((f1 * true_counts).sum(axis=1) / item_counts),
        by_label=by_label,
        confusion=np.bincount(true_labels * label_count + predicted, minlength=label_count**2)
        .reshape(label_count, label_count)
        .tolist(),
    )


def compute_scores_by_genre(
    examples: Sequence[TrainingExample], predicted: np.ndarray, labels: Sequence[str]
) -> dict[str, ClassificationScores]:
    """Return the scores of the 20 most frequent genres, since a genre column may have any number of values."""
    genres = np.array([example.genre for example in examples], dtype=object)
    names, counts = np.unique(genres[genres != ""], return_counts=True)
    genre_scores = {}
    for name in sorted(names[np.argsort(-counts, kind="stable")[:20]]):
        indices = np.flatnonzero(genres == name)
        genre_scores[name] = compute_scores([examples[index] for index in indices.tolist()], predicted[indices], labels)
    return genre_scores


def estimate_mean(examples: Sequence[TrainingExample], values: np.ndarray) -> ScoreEstimate:
    sums = _compute_bootstrap_sums(examples, np.column_stack([values, np.ones(len(values))]))
    return _build_estimate(sums[:, 0] / sums[:, 1])


def compute_calibration_error(confidence: np.ndarray, is_correct: np.ndarray) -> float:
    bins = np.minimum((confidence * CONFIDENCE_BIN_COUNT).astype(int), CONFIDENCE_BIN_COUNT - 1)
    return float(np.abs(np.bincount(bins, confidence - is_correct)).sum() / len(is_correct))


def encode_labels(examples: Sequence[TrainingExample], labels: Sequence[str]) -> np.ndarray:
    index_by_label = {label: index for index, label in enumerate(labels)}
    return np.array([index_by_label[example.label] for example in examples], dtype=int)


def _compute_bootstrap_sums(examples: Sequence[TrainingExample], values: np.ndarray) -> np.ndarray:
    """Return the column sums of `values`: first for the original sample, then for each resample."""
    index_by_sentence: dict[str, int] = {}
    sentence_indices = [index_by_sentence.setdefault(example.sentence, len(index_by_sentence)) for example in examples]
    sums = np.zeros((len(index_by_sentence), values.shape[1]))
    np.add.at(sums, sentence_indices, values)
    generator, sentence_count = np.random.default_rng(0), len(index_by_sentence)
    resamples = (
        np.bincount(generator.integers(sentence_count, size=sentence_count), minlength=sentence_count) @ sums
        for _ in range(RESAMPLE_COUNT)
    )
    return np.array([sums.sum(axis=0), *resamples])


def _build_estimate(values: np.ndarray) -> ScoreEstimate:
    low, high = np.quantile(values[1:], [0.025, 0.975])
    return ScoreEstimate(float(values[0]), float(low), float(high))
