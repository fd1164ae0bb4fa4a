"""Fits each learner once per fold, which gives the calibrator out-of-fold scores and the model an ensemble."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from classifier.dataset import Level
from classifier.learning.learners import FittedLearners, sort_clause_level_first
from classifier.learning.linear import TfidfWeighting, compute_svm_scores, fit_svm, tune_svm
from classifier.learning.stacking import fit_calibrator
from classifier.learning.task import FOLD_COUNT, TrainingTask
from crowdgold_core.progress import ProgressCallback

FitMasks = tuple[np.ndarray, np.ndarray]  # row masks: to train on, and to score


@dataclass
class EnsembleFit:
    learners: FittedLearners
    probabilities: np.ndarray  # by row, each from learners that saw no label of its sentence
    svm_scores: np.ndarray  # likewise
    by_share: list[list[np.ndarray]]  # each learner's scores at each requested training ratio, and at 0.8


class EnsembleFitter:
    def __init__(self, task: TrainingTask) -> None:
        self.task, self.learners = task, FittedLearners()
        inputs = task.inputs
        self.matrices = {}
        self.costs: dict[Level, float] = {}
        for level, level_data in task.levels.items():
            self.learners.weightings[level] = TfidfWeighting.fit(inputs.counts[level_data.rows[level_data.train]])
            self.matrices[level] = self.learners.weightings[level](inputs.counts[inputs.get_level_mask(level)])
        self.rows = np.concatenate([level_data.rows[level_data.train] for level_data in task.levels.values()])
        self.labels = np.concatenate([level_data.labels[level_data.train] for level_data in task.levels.values()])
        self.held_out = ~np.isin(
            inputs.sentence_row, inputs.sentence_row[self.rows]
        )  # no label of its sentence is used
        if inputs.spans is not None:
            from classifier.learning.network import compute_scaling

            self.learners.scaling = compute_scaling(inputs, self.rows)

    def convert_to_level_rows(self, level: Level, rows: np.ndarray) -> np.ndarray:
        """Convert `rows` of the inputs to rows of the matrix of `level`."""
        return rows - (len(self.task.inputs.sentences) if level == "clause" else 0)

    def fit(self, progress: ProgressCallback, ratios: Sequence[float] = ()) -> EnsembleFit:
        """Fit the ensemble.

        Each of `ratios` of the training sentences gets a fit too, on the cores that the folds leave idle.
        """
        task, inputs, learners = self.task, self.task.inputs, self.learners
        fit_masks = [(task.folds != fold, self.held_out | (task.folds == fold)) for fold in range(FOLD_COUNT)]
        results = self._run_fits(fit_masks + [(task.draws < ratio, self.held_out) for ratio in ratios], progress)
        fitted_learners, fold_scores = zip(*results[:FOLD_COUNT], strict=True)
        scores = list(np.sum(fold_scores, axis=0) / np.where(self.held_out, FOLD_COUNT, 1)[:, None])
        learners.svms = {
            level: np.mean([fold_learners.svms[level] for fold_learners in fitted_learners], axis=0)
            for level in task.levels
        }
        learners.networks = [network for fold_learners in fitted_learners for network in fold_learners.networks]
        probabilities = np.zeros(scores[0].shape)
        for level in sort_clause_level_first(task.levels):
            level_data = task.levels[level]
            stacking_features = learners.build_stacking_features(level, inputs, scores, probabilities)
            rows = self.convert_to_level_rows(level, level_data.rows[level_data.train])
            learners.blends[level] = fit_calibrator(
                [part[rows] for part in stacking_features], level_data.labels[level_data.train]
            )
            probabilities[inputs.get_level_mask(level)] = learners.blends[level].compute_probabilities(
                stacking_features
            )
        return EnsembleFit(
            learners,
            probabilities,
            scores[0],
            [*(ratio_scores for _, ratio_scores in results[FOLD_COUNT:]), fold_scores[-1]],
        )

    def _run_fits(
        self, fit_masks: Sequence[FitMasks], progress: ProgressCallback
    ) -> list[tuple[FittedLearners, list[np.ndarray]]]:
        """Fit and score LIBLINEAR and the network for each of `fit_masks`. Rows outside the scoring mask score 0."""
        results = []
        with self._open_thread_pool() as pool:
            # One after another, because LIBLINEAR's fits share one random number generator.
            svms = pool.submit(lambda: [self._fit_svms(*masks) for masks in fit_masks])
            networks = self._start_networks(pool, fit_masks)
            for completed_count, future in enumerate([svms, *networks]):
                progress(completed_count, len(networks) + 1, "Learning")
                future.result()
        for index, (weights, scores) in enumerate(svms.result()):
            network_results = [future.result() for future in networks[index : index + 1]]
            results.append(
                (
                    FittedLearners(svms=weights, networks=[network_result[0] for network_result in network_results]),
                    [scores, *(network_result[1] for network_result in network_results)],
                )
            )
        return results

    @contextmanager
    def _open_thread_pool(self) -> Iterator[Executor]:
        """Yield a pool that runs one fit per core, because a fit's steps are too small to parallelize well."""
        pool = ThreadPoolExecutor(os.cpu_count())
        try:
            if self.learners.scaling is None:
                yield pool
            else:
                from classifier.text.devices import limit_torch_threads

                with limit_torch_threads():
                    yield pool
        finally:
            pool.shutdown(cancel_futures=True)

    def _fit_svms(
        self, training_mask: np.ndarray, scoring_mask: np.ndarray
    ) -> tuple[dict[Level, np.ndarray], np.ndarray]:
        task, weights = self.task, {}
        scores = np.zeros((len(task.inputs), task.label_count), np.float32)
        for level, matrix in self.matrices.items():
            selection_mask = (training_mask & task.inputs.get_level_mask(level))[self.rows]
            train = matrix[self.convert_to_level_rows(level, self.rows[selection_mask])]
            weights[level] = fit_svm(train, self.labels[selection_mask], task.label_count, self._get_tuned_cost(level))
            rows = np.flatnonzero(scoring_mask & task.inputs.get_level_mask(level))
            scores[rows] = compute_svm_scores(weights[level], matrix[self.convert_to_level_rows(level, rows)])
        return weights, scores

    def _get_tuned_cost(self, level: Level) -> float:
        if level not in self.costs:
            level_data = self.task.levels[level]
            train, dev = (
                self.matrices[level][self.convert_to_level_rows(level, level_data.rows[part])]
                for part in (level_data.train, level_data.dev)
            )
            labels = level_data.labels
            self.costs[level], _ = tune_svm(
                train, labels[level_data.train], dev, labels[level_data.dev], self.task.label_count
            )
        return self.costs[level]

    def _start_networks(self, pool: Executor, fit_masks: Sequence[FitMasks]) -> list[Future]:
        if self.learners.scaling is None:
            return []
        from classifier.learning.network import NetworkInputs, NetworkWeights, compute_network_scores, fit_network

        vectors, label_count = NetworkInputs(self.task.inputs, self.learners.scaling), self.task.label_count

        def fit_and_score(index: int) -> tuple[NetworkWeights, np.ndarray]:
            training_mask, scoring_mask = fit_masks[index]
            selection_mask = training_mask[self.rows]
            weights = fit_network(
                vectors, self.rows[selection_mask], self.labels[selection_mask], label_count, seed=index % FOLD_COUNT
            )
            scores = np.zeros((len(scoring_mask), label_count), np.float32)
            scores[scoring_mask] = compute_network_scores(weights, vectors, np.flatnonzero(scoring_mask))
            return weights, scores

        # The largest first, so that no core is left with a long fit at the end.
        order = sorted(range(len(fit_masks)), key=lambda index: -fit_masks[index][0].sum())
        futures = {index: pool.submit(fit_and_score, index) for index in order}
        return [futures[index] for index in range(len(fit_masks))]
