"""The fitted components of a model, and the conversion of their scores to probabilities."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from classifier.dataset import Level
from classifier.learning.linear import TfidfWeighting, compute_svm_scores
from classifier.learning.stacking import StackingCalibrator
from classifier.text.inputs import FeatureInputs


@dataclass
class FittedLearners:
    weightings: dict[Level, TfidfWeighting] = field(default_factory=dict)
    svms: dict[Level, np.ndarray] = field(default_factory=dict)
    scaling: np.ndarray | None = None
    networks: list[dict[str, np.ndarray]] = field(default_factory=list)  # one from each fold
    blends: dict[Level, StackingCalibrator] = field(default_factory=dict)

    def compute_probabilities(self, inputs: FeatureInputs) -> np.ndarray:
        """Return a distribution for each row of `inputs`, or zeros at a level that was not trained."""
        label_count = len(next(iter(self.blends.values())).shares)
        scores = [np.zeros((len(inputs), label_count), np.float32)]
        for level, weighting in self.weightings.items():
            rows = inputs.get_level_mask(level)
            scores[0][rows] = compute_svm_scores(self.svms[level], weighting(inputs.counts[rows]))
        if self.scaling is not None:
            from classifier.learning.network import NetworkInputs, compute_network_scores

            vectors, rows = NetworkInputs(inputs, self.scaling), np.arange(len(inputs))
            scores.append(
                np.mean([compute_network_scores(network, vectors, rows) for network in self.networks], axis=0)
            )
        return self.calibrate_scores(inputs, scores)

    def calibrate_scores(self, inputs: FeatureInputs, scores: list[np.ndarray]) -> np.ndarray:
        probabilities = np.zeros(scores[0].shape)
        for level in sort_clause_level_first(self.blends):
            stacking_features = self.build_stacking_features(level, inputs, scores, probabilities)
            probabilities[inputs.get_level_mask(level)] = self.blends[level].compute_probabilities(stacking_features)
        return probabilities

    def build_stacking_features(
        self, level: Level, inputs: FeatureInputs, scores: list[np.ndarray], probabilities: np.ndarray
    ) -> list[np.ndarray]:
        """Return the calibrator's input for `level`: its own scores, and features of the other level."""
        rows = inputs.get_level_mask(level)
        stacking_features = [score[rows] for score in scores]
        if level == "clause" and "sentence" in self.svms:
            stacking_features += [score[inputs.sentence_row[rows]] for score in scores]
        if level == "sentence" and "clause" in self.svms:
            clause_count = np.maximum(inputs.cut.getnnz(axis=1), 1)[:, None]
            stacking_features.append(inputs.cut @ np.log(probabilities + 1e-4) / clause_count)
            # scla: for each label, the probability that some clause has it.
            stacking_features.append(1 - np.exp(inputs.cut @ np.log1p(-0.9999 * probabilities)))
        return stacking_features


def sort_clause_level_first(levels: Iterable[Level]) -> list[Level]:
    """Return `levels` in calibration order: a sentence's features include its clauses' probabilities."""
    return sorted(levels)
