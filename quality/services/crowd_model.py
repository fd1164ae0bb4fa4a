"""Fits a project's crowd model, and recomputes its stored results after each fit."""

import hashlib
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
from django.db.models import Q, QuerySet, Sum

from annotation.models import Project, Queue
from annotation.models.projects import decode_scheme
from annotation.services.assignment.judgments import decode_correct_answers
from annotation.services.assignment.lock import lock_project
from annotation.services.recomputations import schedule_item_recomputation
from crowdgold_core.db.transactions import read_snapshot, stream_rows
from crowdgold_core.schemes.answers import decode_answer
from crowdgold_core.scoring.policies.adaptive import needs_refit
from quality.models import Fit

if TYPE_CHECKING:
    from crowdgold_core.scoring.aggregation.crowd_models import PosteriorFunction

REFRESH_BATCH_SIZE = 1_000
# With these methods, a worker's new answers can change the label of any item that they judged before.
LEARNED_AGGREGATIONS = (Project.Aggregation.MODEL, Project.Aggregation.TRUST)


class FitInputs(NamedTuple):
    """The totals that identify the judgments on which a model is fitted."""

    judgments: int
    credit: int
    scheme_version: int


def get_fitted_projects() -> QuerySet[Project]:
    """Return the ready projects whose policy or aggregation method depends on a fit."""
    return Project.objects.filter(
        Q(policy=Project.Policy.ADAPTIVE) | Q(aggregation__in=LEARNED_AGGREGATIONS), ready=True
    )


def get_stored_model(project: Project) -> dict[str, Any] | None:
    return _load_model_state(project.pk) if project.rule == Project.Aggregation.MODEL else None


def get_belief_estimator(project: Project) -> "PosteriorFunction":
    digest = Fit.objects.filter(project=project).values_list("digest", flat=True).first()
    return _load_estimator(project.pk, digest, project.scheme_json)


@lru_cache(maxsize=8)
def _load_estimator(project_id: int, digest: str | None, scheme_json: str) -> "PosteriorFunction":
    from crowdgold_core.scoring.aggregation.crowd_models import create_estimator

    return create_estimator(decode_scheme(scheme_json), _load_model_state(project_id) if digest else None)


def _load_model_state(project_id: int) -> dict[str, Any] | None:
    state = Fit.objects.filter(project=project_id).values_list("state", flat=True).first()
    return msgspec.json.decode(state) if state else None


def get_current_fit_inputs(project: Project) -> FitInputs:
    totals = {"judgments": Sum("judgment_count", default=0), "credit": Sum("gold_credit", default=0)}
    return FitInputs(**project.workers.filter(tainted=False).aggregate(**totals), scheme_version=project.scheme_version)


def get_last_fit_inputs(project: Project) -> FitInputs:
    row = Fit.objects.filter(project=project).values_list(*FitInputs._fields).first()
    return FitInputs(*row) if row else FitInputs(0, 0, project.scheme_version)


def is_refit_due(project: Project) -> bool:
    """Return whether to refit `project`: after each 20% more judgments, or after any change once it is finished."""
    current_inputs, fitted_inputs = get_current_fit_inputs(project), get_last_fit_inputs(project)
    if project.rule == Project.Aggregation.MODEL and Fit.objects.filter(project=project, digest="").exists():
        return True  # stored for trust weighting, so it holds no model
    if current_inputs == fitted_inputs:
        return False
    queue = Queue.objects.get(project=project)
    is_finished = queue.finished >= queue.items and not project.recounts.exists()
    return (
        is_finished
        or current_inputs.scheme_version != fitted_inputs.scheme_version
        or needs_refit(fitted_inputs.judgments, current_inputs.judgments)
    )


def refit_crowd_model(project: Project) -> None:
    """Fit the crowd model of `project` and store it.

    It computes on a snapshot and holds the project's lock only to store the result, so it blocks no annotator.
    """
    with read_snapshot():
        inputs = get_current_fit_inputs(project)
        state = msgspec.json.encode(compute_model_state(project)) if project.rule == Project.Aggregation.MODEL else b""
    digest = hashlib.sha256(state).hexdigest() if state else ""
    with lock_project(project.pk):
        fit_fields = {**inputs._asdict(), "state": state.decode(), "digest": digest, "swept_to": 0}
        Fit.objects.update_or_create(fit_fields, project=project)


def compute_model_state(project: Project) -> dict[str, Any]:
    """Fit a crowd model to the untainted judgments of `project`, and return its state without storing it."""
    from crowdgold_core.scoring.aggregation.crowd_models import learn_crowd_model

    rows = stream_rows(
        "SELECT j.item_id, j.worker_id, j.answer, g.answers FROM annotation_judgment j"
        " JOIN annotation_worker w ON w.id = j.worker_id"
        " LEFT JOIN annotation_gold g ON g.item_id = j.item_id AND j.credit IS NOT NULL AND NOT g.retired"
        " WHERE j.project_id = %s AND NOT j.superseded AND NOT w.tainted",
        [project.pk],
    )
    judgments = (
        (
            item_id,
            worker_id,
            decode_answer(answer),
            decode_correct_answers(gold_answers_json) if gold_answers_json else (),
        )
        for item_id, worker_id, answer, gold_answers_json in rows
    )
    return learn_crowd_model(project.scheme, judgments)


def is_fit_current(project: Project) -> bool:
    return get_current_fit_inputs(project) == get_last_fit_inputs(project)


def find_model_inconsistencies(project: Project) -> Iterator[str]:
    """Yield a message if the stored model is current but differs from a new fit of the same judgments."""
    if (stored_state := get_stored_model(project)) and is_fit_current(project):
        from crowdgold_core.scoring.aggregation.crowd_models import are_crowd_models_equal

        if not are_crowd_models_equal(stored_state, compute_model_state(project)):
            yield "the crowd model is not the one that the judgments give"


def queue_stale_result_batch(project: Project) -> bool:
    """Queue the next batch of results for recomputation under the new fit, and return whether any remained.

    If more than one batch of recomputations is already pending, it queues nothing and returns False.
    """
    refreshing_fits = Fit.objects.filter(project=project, swept_to__isnull=False)
    if not refreshing_fits.exists() or project.recounts.all()[REFRESH_BATCH_SIZE:].exists():
        return False
    with lock_project(project.pk):
        for last_item_id in refreshing_fits.values_list("swept_to", flat=True):
            item_ids = list(
                project.results.filter(pk__gt=last_item_id)
                .order_by("pk")
                .values_list("pk", flat=True)[:REFRESH_BATCH_SIZE]
            )
            schedule_item_recomputation(project.pk, item_ids)
            refreshing_fits.update(swept_to=item_ids[-1] if len(item_ids) == REFRESH_BATCH_SIZE else None)
    return True


def get_stale_result_ids(project: Project) -> QuerySet[Any, int]:
    """Return the ids of the items whose result may be stale until the next fit has been applied to it."""
    result_ids = project.results.values_list("pk", flat=True)
    if project.rule not in LEARNED_AGGREGATIONS:
        return result_ids.none()
    current_inputs, fitted_inputs = get_current_fit_inputs(project), get_last_fit_inputs(project)
    if current_inputs.scheme_version != fitted_inputs.scheme_version or (
        project.rule == Project.Aggregation.TRUST and current_inputs != fitted_inputs
    ):
        return result_ids
    last_item_id = Fit.objects.filter(project=project).values_list("swept_to", flat=True).first()
    return result_ids.none() if last_item_id is None else result_ids.filter(pk__gt=last_item_id)
