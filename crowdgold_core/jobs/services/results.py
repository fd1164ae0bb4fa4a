"""Reports whether a job is unattended, serves its output file, and deletes it."""

import shutil
from pathlib import Path

from django.conf import settings
from django.http import FileResponse

from crowdgold_core.exceptions import UserError
from crowdgold_core.file_locks import file_lock
from crowdgold_core.jobs import worker_registry
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.services import execution


def is_job_unattended(job: Job) -> bool:
    """Return whether `job` is unfinished, is not running, and has no live task worker to start it."""
    return (
        job.state in execution.UNFINISHED_JOB_STATES
        and not execution.is_job_running(job.pk)
        and not worker_registry.can_start_jobs()
    )


def build_file_response(job: Job) -> FileResponse:
    """Return the output file of `job` as an attachment. Raise `UserError` if it has none."""
    path = Path(settings.FILES, job.result.get("file", "")).resolve()
    if not (path.is_relative_to(settings.FILES.resolve()) and path.is_file()):
        raise UserError("This job has no file, or its file was since removed. Run it again.")
    filename = " ".join(str(job.result.get("name") or path.name).split())
    response = FileResponse(path.open("rb"), as_attachment=True, filename=filename)
    response.block_size = 2**18
    return response


def delete_job(job: Job) -> None:
    """Wait for `job` to end, then delete it and its output: the files and directories named by its id."""
    with file_lock(execution.get_job_lock_path(job.pk)):
        for path in [*settings.FILES.glob(f"*/{job.pk}"), *settings.FILES.glob(f"*/{job.pk}.*")]:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
        job.delete()
