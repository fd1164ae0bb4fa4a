"""Serializes the per-label crowd models as JSON, and estimates posteriors with them for a batch of items."""

from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np

from crowdgold_core.schemes.answers import Answer, get_labels
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.scoring.aggregation.dawid_skene import CrowdModel
from crowdgold_core.scoring.aggregation.encoded_judgments import UNKNOWN, EncodedJudgments
from crowdgold_core.scoring.aggregation.multi_label import (
    CLASS_COUNT,
    Selections,
    assess_labels,
    build_membership,
    fit_label_models,
    select_aggregated_labels,
)
from crowdgold_core.scoring.aggregation.posteriors import (
    are_model_states_equal,
    build_prior_matrix,
    decode_model,
    encode_model,
)
from crowdgold_core.scoring.gold_contradiction import is_accepted
from crowdgold_core.scoring.outcome import Posterior, TrustedJudgment

LABEL_MODELS = "label_models"  # the key under which a stored state has one model per label
TrainingJudgment = tuple[Hashable, Hashable, Answer, Sequence[Answer]]  # item, worker, answer, and gold if graded


def learn_label_models(scheme: Scheme, judgments: Iterable[TrainingJudgment]) -> dict[str, Any]:
    """Fit the models to every untainted judgment, and return their state. Its `workers` may be renamed."""
    item_indexes, worker_indexes = (defaultdict[Hashable, int](count().__next__) for _ in range(2))
    selection_indexes = defaultdict[tuple[str, ...], int](count().__next__)
    cells = array("q")
    for item, worker, answer, correct_answers in judgments:
        selection = selection_indexes[tuple(get_labels(scheme, answer))]
        gold_selection = UNKNOWN
        if correct_answers:
            gold_selection = selection_indexes[tuple(get_labels(scheme, correct_answers[0]))]
            if is_accepted(scheme, answer, correct_answers):  # choosing another correct answer is no confusion
                selection = gold_selection
        # An item's votes from before it became gold are a unit apart from its graded answers.
        cells.extend((item_indexes[item, bool(correct_answers)], worker_indexes[worker], selection, gold_selection))
    item_column, worker_column, selection_column, gold_column = np.asarray(cells).reshape(-1, 4).T
    gold_selections = np.full(len(item_indexes), UNKNOWN)
    gold_selections[item_column] = gold_column
    encoded = EncodedJudgments(item_column, worker_column, selection_column, len(item_indexes), len(selection_indexes))
    models = fit_label_models(Selections(encoded, build_membership(selection_indexes, scheme.labels)), gold_selections)
    return {
        "labels": list(scheme.labels),
        "workers": list(worker_indexes),
        LABEL_MODELS: [encode_model(model) for model in models],
    }


def are_label_models_equal(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    """Compare two states to within the tolerance of `are_model_states_equal`."""
    if first["labels"] != second["labels"]:
        return False
    return all(map(are_model_states_equal, _split_state(first), _split_state(second)))


def _split_state(state: Mapping[str, Any]) -> list[dict[str, Any]]:
    shared = {"labels": list(range(CLASS_COUNT)), "workers": state["workers"]}
    return [model | shared for model in state[LABEL_MODELS]]


class MultiLabelEstimator:
    """With no `state`, or one that was fitted to another scheme, every worker counts as an average one."""

    def __init__(self, scheme: Scheme, state: Mapping[str, Any] | None) -> None:
        self._scheme = scheme
        self._worker_indexes: dict[object, int] = {}
        self._models = [CrowdModel.create_empty(CLASS_COUNT)] * len(scheme.labels)
        if state and LABEL_MODELS in state and tuple(state["labels"]) == scheme.labels:
            self._worker_indexes = {worker: index for index, worker in enumerate(state["workers"])}
            stored_models = zip(scheme.labels, state[LABEL_MODELS], strict=True)
            self._models = [decode_model(model, CLASS_COUNT) for _, model in stored_models]

    def estimate_posteriors(
        self, items: Sequence[Sequence[TrustedJudgment]], priors: Sequence[Mapping[str, float] | None] = ()
    ) -> list[Posterior | None]:
        """Return a posterior for each of `items`, a list of counted judgments.

        An empty list gets None, whatever its prior.
        """
        labels, unknown_worker = self._scheme.labels, len(self._worker_indexes)
        selection_indexes = defaultdict[tuple[str, ...], int](count().__next__)
        rows = []
        for item_index, item_judgments in enumerate(items):
            for judgment in item_judgments:
                selection = selection_indexes[tuple(get_labels(self._scheme, judgment.answer))]
                rows.append((item_index, self._worker_indexes.get(judgment.worker, unknown_worker), selection))
        if not rows:
            return [None] * len(items)
        item_column, worker_column, selection_column = np.array(rows, np.int64).T
        encoded = EncodedJudgments(item_column, worker_column, selection_column, len(items), len(selection_indexes))
        selections = Selections(encoded, build_membership(selection_indexes, labels))
        priors = priors or [None] * len(items)
        assessment = assess_labels(self._models, selections, build_prior_matrix(priors, labels))
        posteriors: list[Posterior | None] = []
        for index, aggregated_label in enumerate(select_aggregated_labels(self._scheme, assessment.distribution)):
            distribution = dict(zip(labels, assessment.distribution[index].tolist(), strict=True))
            posterior = Posterior(aggregated_label, distribution, float(assessment.doubt[index]), bool(priors[index]))
            posteriors.append(posterior if items[index] else None)
        return posteriors
