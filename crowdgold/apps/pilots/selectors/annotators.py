"""Lists a pilot's annotators for its lead."""

from collections.abc import Sequence
from typing import NamedTuple

from django.http import HttpRequest
from django.urls import reverse

from annotation.models import Worker
from annotation.services.enrollment import personal_links
from crowdgold.apps.pilots.services.pilots import get_managed_pilots
from crowdgold_core.accounts.links import build_absolute_url
from crowdgold_core.accounts.models import User
from quality.models import Pilot
from quality.selectors.pilot_arms import PilotArm


class PilotAnnotator(NamedTuple):
    id: int | None  # of their account
    name: str
    link: str  # to the pilot's page, if the lead may have it
    left: int  # labels that the open rounds still need from them


def list_pilot_annotators(
    request: HttpRequest, viewer: User, pilot: Pilot, arms: Sequence[PilotArm]
) -> list[PilotAnnotator]:
    """Return the annotators of `pilot`, or an empty list unless `viewer` leads it."""
    if not get_managed_pilots(viewer).filter(pk=pilot.pk).exists():
        return []
    workers = Worker.objects.filter(user__pilots=pilot, project__round__pilot=pilot)
    workers = workers.select_related("user", "project__queue").order_by("pk")
    open_rounds = [arm.last.project for arm in arms if not arm.last.complete]
    active_workers = list(workers.filter(project__in=open_rounds, tainted=False))
    next_query = f"?next={reverse('pilot', args=[pilot.pk])}"

    def build_annotator(worker: Worker) -> PilotAnnotator:
        link = personal_links.can_access_personal_link(viewer, worker) and build_absolute_url(
            request, personal_links.build_personal_link(worker) + next_query
        )
        remaining_count = sum(
            active_worker.project.queue.items - active_worker.judgment_count
            for active_worker in active_workers
            if active_worker.user == worker.user
        )
        return PilotAnnotator(worker.user_id, worker.name, link or "", remaining_count)

    first_workers: dict[int | None, Worker] = {}
    for worker in workers:
        first_workers.setdefault(worker.user_id, worker)
    return [build_annotator(worker) for worker in first_workers.values()]
