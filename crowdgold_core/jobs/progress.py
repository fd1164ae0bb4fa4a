"""A running job's progress. It is stored in a file, so that a job can report from inside any transaction."""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from django.conf import settings

from crowdgold_core.atomic_files import rename_on_success

WRITE_INTERVAL_SECONDS = 0.1


class JobProgress(TypedDict):
    done: int
    total: int
    note: str


def get_progress_path(job_id: int) -> Path:
    return settings.RUN / f"job-{job_id}.json"


def read_progress(job_id: int) -> JobProgress:
    try:
        return json.loads(get_progress_path(job_id).read_bytes())
    except (FileNotFoundError, ValueError):
        return JobProgress(done=0, total=0, note="")


class JobProgressWriter:
    def __init__(self, job_id: int) -> None:
        self.path = get_progress_path(job_id)
        self.note = ""
        self.due = 0.0

    def write_progress(self, done: int, total: int | None, note: str) -> None:
        now = time.monotonic()
        if now < self.due and note == self.note and done != total:
            return
        self.due, self.note = now + WRITE_INTERVAL_SECONDS, note
        temporary_path = self.path.with_suffix(".draft")
        with suppress(OSError), rename_on_success(temporary_path, self.path):  # a failed write must not fail the job
            temporary_path.write_text(json.dumps(JobProgress(done=int(done), total=int(total or 0), note=note)))
