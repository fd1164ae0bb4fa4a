from importlib.metadata import version

from django.conf import settings
from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from crowdgold.runtime import system_status
from crowdgold_core.accounts.permissions import admin_required
from crowdgold_core.accounts.services import mail
from crowdgold_core.jobs import worker_registry
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.services.execution import UNFINISHED_JOB_STATES

MAX_LISTED_JOBS = 20


@admin_required
def show_system_status(request: HttpRequest) -> HttpResponse:
    workers, disk_usage, jobs = (
        worker_registry.list_live_workers(),
        system_status.get_disk_usage(),
        Job.objects.select_related("user"),
    )
    context = {
        "workers": workers,
        "empty_lanes": [
            queue_name
            for queue_name in worker_registry.QUEUE_NAMES
            if all(worker.lane != queue_name for worker in workers)
        ],
        "scheduled": worker_registry.has_recent_heartbeat(),
        "counts": system_status.count_jobs_by_state(),
        "longest_wait": system_status.get_longest_wait_seconds(),
        "backlog": system_status.get_backlog_sizes().items(),
        "unfinished": jobs.filter(state__in=UNFINISHED_JOB_STATES).order_by("pk")[:MAX_LISTED_JOBS],
        "failed": jobs.filter(state=Job.State.FAILED).order_by("-pk")[:MAX_LISTED_JOBS],
        "disk": disk_usage,
        "disk_is_low": disk_usage.free < system_status.LOW_DISK_BYTES,
        "version": version("crowdgold"),
        "database": connection.display_name,
        "celery": bool(settings.REDIS_URL),
        "home": settings.HOME,
        "public_url": settings.PUBLIC_URL,
        "mail": mail.can_send_mail(),
    }
    return render(request, "system/system.html", context)
