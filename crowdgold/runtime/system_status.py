"""Job, backlog and disk statistics for the system page and the metrics."""

import shutil

from django.conf import settings
from django.db.models import Count, Min
from django.utils import timezone

from crowdgold_core.jobs import registry
from crowdgold_core.jobs.models import Job

LOW_DISK_BYTES = 2**30


def count_jobs_by_state() -> dict[str, int]:
    return dict.fromkeys(Job.State.values, 0) | dict(Job.objects.values_list("state").annotate(Count("pk")))


def get_longest_wait_seconds() -> float:
    oldest_created_at = Job.objects.filter(state=Job.State.WAITING).aggregate(time=Min("created"))["time"]
    return (timezone.now() - oldest_created_at).total_seconds() if oldest_created_at else 0


def get_backlog_sizes() -> dict[str, int]:
    registry.import_task_modules()
    return {name: counter() for name, counter in registry.BACKLOG_COUNTERS.items()}


def get_disk_usage() -> "shutil._ntuple_diskusage":
    return shutil.disk_usage(settings.HOME)
