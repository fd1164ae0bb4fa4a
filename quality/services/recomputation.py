"""Processes pending recomputations of trust, taint, queue state and outcomes. It is safe to repeat or interrupt."""

from collections.abc import Sequence
from typing import Any

from annotation.models import Gold, Project, Queue, Recount
from annotation.services.assignment.item_queue import update_item_queue_state
from annotation.services.assignment.lock import lock_project
from annotation.services.concurrent_deletion import skip_if_deleted
from annotation.services.gold.duplicates import link_duplicates
from annotation.services.item_targets import apply_settings_to_items
from annotation.services.trust_status import recompute_trust_status
from crowdgold_core.db import sql
from quality.models import Result
from quality.selectors.outcomes import ItemOutcome, OutcomeCalculator
from quality.services.adaptive_sampling import get_uncertainty, request_adaptive_judgments
from quality.services.crowd_model import get_fitted_projects, is_refit_due, queue_stale_result_batch, refit_crowd_model
from quality.services.gold.derived_gold import update_derived_gold
from quality.services.main_job_sync import sync_main_jobs

RECOMPUTATION_BATCH_SIZE = 250  # a few milliseconds under the lock
MAX_JUDGMENTS_PER_BATCH = 3_000  # one gold item of a large study has thousands


def process_pending_recomputations(project: Project) -> None:
    """Process all pending recomputations of `project`, and of the projects that inherit its labels.

    Commands call this because they run without a task worker.
    """
    for main_job_id in sync_main_jobs(project):
        if main_job_id != project.pk:
            process_pending_recomputations(Project.objects.get(pk=main_job_id))
    _process_project_recomputations(project.pk)
    for dependent_id in project.dependents.values_list("pk", flat=True):
        with skip_if_deleted(dependent_id):
            _process_project_recomputations(dependent_id)


def _process_project_recomputations(project_id: int) -> None:
    while recompute_batch(project_id) or _update_crowd_model(project_id):
        pass


def repair_upgraded_projects() -> None:
    """Run the repairs that an upgrade queued, so that a command without a task worker never reads stale gold."""
    upgraded_ids = Gold.objects.filter(pending=Gold.Pending.UPGRADE).values("project")
    for project in Project.objects.filter(pk__in=upgraded_ids).order_by("pk"):
        process_pending_recomputations(project)


def _update_crowd_model(project_id: int) -> bool:
    for project in get_fitted_projects().filter(pk=project_id):
        if is_refit_due(project):
            refit_crowd_model(project)
        return queue_stale_result_batch(project)
    return False


def get_pending_project_ids() -> list[int]:
    pending_query = "SELECT 1 FROM annotation_recount r WHERE r.project_id = q.project_id"
    return [
        row[0]
        for row in sql.fetch_rows(f"SELECT project_id FROM annotation_queue q WHERE EXISTS ({pending_query})", [])
    ]


def recompute_batch(project_id: int) -> bool:
    """Process one batch of the project's recomputations, and return whether more are pending."""
    with lock_project(project_id) as queue:
        pending = _dequeue_batch(project_id)
        if not pending:
            return False
        project = Project.objects.get(pk=project_id)
        for worker_id in sorted({worker_id for *_, worker_id in pending if worker_id}):
            _recompute_worker(project, worker_id)
        for *_, last_item_id, old_judgments, _ in pending:
            if last_item_id:
                apply_settings_to_items(project, queue, old_judgments, last_item_id)
        _recompute_items(project, queue, sorted({item_id for _, item_id, *_ in pending if item_id}))
        # A finished project stays finished when a final fit changes its confidences: its workers have left.
        if project.adaptive and (queue.finished < queue.items or any(row[2] for row in pending)):
            request_adaptive_judgments(project, queue, project.adaptive)
        return project.recounts.exists()


def _dequeue_batch(project_id: int) -> list[Any]:
    """Delete the project's oldest pending recomputations from the table, and return them."""
    oldest_rows = sql.fetch_rows(
        "SELECT id, item_id, urgent, after, old_judgments, worker_id FROM annotation_recount"
        " WHERE project_id = %s ORDER BY id LIMIT %s",
        [project_id, RECOMPUTATION_BATCH_SIZE],
    )
    if not oldest_rows:
        return []
    item_ids = list({row[1] for row in oldest_rows})
    count_query = (
        "SELECT item_id, COUNT(*) FROM annotation_judgment WHERE item_id IN"
        f" ({sql.build_placeholders(item_ids)}) GROUP BY 1"
    )
    judgment_counts, batch, total_judgment_count, large_item_ids = (
        dict(sql.fetch_rows(count_query, item_ids)),
        [],
        0,
        [],
    )
    for row in oldest_rows:
        batch.append(row)
        total_judgment_count += (judgment_count := judgment_counts.pop(row[1], 0))
        if judgment_count > RECOMPUTATION_BATCH_SIZE:
            large_item_ids.append(row[1])
        if total_judgment_count >= MAX_JUDGMENTS_PER_BATCH:
            break
    row_ids = [row[0] for row in batch]
    sql.execute_statement(f"DELETE FROM annotation_recount WHERE id IN ({sql.build_placeholders(row_ids)})", row_ids)
    if large_item_ids:  # this batch covers their later rows too, which arrive faster than they are processed
        Recount.objects.filter(project=project_id, item__in=large_item_ids).delete()
    return batch


def _recompute_worker(project: Project, worker_id: int) -> None:
    recompute_trust_status(project, project.workers.get(pk=worker_id))
    sql.execute_statement(
        "INSERT INTO annotation_recount (project_id, item_id, urgent)"
        " SELECT project_id, item_id, TRUE FROM annotation_judgment WHERE worker_id = %s ORDER BY id",
        [worker_id],
    )


def _recompute_items(project: Project, queue: Queue, item_ids: Sequence[int]) -> None:
    if not item_ids:
        return
    update_derived_gold(project, queue, item_ids)
    update_item_queue_state(queue, item_ids)
    link_duplicates(project, queue, item_ids)
    adaptive = project.adaptive
    sql.execute_many(
        "INSERT INTO quality_result (item_id, project_id, state, label, how, counted, agreeing, top, doubt)"
        " VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s) ON CONFLICT (item_id) DO UPDATE SET state = excluded.state,"
        " label = excluded.label, how = excluded.how, counted = excluded.counted, agreeing = excluded.agreeing,"
        " top = excluded.top, doubt = excluded.doubt",
        [
            (
                item_outcome.item_id,
                project.pk,
                *get_result_fields(item_outcome),
                item_outcome.outcome.decision.top,
                get_uncertainty(adaptive, item_outcome),
            )
            for item_outcome in OutcomeCalculator(project).compute_outcomes(item_ids)
        ],
    )
    sql.execute_statement(
        "INSERT INTO annotation_recount (project_id, item_id, urgent)"
        f" SELECT project_id, id, FALSE FROM annotation_item WHERE source_id IN ({sql.build_placeholders(item_ids)})",
        item_ids,
    )


def get_result_fields(item_outcome: ItemOutcome) -> tuple[str, str, str, int, int]:
    """Return the `Result` fields that do not depend on trust: state, label, how, counted and agreeing."""
    outcome = item_outcome.outcome
    if item_outcome.is_decided:
        state = Result.State.DECIDED
    else:
        state = Result.State.SPLIT if item_outcome.is_split else Result.State.PENDING
    agreeing_count = max(outcome.decision.votes.values(), default=outcome.decision.agreeing)
    return state.value, outcome.label, outcome.how, len(outcome.counted), agreeing_count
