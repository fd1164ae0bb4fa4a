"""Recognises a person who already has, or had, a worker in a project, so that nobody votes twice."""

from typing import NamedTuple

from django.db.models import Q
from django.utils.crypto import salted_hmac

from annotation.models import ErasedIdentity, Project, Worker
from annotation.services.enrollment.names import normalize_name
from crowdgold_core.accounts.models import User

# Matches a worker that stores a pilot annotator's votes until `add_worker` assigns it to that annotator.
PILOT_PLACEHOLDER_FILTER = Q(pilot_vote_count__gt=0, user=None, hits=0, left=False)


class NameSearchResult(NamedTuple):
    is_taken: bool
    last_worker_id: int


def search_name(project: Project, name: str, after_worker_id: int = 0) -> NameSearchResult:
    """Search the workers after `after_worker_id` for `name`. Search once without the lock, then the rest under it."""
    name_key, last_worker_id = normalize_name(name), after_worker_id
    workers = project.workers.filter(pk__gt=after_worker_id).exclude(PILOT_PLACEHOLDER_FILTER).order_by("pk")
    for last_worker_id, worker_name in workers.values_list("pk", "name"):
        if normalize_name(worker_name) == name_key:
            return NameSearchResult(True, last_worker_id)
    return NameSearchResult(False, last_worker_id)


def store_erased_identity(worker: Worker) -> None:
    """Store digests of what identifies `worker`, if they have judgments that a second worker could repeat."""
    if not worker.judgment_count:
        return
    name = "" if worker.platform_id else worker.name
    digests = _compute_digests(worker.project_id, worker.user, name, worker.platform_id)
    ErasedIdentity.objects.bulk_create(ErasedIdentity(worker=worker, digest=digest) for digest in digests)


def was_erased(project: Project, *, user: User | None = None, name: str = "", platform_id: str = "") -> bool:
    """Return whether an erased worker had one of these. A rejected one is ignored: their votes never count."""
    identities = ErasedIdentity.objects.filter(digest__in=_compute_digests(project.pk, user, name, platform_id))
    return identities.exclude(worker__state=Worker.State.REJECTED).exists()


def find_erased_imported_worker(project: Project, name: str) -> Worker | None:
    """Return the erased worker that holds the judgments which were imported under `name`."""
    identities = ErasedIdentity.objects.filter(digest__in=_compute_digests(project.pk, None, name, ""))
    return project.workers.filter(pk__in=identities.values("worker"), hits=0, entrance=None, pilot_user_id=None).first()


def _compute_digests(project_id: int, user: User | None, name: str, platform_id: str) -> list[str]:
    identifiers = {"user": user.pk if user else "", "name": normalize_name(name), "platform_id": platform_id}
    return [
        salted_hmac(f"erased {kind} {project_id}", str(value), algorithm="sha256").hexdigest()
        for kind, value in identifiers.items()
        if value
    ]
