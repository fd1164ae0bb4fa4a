"""Trains a model on a dataset and evaluates it."""

from dataclasses import dataclass
from importlib.metadata import version

import numpy as np

from classifier.card import LearningCurve, LevelReport, ModelCard, ModelFeatures, SuspectedLabelError
from classifier.dataset import Dataset, Level
from classifier.evaluation.learning_curve import TRAINING_RATIOS, compute_learning_curves
from classifier.evaluation.scores import compute_calibration_error, compute_scores, compute_scores_by_genre
from classifier.inference import ClassifierModel
from classifier.learning.cross_validation import EnsembleFit, EnsembleFitter
from classifier.learning.task import TrainingTask, build_training_task, check_trainable
from classifier.text.encoders import choose_encoders
from corpus.nlp.spacy_pipeline import load_english_pipeline
from crowdgold_core.exceptions import UserError
from crowdgold_core.progress import ProgressCallback, ignore_progress
from crowdgold_core.scoring.splits import DEFAULT_SEED, SPLIT_NAMES

MIN_EXAMPLES_PER_LABEL = 10
MAX_LABEL_ERRORS = 50  # for each level


@dataclass
class TrainingResult:
    model: ClassifierModel
    doubts: list[SuspectedLabelError]
    fitter: EnsembleFitter
    fit: EnsembleFit


def train_model(
    dataset: Dataset,
    *,
    seed: int = DEFAULT_SEED,
    encoders: str = "",
    curve: bool = True,
    progress: ProgressCallback = ignore_progress,
) -> TrainingResult:
    """Train on the train split of `dataset`, tune on dev, and report the scores on test."""
    check_trainable(dataset, seed)
    notes = list(dataset.notes)
    progress(0, 0, "Finding the encoders and the parser")
    features = choose_features(dataset, encoders, notes)
    task = build_training_task(dataset, features, seed, progress)
    fitter = EnsembleFitter(task)
    fit = fitter.fit(progress, TRAINING_RATIOS[:-1] if curve else ())
    curves = compute_learning_curves(task, fit, dataset.labels) if curve else {}
    reports = {level: _build_level_report(task, fit, level, dataset.labels, curves.get(level)) for level in task.levels}
    notes += _describe_rare_labels(task, dataset.labels)
    made_by = f"Crowdgold {version('crowdgold')}"
    card = ModelCard(made_by, dataset.labels, dataset.language, seed, dataset.sources, features, reports, notes)
    label_errors = [
        label_error for level in task.levels for label_error in _find_label_errors(task, fit, level, dataset.labels)
    ]
    return TrainingResult(ClassifierModel(card, fit.learners), label_errors, fitter, fit)


def choose_features(dataset: Dataset, encoders: str, notes: list[str]) -> ModelFeatures:
    uses_grammar = dataset.language == "en"
    if uses_grammar:
        try:
            load_english_pipeline()
        except UserError as error:
            uses_grammar = False
            notes.append(f"Trained without part-of-speech tags and clause cutting. {error}")
    return ModelFeatures(
        uses_grammar, uses_grammar and len(dataset.examples) == 2, choose_encoders(encoders, dataset.language, notes)
    )


def _build_level_report(
    task: TrainingTask, fit: EnsembleFit, level: Level, labels: list[str], curve: LearningCurve | None
) -> LevelReport:
    level_data = task.levels[level]
    examples, true_labels = level_data.select_examples(level_data.test), level_data.labels[level_data.test]
    probabilities = fit.probabilities[level_data.rows[level_data.test]]
    predicted = fit.learners.blends[level].choose_labels(probabilities)
    return LevelReport(
        sizes={part: int(np.sum(level_data.parts == part)) for part in SPLIT_NAMES},
        test=compute_scores(examples, predicted, labels),
        by_genre=compute_scores_by_genre(examples, predicted, labels),
        commonest_label_accuracy=float(
            np.mean(true_labels == np.bincount(level_data.labels[level_data.train]).argmax())
        ),
        calibration_error=compute_calibration_error(
            probabilities[np.arange(len(predicted)), predicted], predicted == true_labels
        ),
        curve=curve,
    )


def _describe_rare_labels(task: TrainingTask, labels: list[str]) -> list[str]:
    counts = sum(
        np.bincount(level_data.labels[level_data.train], minlength=len(labels)) for level_data in task.levels.values()
    )
    rare_labels = [labels[index] for index in np.flatnonzero(counts < MIN_EXAMPLES_PER_LABEL)]
    label_list = ", ".join(rare_labels[:10]) + (f" and {len(rare_labels) - 10} more" if len(rare_labels) > 10 else "")
    return (
        [f"Fewer than {MIN_EXAMPLES_PER_LABEL} training items, too few to learn, have the label {label_list}."]
        if rare_labels
        else []
    )


def _find_label_errors(
    task: TrainingTask, fit: EnsembleFit, level: Level, labels: list[str]
) -> list[SuspectedLabelError]:
    """Return suspected label errors, ranked by the margin of the predicted label.

    Ranking by the probability of the item's own label would list only the rare labels.
    """
    level_data = task.levels[level]
    probabilities = fit.probabilities[level_data.rows]
    predicted, indices = fit.learners.blends[level].choose_labels(probabilities), np.arange(len(level_data.rows))
    label_probabilities, predicted_probabilities = (
        probabilities[indices, level_data.labels],
        probabilities[indices, predicted],
    )
    return [
        SuspectedLabelError(
            level,
            level_data.examples[index].id,
            level_data.examples[index].passage.sentence,
            level_data.examples[index].passage.ranges,
            label=level_data.examples[index].label,
            probability=float(label_probabilities[index]),
            predicted=labels[predicted[index]],
            confidence=float(predicted_probabilities[index]),
        )
        for index in np.argsort(label_probabilities - predicted_probabilities, kind="stable")[:MAX_LABEL_ERRORS]
        if label_probabilities[index] < predicted_probabilities[index]
    ]
