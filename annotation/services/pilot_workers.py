"""The workers that hold a pilot's votes in its main job.

Such a worker has no account, so it gives no access. When its person joins the main job they take it over, and are
therefore asked about an item on which they voted in the pilot only as gold.
"""

from typing import Any

from django.db.models import Q
from django.utils import timezone

from annotation.models import Entrance, Project, Worker

# Matches the workers whose person has not joined the main job.
PILOT_ONLY_FILTER = Q(pilot_vote_count__gt=0, user__isnull=True, hits=0)


def claim_pilot_worker(project: Project, name: str, fields: dict[str, Any]) -> Worker | None:
    """Store `fields` on the worker that holds the joining person's pilot votes, and return it; None if none exists.

    The person is matched by `fields["user"]`, or by `name` if they join by an invitation. Needs the project's lock.
    """
    user, entrance = fields.get("user"), fields.get("entrance")
    if user is None:
        return None
    candidates = list(project.workers.filter(PILOT_ONLY_FILTER, left=False))
    matches = [worker for worker in candidates if worker.pilot_user_id == user.pk]
    if not matches and entrance and entrance.kind == Entrance.Kind.INVITATION:
        matches = [worker for worker in candidates if worker.name.casefold() == name.casefold()]
    if not matches:
        return None
    worker = matches[0]
    for field_name, value in fields.items():
        setattr(worker, field_name, value)
    worker.joined_at = timezone.now()
    worker.save()
    return worker
