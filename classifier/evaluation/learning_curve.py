"""The learning curve, which estimates whether more annotation would help."""

import numpy as np

from classifier.card import CurvePoint, LearningCurve
from classifier.dataset import Level
from classifier.evaluation.scores import compute_scores, estimate_mean
from classifier.learning.cross_validation import EnsembleFit
from classifier.learning.task import TrainingTask

TRAINING_RATIOS = (0.1, 0.2, 0.4, 0.8)  # the last is the size of one fold's training set


def compute_learning_curves(task: TrainingTask, fit: EnsembleFit, labels: list[str]) -> dict[Level, LearningCurve]:
    """Return each level's learning curve, scored on dev and test together for lower variance.

    Each point is one fit, whereas the model is an ensemble of five.
    """
    probabilities_by_ratio = [
        fit.learners.calibrate_scores(task.inputs, learner_scores) for learner_scores in fit.by_share
    ]
    curves = {}
    for level, level_data in task.levels.items():
        examples, rows, true_labels = (
            level_data.select_examples(~level_data.train),
            level_data.rows[~level_data.train],
            level_data.labels[~level_data.train],
        )
        predictions_by_ratio = [
            fit.learners.blends[level].choose_labels(probabilities[rows]) for probabilities in probabilities_by_ratio
        ]
        points = []
        for ratio, predicted in zip(TRAINING_RATIOS, predictions_by_ratio, strict=True):
            scores = compute_scores(examples, predicted, labels)
            item_count = int(np.sum(task.draws[level_data.rows[level_data.train]] < ratio))
            points.append(CurvePoint(item_count, scores.accuracy, scores.macro_f1))
        curves[level] = LearningCurve(
            points,
            estimate_mean(
                examples, (predictions_by_ratio[-1] == true_labels) * 1.0 - (predictions_by_ratio[-2] == true_labels)
            ),
        )
    return curves
