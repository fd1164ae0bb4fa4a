"""Deletes expired sessions and links, and the stale files of finished jobs and dead processes."""

import time
from contextlib import suppress

from django.conf import settings
from django.contrib.sessions.models import Session
from django.utils import timezone

from crowdgold_core.accounts.models import OneTimeLink
from crowdgold_core.file_locks import is_file_locked
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.registry import register_periodic_task
from crowdgold_core.jobs.services.execution import UNFINISHED_JOB_STATES, get_job_lock_path

STALE_FILE_SECONDS = 86_400


@register_periodic_task(interval_seconds=3_600)
def delete_expired_data() -> bool:
    Session.objects.filter(expire_date__lt=timezone.now()).delete()
    OneTimeLink.objects.filter(expires__lt=timezone.now()).delete()
    active_lock_paths = {
        get_job_lock_path(pk) for pk in Job.objects.filter(state__in=UNFINISHED_JOB_STATES).values_list("pk", flat=True)
    }
    for pattern in ("job-*", "worker *", "*.upload*"):
        for path in settings.RUN.glob(pattern):
            with suppress(FileNotFoundError):
                if (
                    path not in active_lock_paths
                    and time.time() - path.stat().st_mtime > STALE_FILE_SECONDS
                    and not is_file_locked(path)
                ):
                    path.unlink()
    return False
