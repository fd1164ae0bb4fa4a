"""Executes jobs and periodic tasks for the embedded runner, Celery and the commands.

Each runs under a file lock, so a duplicate message has no effect.
"""

import json
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ObjectDoesNotExist
from django.db import close_old_connections, connection
from django.utils import timezone

from crowdgold_core.db.transient_errors import get_transient_error_message
from crowdgold_core.exceptions import UserError
from crowdgold_core.file_locks import file_lock, is_file_locked
from crowdgold_core.jobs import progress, registry
from crowdgold_core.jobs.models import Job

logger = logging.getLogger(__name__)

UNFINISHED_JOB_STATES = (Job.State.WAITING, Job.State.RUNNING)
MAX_CRASH_COUNT = 5
SLOW_QUEUE_NICENESS = 5  # training uses every core; annotators' requests have priority
RETRY_DELAY = timedelta(seconds=3)


def get_job_lock_path(job_id: int) -> Path:
    return settings.RUN / f"job-{job_id}.lock"


def is_job_running(job_id: int) -> bool:
    return is_file_locked(get_job_lock_path(job_id))


def get_due_job_ids() -> list[int]:
    """Return the ids of due jobs that no process is running, including those whose process died."""
    unfinished_jobs = Job.objects.filter(state__in=UNFINISHED_JOB_STATES, not_before__lte=timezone.now()).order_by("pk")
    return [job_id for job_id in unfinished_jobs.values_list("pk", flat=True)[:200] if not is_job_running(job_id)]


def run_job(job_id: int) -> bool:
    """Run the job `job_id`. Return False if it is already finished or another process is running it."""
    registry.import_task_modules()
    with file_lock(get_job_lock_path(job_id), wait=False) as is_acquired:
        job_query = Job.objects.filter(pk=job_id)
        job = job_query.filter(state__in=UNFINISHED_JOB_STATES).first() if is_acquired else None
        if job is None:
            return False
        crash_count = job.crashes + (job.state == Job.State.RUNNING)
        if crash_count >= MAX_CRASH_COUNT:
            job_query.update(
                **_build_failure_fields(f"Its process died {crash_count} times. The machine may be short of memory.")
            )
        else:
            job_query.update(state=Job.State.RUNNING, started=timezone.now(), crashes=crash_count, error="")
            job_query.update(**_call_job_function(job))
        progress.get_progress_path(job_id).unlink(missing_ok=True)
    return True


def _call_job_function(job: Job) -> dict[str, Any]:
    """Call the function of `job`, and return the field values that record its outcome."""
    try:
        result = registry.JOB_FUNCTIONS[job.name](job, **job.arguments)
        json.dumps(result, allow_nan=False)  # fail here, not while the result is stored
    except UserError as user_error:
        return _build_failure_fields(str(user_error))
    except ObjectDoesNotExist as missing_error:
        logger.warning("Job %s (%s) has nothing to work on. %s", job.pk, job.name, missing_error)
        return _build_failure_fields("Something that this job needs has been deleted since it was asked for.")
    except Exception as error:
        if not connection.in_atomic_block:
            close_old_connections()
        if cause := get_transient_error_message(error):
            logger.warning("Job %s (%s) will be tried again. %s", job.pk, job.name, cause)
            return {"state": Job.State.WAITING, "error": cause, "not_before": timezone.now() + RETRY_DELAY}
        logger.exception("Job %s (%s) failed", job.pk, job.name)
        return _build_failure_fields(f"An unexpected error ({type(error).__name__}). The server's log has the details.")
    return {"state": Job.State.DONE, "result": result or {}, "finished": timezone.now()}


def _build_failure_fields(message: str) -> dict[str, Any]:
    return {"state": Job.State.FAILED, "error": message, "finished": timezone.now()}


def run_periodic_task(task: registry.PeriodicTask, *, wait: bool = False) -> bool:
    """Process one batch of `task`, and return whether more work is pending."""
    with file_lock(settings.RUN / f"{task.name}.lock", wait=wait) as is_acquired:
        return is_acquired and bool(task.drain())


@contextmanager
def log_and_suppress_errors(description: str) -> Iterator[None]:
    """Log an error in work that is retried automatically.

    Then close the possibly broken connection, and sleep for a second.
    """
    try:
        yield
    except Exception as error:
        if cause := get_transient_error_message(error):
            logger.warning("%s is delayed. %s", description, cause)
        else:
            logger.exception("%s failed", description)
        connection.close()
        time.sleep(1)
