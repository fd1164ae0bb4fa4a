"""The crowd model on a table of judgments: per label if any judgment selects several labels."""

import numpy as np

from crowdgold_core.scoring.aggregation.dawid_skene import Assessment, CrowdModel, fit_crowd_model
from crowdgold_core.scoring.aggregation.encoded_judgments import UNKNOWN, EncodedJudgments
from crowdgold_core.scoring.aggregation.judgment_table import JudgmentTable
from crowdgold_core.scoring.aggregation.multi_label import (
    CLASS_COUNT,
    Selections,
    assess_labels,
    build_membership,
    fit_label_models,
)


class TableModel:
    """Until `fit_judgments` is called, every worker counts as an average one."""

    def __init__(self, table: JudgmentTable) -> None:
        self._table = table
        if table.is_per_label:
            self._models = [CrowdModel.create_empty(CLASS_COUNT)] * len(table.labels)
            self._membership = build_membership([*table.answers, *table.gold.values()], table.labels)
            self._gold = np.full(len(table.items), UNKNOWN)
            self._gold[list(table.gold)] = len(table.answers) + np.arange(len(table.gold))
        else:
            self._models = [CrowdModel.create_empty(len(table.labels))]
            self._gold = table.get_true_labels()

    def fit_judgments(self, judgments: EncodedJudgments) -> None:
        """`judgments` are rows of the table's judgments."""
        if self._table.is_per_label:
            self._models = fit_label_models(Selections(judgments, self._membership), self._gold)
        else:
            self._models = [fit_crowd_model(self._table.expand_selections(judgments), self._gold)]

    def assess_judgments(self, judgments: EncodedJudgments) -> Assessment:
        if self._table.is_per_label:
            return assess_labels(self._models, Selections(judgments, self._membership))
        return self._models[0].assess_items(self._table.expand_selections(judgments))
