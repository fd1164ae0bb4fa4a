"""Loads a worker and their project under the project's lock."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter
from random import Random, SystemRandom

from django.utils import timezone

from annotation.models import PlatformSubmission, Project, Queue, Worker
from annotation.money import to_millionths
from annotation.services.assignment.lock import lock_project
from annotation.services.pay.submissions import resume_submission
from crowdgold_core.db import sql

SYSTEM_RNG = SystemRandom()
# The worker's fields, besides `earned`, that may change inside `lock_worker`.
MUTABLE_WORKER_FIELDS = (
    *("state", "tainted", "gold_seen", "gold_credit", "checks_used", "hits", "judgment_count"),
    *("cursor", "gold_cursor", "out_of_gold", "idle_reason", "exit", "left", "new_gold_margin", "needs_follow_up"),
)
_get_mutable_values = attrgetter(*MUTABLE_WORKER_FIELDS)
_UPDATE_WORKER_SQL = (
    "UPDATE annotation_worker SET "
    + ", ".join(f'"{name}" = %s' for name in MUTABLE_WORKER_FIELDS)
    + ", earned = %s WHERE id = %s"
)


@dataclass
class WorkerContext:
    project: Project
    queue: Queue
    worker: Worker
    now: datetime
    rng: Random
    submission: PlatformSubmission | None = None  # the latest, for a worker who came from a platform


@contextmanager
def lock_worker(project_id: int, worker_id: int, rng: Random = SYSTEM_RNG) -> Iterator[WorkerContext]:
    """Lock the project and yield the worker's context.

    Changes to MUTABLE_WORKER_FIELDS and `earned` are saved on exit.
    """
    with lock_project(project_id) as queue:
        project = sql.fetch_instance(Project, "SELECT * FROM annotation_project WHERE id = %s", [project_id])
        worker = sql.fetch_instance(
            Worker, "SELECT * FROM annotation_worker WHERE id = %s AND project_id = %s", [worker_id, project_id]
        )
        if project is None or worker is None:
            raise Worker.DoesNotExist
        worker.project = project
        old_values = _get_mutable_values(worker)
        now = timezone.now()
        submission = resume_submission(queue, worker, now) if worker.platform_id else None
        yield WorkerContext(project, queue, worker, now, rng, submission)
        if (new_values := _get_mutable_values(worker)) != old_values:
            sql.execute_statement(_UPDATE_WORKER_SQL, [*new_values, to_millionths(worker.earned), worker_id])
