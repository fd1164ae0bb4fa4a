"""Serializes the single-label crowd model as JSON, and estimates posteriors with it for a batch of items."""

from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np

from crowdgold_core.schemes.answers import Answer, get_labels
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.scoring.aggregation.dawid_skene import SUBTYPE_COUNT, CrowdModel, fit_crowd_model
from crowdgold_core.scoring.aggregation.encoded_judgments import UNKNOWN, EncodedJudgments, ProbabilityArray
from crowdgold_core.scoring.aggregation.table_labels import select_most_likely_labels
from crowdgold_core.scoring.aggregation.worker_similarity import WorkerSimilarity
from crowdgold_core.scoring.grading import compute_credit
from crowdgold_core.scoring.outcome import Posterior, TrustedJudgment
from crowdgold_core.scoring.trust import FULL_CREDIT

DECIMALS = 3


def learn_single_label_model(
    scheme: Scheme, judgments: Iterable[tuple[Hashable, Hashable, Answer, Sequence[Answer]]]
) -> dict[str, Any]:
    """Fit the model to every untainted judgment, and return its state.

    Each of `judgments` is an item, a worker, an answer and, if it was graded, the correct answers. The state's
    `workers` may be renamed, because its `pairs` refer to them by index.
    """
    label_indexes = {label: index for index, label in enumerate(scheme.labels)}
    item_indexes, worker_indexes = (defaultdict[Hashable, int](count().__next__) for _ in range(2))
    cells = array("q")
    for item, worker, answer, correct_answers in judgments:
        true_labels = get_labels(scheme, correct_answers[0])[:1] if correct_answers else ()
        # If several answers are correct, each counts as the first, so that it is not learned as a confusion.
        answer_labels = (
            true_labels
            if true_labels and compute_credit(scheme, answer, correct_answers) == FULL_CREDIT
            else get_labels(scheme, answer)
        )
        # An item's votes from before it became gold are a separate unit from its graded answers.
        row = (
            item_indexes[(item,) if true_labels else item],
            worker_indexes[worker],
            label_indexes[true_labels[0]] if true_labels else UNKNOWN,
        )
        for label in answer_labels:
            cells.extend((*row, label_indexes[label]))
    item_column, worker_column, gold_column, label_column = np.asarray(cells).reshape(-1, 4).T
    gold = np.full(len(item_indexes), UNKNOWN)
    gold[item_column] = gold_column
    model = fit_crowd_model(
        EncodedJudgments(item_column, worker_column, label_column, len(item_indexes), len(label_indexes)), gold
    )
    return {"labels": list(label_indexes), "workers": list(worker_indexes), **encode_model(model)}


def encode_model(model: CrowdModel) -> dict[str, Any]:
    return {
        "pairs": model.pairs.tolist(),
        "answers": model.answers.astype(float).round(DECIMALS).ravel().tolist(),
        "items": model.items.astype(float).round(DECIMALS).ravel().tolist(),
        "had_gold": model.had_gold,
        "likeness": list(model.similarity),
    }


def decode_model(state: Mapping[str, Any], label_count: int) -> CrowdModel:
    answers = np.array(state["answers"], np.float32).reshape(-1, SUBTYPE_COUNT, label_count)
    items = np.array(state["items"], np.float32).reshape(SUBTYPE_COUNT, label_count)
    pairs, similarity = np.array(state["pairs"], np.int64), WorkerSimilarity(*state["likeness"])
    return CrowdModel(pairs, answers, items, state["had_gold"], similarity)


def build_prior_matrix(priors: Sequence[Mapping[str, float] | None], labels: Sequence[str]) -> ProbabilityArray | None:
    """Return the matrix [item, label], with NaN where `priors` has no value, or None if no item has a prior."""
    if not any(priors):
        return None
    rows = [[prior.get(label, np.nan) if prior else np.nan for label in labels] for prior in priors]
    return np.array(rows, np.float32)


def are_model_states_equal(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    """Compare two states to within about one judgment per count, since rounding varies by machine and row order."""
    first_counts, second_counts = _extract_counts(first), _extract_counts(second)
    return first_counts.keys() == second_counts.keys() and all(
        np.allclose(first_counts[key], second_counts[key], rtol=0.01, atol=1.5) for key in first_counts
    )


def _extract_counts(state: Mapping[str, Any]) -> dict[object, Any]:
    labels, workers = state["labels"], state["workers"]
    pairs = [(workers[pair // len(labels)], labels[pair % len(labels)]) for pair in state["pairs"]]
    rows = np.reshape(state["answers"], (len(pairs), SUBTYPE_COUNT * len(labels)))
    counts: dict[object, Any] = dict(zip(pairs, rows, strict=True))
    return {**counts, (state["had_gold"], *labels): state["items"], "likeness": state["likeness"]}


class PosteriorEstimator:
    """Estimates label posteriors. If `state` is None or has other labels, every worker is treated as average."""

    def __init__(self, scheme: Scheme, state: Mapping[str, Any] | None) -> None:
        self._scheme, label_count = scheme, len(scheme.labels)
        self._labels = {label: index for index, label in enumerate(scheme.labels)}
        self._workers: dict[object, int] = {}
        self._model = CrowdModel.create_empty(label_count)
        if state and tuple(state["labels"]) == scheme.labels:
            self._workers = {worker: index for index, worker in enumerate(state["workers"])}
            self._model = decode_model(state, label_count)

    def estimate_posteriors(
        self, items: Sequence[Sequence[TrustedJudgment]], priors: Sequence[Mapping[str, float] | None] = ()
    ) -> list[Posterior | None]:
        """Return a posterior for each of `items`, a list of counted judgments.

        An empty list gets None, whatever its prior.
        """
        labels, unknown_worker = self._scheme.labels, len(self._workers)
        rows = [
            (item, self._workers.get(judgment.worker, unknown_worker), self._labels[label])
            for item, item_judgments in enumerate(items)
            for judgment in item_judgments
            for label in get_labels(self._scheme, judgment.answer)
        ]
        item, worker, label = np.array(rows, np.int64).reshape(-1, 3).T
        priors = priors or [None] * len(items)
        judgments = EncodedJudgments(item, worker, label, len(items), len(labels))
        assessment = self._model.assess_items(judgments, build_prior_matrix(priors, labels))
        estimates = zip(
            select_most_likely_labels(assessment.distribution, labels),
            assessment.distribution.tolist(),
            assessment.doubt.tolist(),
            strict=True,
        )
        return [
            Posterior(aggregated_label, dict(zip(labels, probabilities, strict=True)), uncertainty, bool(prior))
            if item_judgments
            else None
            for item_judgments, prior, (aggregated_label, probabilities, uncertainty) in zip(
                items, priors, estimates, strict=True
            )
        ]
