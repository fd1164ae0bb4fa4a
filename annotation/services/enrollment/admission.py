"""Enrolls a worker through a join link."""

from datetime import timedelta
from decimal import Decimal
from typing import NamedTuple

from django.utils import timezone

from annotation.models import Entrance, PlatformSubmission, Project, Queue, Worker
from annotation.services.assignment import budget, leases, sybil_detection
from annotation.services.assignment.lock import lock_project
from annotation.services.assignment.no_work_reasons import NO_WORK_MESSAGES, RETRY_SECONDS, NoWorkReason
from annotation.services.assignment.worker_context import SYSTEM_RNG
from annotation.services.enrollment.identities import search_name, was_erased
from annotation.services.enrollment.names import validate_name
from annotation.services.enrollment.platform_ids import PlatformIds
from annotation.services.pay.charges import SubmissionStatus
from annotation.services.pay.submissions import end_submission, start_submission
from annotation.services.workers import add_worker
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services.users import create_annotator
from crowdgold_core.exceptions import UserError

JOIN_RETRY_WINDOW = timedelta(hours=1)  # for repeating a join request whose response was lost


class EnrollmentClosed(UserError):
    """The project accepts no new worker. A platform participant gets the no-work completion code."""


class AlreadyEnrolled(UserError):
    """The platform id is already enrolled. An id is not a secret, so it grants no access."""


class WorkerNameTaken(UserError):
    """Another worker has the name.

    A name is not a secret: its owner signs in by personal link, and anyone else chooses another.
    """


class JoinRequest(NamedTuple):
    """The identity of the person who requests to join."""

    user: User | None = None
    name: str = ""
    ids: PlatformIds = PlatformIds()
    address: str = ""
    join_key: str = ""
    consent_seconds: int = 0


def find_existing_worker(entrance: Entrance, join_request: JoinRequest) -> Worker | None:
    """Return the worker that the sender of `join_request` already has in the project, if any."""
    workers, participant_id = entrance.project.workers, join_request.ids.participant_id
    existing_worker = workers.filter(user=join_request.user).first() if join_request.user else None
    if join_request.join_key and not join_request.user:
        recent_workers = workers.filter(joined_at__gt=timezone.now() - JOIN_RETRY_WINDOW, user__is_active=True)
        existing_worker = recent_workers.filter(join_key=join_request.join_key).first()
    if not entrance.is_platform:
        return existing_worker
    if existing_worker and existing_worker.platform_id != participant_id:
        raise UserError("This browser is already in the study under another id. Sign out, then open the link again.")
    if not existing_worker and workers.filter(platform_id=participant_id).exists():
        raise AlreadyEnrolled("This id has already started the study, in another browser.")
    return existing_worker


def find_submission(worker: Worker, entrance: Entrance, ids: PlatformIds) -> PlatformSubmission | None:
    """Return the submission of `worker` that `entrance` and `ids` refer to, or None if they denote a new one."""
    submissions = worker.submissions.select_related("entrance").order_by("pk")
    if not ids.session_id:
        return submissions.filter(entrance=entrance).last()
    if submission := submissions.filter(session_id=ids.session_id).first():
        return submission
    # A submission from before version 0.2 has no session id. Until it would have timed out, it is this session.
    return submissions.filter(entrance=entrance, session_id="", expires_at__gt=timezone.now()).last()


def has_joined(worker: Worker, entrance: Entrance, ids: PlatformIds) -> bool:
    """Return whether `worker` can use `entrance` with `ids` without a new submission."""
    return not entrance.is_platform or find_submission(worker, entrance, ids) is not None


def check_admission(entrance: Entrance, join_request: JoinRequest, worker: Worker | None) -> None:
    """Raise what `enroll_worker` would raise for a `join_request` that needs a new worker or submission.

    The name is not checked.
    """
    if worker and worker.submissions.filter(status=SubmissionStatus.ACTIVE).exists():
        return  # the reservation that `enroll_worker` releases may fund the new submission
    with lock_project(entrance.project_id) as queue:
        _check_admission(entrance, queue, join_request, worker)


def _check_admission(entrance: Entrance, queue: Queue, join_request: JoinRequest, worker: Worker | None) -> None:
    project, ids = entrance.project, join_request.ids
    if worker:
        _check_worker_may_return(project, worker)
    elif was_erased(project, user=join_request.user, platform_id=ids.participant_id):
        raise EnrollmentClosed(
            "You have taken part in this study before. Your answers still count, so you cannot rejoin."
        )
    if ids.session_id and project.submissions.filter(session_id=ids.session_id).exists():
        raise UserError("SESSION_ID in this link belongs to another participant. Open the study from Prolific.")
    if entrance.revoked:
        raise EnrollmentClosed("This link has been closed by the study's lead.")
    if entrance.max_uses is not None and _count_other_workers(entrance, worker) >= entrance.max_uses:
        raise EnrollmentClosed("As many people have joined by this link as it allows.")
    if entrance.kind == Entrance.Kind.INVITATION:
        return
    if not worker and sybil_detection.is_network_blocked(
        project.pk, sybil_detection.compute_network_digest(entrance, join_request.address)
    ):
        raise EnrollmentClosed(NO_WORK_MESSAGES[NoWorkReason.NETWORK])
    if (no_work_reason := leases.get_project_block_reason(project, queue)) and no_work_reason not in RETRY_SECONDS:
        raise EnrollmentClosed("This study has all the work that it needs.")
    first_hit_pay = Decimal(0) if entrance.hits_covered else project.pay
    cost = budget.add_platform_fee(entrance.base_reward + first_hit_pay, entrance)
    if not budget.can_afford_cost(project, queue, cost):
        raise EnrollmentClosed("This study has bought all the work that it can pay for.")


def _check_worker_may_return(project: Project, worker: Worker) -> None:
    if worker.state != Worker.State.ACTIVE:
        raise EnrollmentClosed(NO_WORK_MESSAGES[NoWorkReason.STOPPED])
    if project.max_hits is not None and worker.hits >= project.max_hits:
        raise EnrollmentClosed(NO_WORK_MESSAGES[NoWorkReason.CAP])


def _count_other_workers(entrance: Entrance, worker: Worker | None) -> int:
    if not entrance.is_platform:
        return entrance.workers.count()
    return entrance.submissions.exclude(worker=worker).values("worker").distinct().count()


def enroll_worker(entrance: Entrance, join_request: JoinRequest) -> Worker:
    """Return the worker for `join_request`, creating an account, a worker or a submission as needed."""
    name, searched_worker_id, is_name_taken = join_request.ids.participant_id, 0, False
    if not entrance.is_platform:
        name = validate_name(join_request.name or str(join_request.user or ""))
        is_name_taken, searched_worker_id = search_name(entrance.project, name)
    with lock_project(entrance.project_id) as queue:
        entrance.refresh_from_db()
        entrance.project.refresh_from_db()
        worker = find_existing_worker(entrance, join_request)
        if worker and has_joined(worker, entrance, join_request.ids):
            return worker
        if worker:
            _abandon_active_submission(queue, worker)
        _check_admission(entrance, queue, join_request, worker)
        if not entrance.is_platform and (is_name_taken or _is_name_taken(entrance.project, name, searched_worker_id)):
            raise WorkerNameTaken(f"Someone has already joined this study as {name}.")
        worker = worker or _create_worker(entrance, join_request, name)
        if entrance.is_platform:
            started_at = timezone.now() - timedelta(seconds=join_request.consent_seconds)
            ids = join_request.ids
            start_submission(
                queue, worker, entrance, study_id=ids.study_id, session_id=ids.session_id, started_at=started_at
            )
        return worker


def _abandon_active_submission(queue: Queue, worker: Worker) -> None:
    """Mark the active submission of `worker` as returned, since a new one replaces it.

    Its completion code is never issued.
    """
    for submission in worker.submissions.filter(status=SubmissionStatus.ACTIVE):
        end_submission(queue, submission, SubmissionStatus.RETURNED)


def _is_name_taken(project: Project, name: str, after_worker_id: int) -> bool:
    return search_name(project, name, after_worker_id).is_taken or was_erased(project, name=name)


def _create_worker(entrance: Entrance, join_request: JoinRequest, name: str) -> Worker:
    return add_worker(
        entrance.project,
        name,
        SYSTEM_RNG,
        user=join_request.user or create_annotator(name),
        entrance=entrance,
        platform_id=join_request.ids.participant_id,
        network=sybil_detection.compute_network_digest(entrance, join_request.address),
        join_key="" if join_request.user else join_request.join_key,
        consent_seconds=join_request.consent_seconds,
    )
