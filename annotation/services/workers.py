"""Adds workers to a project, and flags, rejects, reinstates and erases them."""

from itertools import count
from random import Random

from django.db.models import Q, QuerySet

from annotation.models import Project, Worker
from annotation.services.anonymization.hooks import prepare_linked_erasure
from annotation.services.anonymization.scheduling import anonymize_worker
from annotation.services.assignment.expiry import release_lease
from annotation.services.assignment.gold_selection import generate_gold_position
from annotation.services.assignment.lock import lock_project
from annotation.services.assignment.worker_context import SYSTEM_RNG
from annotation.services.enrollment.identities import was_erased
from annotation.services.enrollment.worker_sessions import get_link_group_ids
from annotation.services.pay.erasure import prepare_pay_for_erasure
from annotation.services.pilot_workers import claim_pilot_worker
from annotation.services.trust_status import apply_trust_status
from crowdgold_core import limits
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import audit, session_scope
from crowdgold_core.db.transactions import write_transaction
from crowdgold_core.exceptions import UserError
from crowdgold_core.scoring.trust import MAX_CHECKS


def join_project(project: Project, user: User) -> Worker:
    """Return the worker of `user` in `project`, creating it if needed.

    Crowd workers join through `enrollment` instead.
    """
    with lock_project(project.pk):
        if worker := project.workers.filter(user=user).first():
            return worker
        if was_erased(project, user=user):
            raise UserError("This account was erased from the project. Its answers still count, so it cannot rejoin.")
        _inherit_revocation(project, user)
        return add_worker(project, str(user), user=user)


def _inherit_revocation(project: Project, user: User) -> None:
    """Keep the sessions that lost a pilot's earlier rounds out of its new round."""
    versions = user.project_access_versions
    if versions and any(str(project_id) in versions for project_id in get_link_group_ids(project.pk)):
        session_scope.require_explicit_grant(user, project.pk)


def add_worker(project: Project, name: str, rng: Random = SYSTEM_RNG, **fields: object) -> Worker:
    """Create a worker with `fields`, or claim the person's pilot placeholder. Requires the project's lock."""
    if pilot_worker := claim_pilot_worker(project, name, fields):
        return pilot_worker
    name = _generate_unique_name(project, name)
    return Worker.objects.create(project=project, name=name, gold_cursor=generate_gold_position(rng), **fields)


def _generate_unique_name(project: Project, name: str) -> str:
    """Return `name`, with a numeric suffix if another worker of `project` has it."""
    stem = name[: limits.MAX_NAME_LENGTH - 10]
    names = (f"{stem} ({number})" if number > 1 else name[: limits.MAX_NAME_LENGTH] for number in count(1))
    return next(candidate for candidate in names if not project.workers.filter(name=candidate).exists())


def flag_worker(worker: Worker, actor: User | None) -> None:
    """Stop the worker and keep their judgments."""
    _set_worker_state(worker, Worker.State.FLAGGED, actor, "worker.flagged")


def reject_worker(worker: Worker, actor: User | None) -> None:
    """Stop the worker and taint their judgments, which are then collected again. Their earnings are unchanged."""
    _set_worker_state(worker, Worker.State.REJECTED, actor, "worker.rejected")


def reinstate_worker(worker: Worker, actor: User | None) -> None:
    """Reactivate the worker.

    One who is below the threshold gets a new round of checks, and stays tainted until they pass.
    """
    _set_worker_state(worker, Worker.State.ACTIVE, actor, "worker.reinstated")


def _set_worker_state(worker: Worker, state: Worker.State, actor: User | None, action: str) -> None:
    with lock_project(worker.project_id) as queue:
        worker.refresh_from_db()
        worker.state = state
        if state == Worker.State.ACTIVE:
            worker.spared_until, worker.idle_reason = worker.hits + MAX_CHECKS, ""
        else:
            release_lease(queue, worker.pk)
        apply_trust_status(Project.objects.get(pk=worker.project_id), worker)
        worker.save()
        audit.record_event(actor, action, worker.project_id, worker=worker.pk)


def erase_worker(worker: Worker, actor: User | None) -> None:
    """Anonymize `worker` and their linked workers: name, platform id, notes and account.

    Their judgments are kept under a pseudonym.
    """
    with write_transaction():
        for linked_worker in prepare_linked_erasure(worker, actor):
            _erase_single_worker(linked_worker, actor)


def _erase_single_worker(worker: Worker, actor: User | None) -> None:
    with lock_project(worker.project_id) as queue:
        worker.refresh_from_db()
        prepare_pay_for_erasure(worker, actor)
        user = worker.user
        release_lease(queue, worker.pk)
        anonymize_worker(worker)
        if user and not user.has_usable_password() and not user.workers.exists():
            user.delete()
        audit.record_event(actor, "worker.erased", worker.project_id, worker=worker.pk)


WORKER_ACTIONS = {"flag": flag_worker, "reject": reject_worker, "reinstate": reinstate_worker, "erase": erase_worker}
WORKER_FILTERS = {
    "trusted": Q(tainted=False),
    "tainted": Q(tainted=True),
    "active": Q(state=Worker.State.ACTIVE),
    "held": Q(state=Worker.State.HELD),
    "stopped": Q(state__in=[Worker.State.STOPPED, Worker.State.FLAGGED, Worker.State.REJECTED]),
}


def search_workers(project: Project, filter_name: str = "", search_text: str = "") -> QuerySet[Worker]:
    """Return the workers whose name contains `search_text` and who match `filter_name`, a key of WORKER_FILTERS."""
    return project.workers.filter(
        WORKER_FILTERS.get(filter_name, Q()), name__icontains=search_text.strip().replace("\0", "")
    )
