"""Releases overdue reservations in projects where no worker is requesting work."""

from django.utils import timezone

from annotation.models import Hit, Queue
from annotation.services.assignment.lock import lock_project
from annotation.services.pay.submissions import get_overdue_hits, get_overdue_submissions, release_reservations


def find_projects_with_overdue_reservations(**queue_filters: int) -> set[int]:
    now = timezone.now()
    # A project that is being deleted has no queue.
    project_ids = Queue.objects.filter(**queue_filters).values("project")
    overdue_rows = (
        get_overdue_submissions(now),
        get_overdue_hits(now, Hit.State.OPEN),
        get_overdue_hits(now, Hit.State.EXPIRED),
    )
    return {
        project_id
        for rows in overdue_rows
        for project_id in rows.filter(project__in=project_ids).values_list("project", flat=True)
    }


def release_overdue_reservations(project_id: int) -> None:
    """Bring the project's ledger up to the current time. Takes the lock only if something is overdue."""
    if find_projects_with_overdue_reservations(project=project_id):
        with lock_project(project_id) as queue:
            release_reservations(queue, timezone.now())
