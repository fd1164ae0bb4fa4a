"""Stacking: combines several learners' out-of-fold scores into one calibrated distribution."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

DIAGONAL_PENALTY = 0.3  # on a score's weight for its own label
OFF_DIAGONAL_PENALTY = 400.0  # on its weights for other labels; only much data overcomes it
BIAS_PENALTY = 0.1
RARE_LABEL_BOOST = 0.15


@dataclass
class StackingCalibrator:
    weights: np.ndarray  # concatenated scores by labels; the last row is the bias
    shares: np.ndarray  # label ratios in the training data

    def compute_probabilities(self, scores: Sequence[np.ndarray]) -> np.ndarray:
        return softmax(np.hstack(scores) @ self.weights[:-1] + self.weights[-1], axis=1)

    def choose_labels(self, probabilities: np.ndarray) -> np.ndarray:
        """Return each row's label index.

        A near tie goes to the rarer label, which raises its recall at almost no cost in accuracy.
        """
        return (probabilities / self.shares**RARE_LABEL_BOOST).argmax(axis=1)


def fit_calibrator(scores: Sequence[np.ndarray], labels: np.ndarray) -> StackingCalibrator:
    """Fit a multinomial logistic regression on `scores`, regularized towards their plain weighted sum."""
    learner_count, label_count = len(scores), scores[0].shape[1]
    features = np.hstack(scores).astype(float)
    mean = features.mean(axis=0)
    scale = np.repeat([(score - score.mean(axis=0)).std() + 1e-3 for score in scores], label_count)
    features = (features - mean) / scale
    one_hot_labels = np.eye(label_count)[labels]
    label_ratios = (one_hot_labels.sum(axis=0) + 0.5) / (len(labels) + label_count / 2)
    sizes = [learner_count, learner_count * label_count**2, label_count]
    penalties = np.repeat([DIAGONAL_PENALTY, OFF_DIAGONAL_PENALTY, BIAS_PENALTY], sizes)

    def unpack_parameters(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        diagonal, off_diagonal, bias = np.split(values, np.cumsum(sizes[:2]))
        return np.kron(diagonal[:, None], np.eye(label_count)) + off_diagonal.reshape(-1, label_count), bias + np.log(
            label_ratios
        )

    def compute_loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        weights, bias = unpack_parameters(values)
        log_probabilities = log_softmax(features @ weights + bias, axis=1)
        errors = np.exp(log_probabilities) - one_hot_labels
        weight_gradient = features.T @ errors
        diagonal = np.trace(weight_gradient.reshape(learner_count, label_count, label_count), axis1=1, axis2=2)
        gradient = np.concatenate([diagonal, weight_gradient.ravel(), errors.sum(axis=0)]) + penalties * values
        return penalties @ values**2 / 2 - np.sum(log_probabilities * one_hot_labels), gradient

    # On little data, out-of-fold scores are negatively correlated with the true label. The bounds exclude that fit.
    bounds = [(0, None)] * learner_count + [(None, None)] * sum(sizes[1:])
    options = {"maxiter": 150, "ftol": 1e-6}
    solution = minimize(compute_loss, np.zeros(sum(sizes)), jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    weights, bias = unpack_parameters(solution.x)
    weights /= scale[:, None]
    return StackingCalibrator(np.vstack([weights, bias - mean @ weights]), label_ratios)
