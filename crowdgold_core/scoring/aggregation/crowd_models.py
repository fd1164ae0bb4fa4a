"""Selects the crowd model for a scheme: one model over all labels, or one model per label."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.scoring.aggregation.multi_label_posteriors import (
    LABEL_MODELS,
    MultiLabelEstimator,
    TrainingJudgment,
    are_label_models_equal,
    learn_label_models,
)
from crowdgold_core.scoring.aggregation.posteriors import (
    PosteriorEstimator,
    are_model_states_equal,
    learn_single_label_model,
)
from crowdgold_core.scoring.aggregation.voting import is_multi_label
from crowdgold_core.scoring.outcome import Posterior, TrustedJudgment
from crowdgold_core.scoring.rule_versions import CURRENT_RULE_VERSIONS

# Takes each item's counted judgments and each item's prior.
PosteriorFunction = Callable[
    [Sequence[Sequence[TrustedJudgment]], Sequence[Mapping[str, float] | None]], list[Posterior | None]
]


def learn_crowd_model(
    scheme: Scheme, judgments: Iterable[TrainingJudgment], version: int = CURRENT_RULE_VERSIONS.outcome
) -> dict[str, Any]:
    """Return the state of the model that `judgments` give under `version` of the outcome rules."""
    if _is_per_label(scheme, version):
        return learn_label_models(scheme, judgments)
    return learn_single_label_model(scheme, judgments)


def create_estimator(
    scheme: Scheme, state: Mapping[str, Any] | None, version: int = CURRENT_RULE_VERSIONS.outcome
) -> PosteriorFunction:
    """Return the function that estimates posteriors from `state` under `version` of the outcome rules.

    A `state` of the other model type is ignored: the scheme has changed, and a refit is due.
    """
    if _is_per_label(scheme, version):
        return MultiLabelEstimator(scheme, state).estimate_posteriors
    return PosteriorEstimator(scheme, None if state and LABEL_MODELS in state else state).estimate_posteriors


def are_crowd_models_equal(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    if LABEL_MODELS not in first and LABEL_MODELS not in second:
        return are_model_states_equal(first, second)
    return LABEL_MODELS in first and LABEL_MODELS in second and are_label_models_equal(first, second)


def _is_per_label(scheme: Scheme, version: int) -> bool:
    return version > 1 and is_multi_label(scheme)
