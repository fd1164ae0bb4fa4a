"""Runs the real command with jobs and a periodic task that tests can control and observe."""

import os
import time

from crowdgold.cli import main
from crowdgold.runtime.startup import load_django

load_django()

from django.conf import settings  # noqa: E402

from crowdgold.runtime import processes  # noqa: E402
from crowdgold_core.jobs.registry import register_job, register_periodic_task  # noqa: E402

IMPORTING_PID = os.getpid()
processes.START_METHOD = os.environ.get("TEST_START_METHOD", processes.START_METHOD)


@register_job("test.hold")
def wait_for_file(job, until):
    """Run until the file `until` exists."""
    while not (settings.FILES / until).exists():
        job.report_progress(1, 4, f"holding in {os.getpid()}")
        time.sleep(0.02)
    return {"file": until, "name": "result.txt"}


@register_job("test.report-fork")
def report_fork(job):
    return {"is_forked": os.getpid() != IMPORTING_PID}


def drain_pending_events():
    from crowdgold_core.accounts.models import AuditEvent

    AuditEvent.objects.filter(action="pending").update(action="drained")
    return False


drain_pending_events.__module__ = "with_tasks"  # a spawned process imports this file under another name
register_periodic_task(interval_seconds=0.1)(drain_pending_events)


if __name__ == "__main__":
    main()
