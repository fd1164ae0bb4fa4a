"""Personal sign-in links for workers without a password. A link is signed, so no secret is stored.

A link opens its worker's project. The link of a pilot round also opens the pilot's other rounds and its main job.
"""

from django.core import signing
from django.db.models import F
from django.urls import reverse

from annotation.models import Worker
from annotation.permissions import get_managed_projects
from annotation.services.enrollment.worker_sessions import get_link_group_ids, get_pilot_project_ids
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import audit, session_scope
from crowdgold_core.db.transactions import write_transaction
from crowdgold_core.exceptions import UserError

SIGNING_SALT = "personal link"


def has_personal_link(worker: Worker) -> bool:
    return bool(worker.user and worker.user.is_active and not worker.user.has_usable_password())


def can_access_personal_link(actor: User, worker: Worker) -> bool:
    """Return whether `actor` owns the link of `worker`, or leads every project that it opens."""
    project_ids = {worker.project_id} | get_pilot_project_ids([worker.project_id])
    unmanaged_workers = Worker.objects.filter(user=worker.user_id, project__in=project_ids).exclude(
        project__in=get_managed_projects(actor)
    )
    return has_personal_link(worker) and (actor == worker.user or not unmanaged_workers.exists())


def build_personal_link(worker: Worker) -> str:
    """Return the URL path of the personal link of `worker`."""
    return reverse("return", args=[signing.Signer(salt=SIGNING_SALT, sep=".").sign(_build_claim(worker))])


def _build_claim(worker: Worker) -> str:
    return f"{worker.pk}-{worker.link_version}-{worker.user_id}"


def find_worker_by_link(signed_claim: str) -> Worker | None:
    try:
        claim = signing.Signer(salt=SIGNING_SALT, sep=".").unsign(signed_claim)
    except signing.BadSignature:
        return None
    worker = Worker.objects.select_related("user", "project").filter(pk=claim.partition("-")[0]).first()
    return worker if worker and has_personal_link(worker) and _build_claim(worker) == claim else None


def renew_personal_link(worker: Worker, actor: User) -> str:
    """Return a new link, and invalidate every older link and session grant for the project of `worker`."""
    if not has_personal_link(worker):
        raise UserError(f"{worker.name} does not come in by a link.")
    if not can_access_personal_link(actor, worker):
        raise UserError(f"{worker.name} has a link that opens a project that you do not lead. Ask an admin for it.")
    assert worker.user
    with write_transaction():
        group_workers = worker.user.workers.filter(project__in=get_link_group_ids(worker.project_id))
        # A join that is sent again signs in by `join_key`.
        group_workers.update(link_version=F("link_version") + 1, join_key="")
        session_scope.revoke_project_grants(worker.user, group_workers.values_list("project", flat=True))
        worker.refresh_from_db(fields=["link_version", "join_key"])
        audit.record_event(actor, "worker.link-renewed", worker.project_id, worker=worker.pk)
    return build_personal_link(worker)
