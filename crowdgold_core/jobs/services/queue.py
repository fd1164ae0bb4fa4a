"""The job queue. A job is a database row, committed with the change that requested it."""

from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.utils import timezone

from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import audit
from crowdgold_core.jobs import registry, wakeup
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.services import execution


def enqueue_job(
    run: Callable[..., dict[str, Any]],
    /,
    *,
    title: str,
    user: User | None,
    project_id: int | None = None,
    **arguments: Any,
) -> Job:
    """Create a job that calls `run` with `arguments`, which must be JSON.

    `project_id` is stored as `job.project_id`.
    """
    job = Job.objects.create(
        name=registry.get_job_name(run), title=title, user=user, project_id=project_id, arguments=arguments
    )
    transaction.on_commit(wakeup.notify_runner)
    return job


def requeue_failed_job(job: Job, actor: User | None) -> None:
    updated_count = Job.objects.filter(pk=job.pk, state=Job.State.FAILED).update(
        state=Job.State.WAITING, error="", crashes=0, finished=None, not_before=timezone.now()
    )
    if updated_count:
        audit.record_event(actor, "job.retried", job.project_id, title=job.title)
    transaction.on_commit(wakeup.notify_runner)


def run_pending_tasks(*, include_slow: bool = True) -> None:
    """Run all pending jobs and periodic tasks in this process.

    Without `include_slow`, run only quick periodic tasks.
    """
    registry.import_task_modules()
    while True:
        for task in registry.PERIODIC_TASKS.values():
            while (include_slow or not task.slow) and execution.run_periodic_task(task, wait=True):
                pass
        due_job_ids = execution.get_due_job_ids() if include_slow else []
        if not due_job_ids:
            return
        for job_id in due_job_ids:
            execution.run_job(job_id)
