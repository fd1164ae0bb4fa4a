"""The crowd model for a multi-label scheme: one binary model per label, whose classes are rejected and selected."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.scoring.aggregation.dawid_skene import Assessment, CrowdModel, fit_crowd_model
from crowdgold_core.scoring.aggregation.encoded_judgments import UNKNOWN, EncodedJudgments, IntArray, ProbabilityArray
from crowdgold_core.scoring.aggregation.voting import TIE_TOLERANCE, AggregatedLabel, select_labels

CLASS_COUNT = 2
SELECTED = 1


class Selections(NamedTuple):
    judgments: EncodedJudgments  # its `label` column indexes the rows of `membership`
    membership: NDArray[np.bool_]  # [distinct selection, label]

    def get_binary_judgments(self, label_index: int) -> EncodedJudgments:
        classes = self.membership[:, label_index].astype(np.int64)[self.judgments.label]
        return EncodedJudgments(self.judgments.item, self.judgments.worker, classes, self.judgments.items, CLASS_COUNT)


def build_membership(selections: Iterable[Iterable[str]], labels: Sequence[str]) -> NDArray[np.bool_]:
    """Return the matrix [selection, label] that is true where the selection has the label."""
    label_indexes = {label: index for index, label in enumerate(labels)}
    rows = [[label_indexes[label] for label in selection] for selection in selections]
    membership = np.zeros((len(rows), len(labels)), bool)
    for row_index, columns in enumerate(rows):
        membership[row_index, columns] = True
    return membership


def fit_label_models(selections: Selections, gold_selections: IntArray) -> list[CrowdModel]:
    """Fit a model per label. `gold_selections` has each item's true row of `selections.membership`, or UNKNOWN."""
    is_gold = gold_selections != UNKNOWN
    models = []
    for label_index in range(selections.membership.shape[1]):
        gold_classes = np.full(len(gold_selections), UNKNOWN)
        gold_classes[is_gold] = selections.membership[gold_selections[is_gold], label_index]
        models.append(fit_crowd_model(selections.get_binary_judgments(label_index), gold_classes))
    return models


def assess_labels(
    models: Sequence[CrowdModel], selections: Selections, priors: ProbabilityArray | None = None
) -> Assessment:
    """Return each label's probability of applying to each item, and the probability that any decision is wrong.

    `priors` is [item, label], with NaN where there is none. A probability is the mean of the posterior and the ratio of
    judgments that select the label, so a label's rarity never overrides unanimous workers.
    """
    judgments = selections.judgments
    judgment_counts = np.maximum(judgments.count_per_item(), 1)
    probabilities = np.empty((judgments.items, len(models)), np.float32)
    posteriors = np.empty_like(probabilities)
    certainty = np.ones(judgments.items)
    for label_index, model in enumerate(models):
        binary = selections.get_binary_judgments(label_index)
        prior = None if priors is None else np.column_stack([1 - priors[:, label_index], priors[:, label_index]])
        posterior = model.assess_items(binary, prior).posterior[:, SELECTED]
        vote_ratio = np.bincount(binary.item, binary.label, binary.items) / judgment_counts
        probability = (posterior + vote_ratio) / 2
        certainty *= np.where(probability > 0.5 + TIE_TOLERANCE, posterior, 1 - posterior)
        probabilities[:, label_index], posteriors[:, label_index] = probability, posterior
    return Assessment(probabilities, 1 - certainty, posteriors)


def select_aggregated_labels(scheme: Scheme, probabilities: ProbabilityArray) -> Iterator[AggregatedLabel]:
    """Yield each item's selected labels. `probabilities` is [item, label], in the label order of `scheme`."""
    for row in probabilities:
        yield select_labels(scheme, dict(zip(scheme.labels, row.tolist(), strict=True)))
