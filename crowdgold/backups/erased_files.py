"""Deletes the stored job files that name an erased worker."""

import shutil
from collections.abc import Sequence
from contextlib import suppress

from django.conf import settings
from django.db.models import Min
from django.utils import timezone

from annotation.services.anonymization.scheduling import open_live_store
from annotation.services.anonymization.stores import RowStore, get_row
from annotation.services.anonymization.subject import ErasureSubject, load_subject
from crowdgold_core.accounts.models import Erasure
from crowdgold_core.db.transactions import write_transaction
from crowdgold_core.file_locks import file_lock
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.services import execution
from quality.scrub_rules import job_results

FILE_WRITING_JOBS = ("quality.export", "quality.release")


def delete_erased_files(erasures: Sequence[Erasure], *, wait: bool) -> bool:
    """Delete the job files that name the workers of `erasures`.

    Return False if a job that read the rows before an erasure is still running. With `wait`, wait for that job.
    """
    is_complete = True
    with open_live_store() as store:
        for subject in _load_subjects(store, erasures):
            for job in job_results.get_earlier_jobs(subject):
                if job["name"] in FILE_WRITING_JOBS and job["state"] in execution.UNFINISHED_JOB_STATES:
                    is_complete &= _delete_unfinished_output(job["id"], wait=wait)
            with write_transaction():
                job_results.scrub_rows(subject)
        erased_paths = job_results.get_erased_paths(store)
    for relative_path in erased_paths:
        _delete_stored_path(relative_path)
    _delete_abandoned_scratch_directories()
    return is_complete


def _load_subjects(store: RowStore, erasures: Sequence[Erasure]) -> list[ErasureSubject]:
    """Load the subject of each erasure whose worker exists. The files of a deleted project are deleted with it."""
    return [
        load_subject(store, worker, erasure.erased_at, erasure.has_redacted_content)
        for erasure in erasures
        if (worker := get_row(store, "annotation_worker", "id", erasure.worker_id))
    ]


def _delete_unfinished_output(job_id: int, *, wait: bool) -> bool:
    """Delete the output of the job `job_id`, and return False if it is running.

    A killed job may have written its file without storing its result. It will run again.
    """
    with file_lock(execution.get_job_lock_path(job_id), wait=wait) as is_idle:
        if is_idle and Job.objects.filter(pk=job_id, state__in=execution.UNFINISHED_JOB_STATES).exists():
            for path in [*settings.FILES.glob(f"*/{job_id}"), *settings.FILES.glob(f"*/{job_id}.*")]:
                _delete_stored_path(str(path))
        return is_idle


def _delete_stored_path(relative_path: str) -> None:
    path = (settings.FILES / relative_path).resolve()
    if settings.FILES.resolve() not in path.parents:
        return
    with suppress(FileNotFoundError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _delete_abandoned_scratch_directories() -> None:
    now = timezone.now()
    cutoff = Job.objects.filter(state=Job.State.RUNNING).aggregate(started=Min("started", default=now))["started"]
    for pattern in ("exports/.*.part", "releases/*/.*.part"):
        for path in settings.FILES.glob(pattern):
            with suppress(FileNotFoundError):
                # The margin covers a file system's coarser clock.
                if path.stat().st_mtime < cutoff.timestamp() - 2:
                    shutil.rmtree(path)
