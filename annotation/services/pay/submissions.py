"""Starts, updates and ends platform submissions, and keeps `Queue.committed` consistent.

Requires the project's lock.
"""

from datetime import datetime, timedelta
from decimal import Decimal

from django.db.models import QuerySet
from django.utils import timezone

from annotation.models import CompletionStatus, Entrance, Hit, PlatformSubmission, Project, Queue, Worker
from annotation.money import to_millionths
from annotation.services.assignment.expiry import GRACE_PERIOD, expire_overdue_leases, release_lapsed_pay, release_lease
from annotation.services.pay import prolific
from annotation.services.pay.charges import (
    ZERO,
    SubmissionStatus,
    add_hit,
    compute_commitment,
    compute_hit_cost,
    get_usage,
)
from crowdgold_core.db import sql

MIN_IDLE_TIMEOUT = timedelta(hours=1)
MAX_IDLE_TIMEOUT = timedelta(days=30)
# `expires_at` is rewritten at most this often. Other requests also wait this long before they time a submission out, so
# that they never end the one that the current `WorkerContext` has loaded.
EXPIRY_RESOLUTION = timedelta(minutes=1)
MAX_FINISH_MARGIN = timedelta(minutes=5)


def start_submission(
    queue: Queue, worker: Worker, entrance: Entrance, *, study_id: str, session_id: str, started_at: datetime
) -> PlatformSubmission:
    """Create an active submission and reserve its base reward. The caller has checked the budget."""
    submission = PlatformSubmission(
        project_id=worker.project_id,
        worker=worker,
        entrance=entrance,
        study_id=study_id,
        session_id=session_id,
        started_at=started_at,
        first_hit_index=worker.hits,
    )
    submission.expires_at = _compute_expiry(submission, entrance.project, timezone.now())
    submission.save()
    queue.committed += compute_commitment(get_usage(submission), entrance)
    worker.exit, worker.left, worker.idle_reason = "", False, ""
    worker.save(update_fields=["exit", "left", "idle_reason"])
    return submission


def _compute_expiry(submission: PlatformSubmission, project: Project, last_active_at: datetime) -> datetime | None:
    """Return the time at which `submission` times out.

    That is the link's time limit or, on Prolific without one, the end of a period of inactivity.
    """
    entrance = submission.entrance
    if entrance.time_limit_minutes:
        return submission.started_at + timedelta(minutes=entrance.time_limit_minutes)
    if entrance.kind != Entrance.Kind.PROLIFIC:
        return None
    default_limit = prolific.compute_max_default_time_limit(entrance.base_reward)
    idle_timeout = max(MIN_IDLE_TIMEOUT, default_limit, timedelta(minutes=project.lease_minutes))
    return last_active_at + min(idle_timeout, MAX_IDLE_TIMEOUT)


def resume_submission(queue: Queue, worker: Worker, now: datetime) -> PlatformSubmission | None:
    """Return the latest submission of a `worker` who is active at `now`, after applying its timeout."""
    submission = sql.fetch_instance(
        PlatformSubmission,
        "SELECT * FROM annotation_platformsubmission WHERE worker_id = %s ORDER BY id DESC LIMIT 1",
        [worker.pk],
    )
    if submission is None:
        return None
    submission.worker = worker
    if submission.status != SubmissionStatus.ACTIVE or submission.expires_at is None:
        return submission
    if submission.expires_at <= now:
        end_submission(queue, submission, SubmissionStatus.TIMED_OUT)
        return submission
    expires_at = _compute_expiry(submission, worker.project, now)
    if expires_at and expires_at > submission.expires_at + EXPIRY_RESOLUTION:
        submission.expires_at = expires_at
        submission.save(update_fields=["expires_at"])
    if time_limit := submission.entrance.time_limit_minutes:
        # Work for a bonus must not cost the participant a reward that they have already earned.
        margin = min(MAX_FINISH_MARGIN, timedelta(minutes=time_limit) / 5)
        worker.left |= worker.hits >= submission.required_worker_hits and now >= submission.expires_at - margin
    return submission


def record_hit(submission: PlatformSubmission, pay: Decimal) -> None:
    """Add a submitted HIT to the submission's totals. The caller commits its cost."""
    usage = add_hit(get_usage(submission), submission.entrance, pay)
    submission.hit_count, submission.earned, submission.covered_pay = usage.hit_count, usage.earned, usage.covered_pay
    sql.execute_statement(
        "UPDATE annotation_platformsubmission SET hit_count = %s, earned = %s, covered_pay = %s WHERE id = %s",
        [usage.hit_count, to_millionths(usage.earned), to_millionths(usage.covered_pay), submission.pk],
    )


def reprice_open_hit(submission: PlatformSubmission) -> Decimal:
    """Set the cost of the worker's open HIT from their latest `submission`. Return the increase, for the caller."""
    hit = Hit.objects.filter(worker=submission.worker_id, state=Hit.State.OPEN).first()
    if hit is None:
        return ZERO
    old_cost = hit.cost
    hit.cost = compute_hit_cost(get_usage(submission), submission.entrance, hit.pay)
    hit.save(update_fields=["cost"])
    return hit.cost - old_cost


def end_submission(queue: Queue, submission: PlatformSubmission, status: str) -> None:
    """Set a final `status`, and commit what the submission now costs. From active, the commitment never rises."""
    committed_before = compute_commitment(get_usage(submission), submission.entrance)
    submission.status = str(status)
    submission.save(update_fields=["status", "code_given_at"])
    queue.committed += compute_commitment(get_usage(submission), submission.entrance) - committed_before
    worker = submission.worker
    if worker.submissions.filter(pk__gt=submission.pk).exists():
        return
    queue.committed += reprice_open_hit(submission)
    worker.exit = submission.exit
    if worker.exit == CompletionStatus.NO_WORK:
        release_lease(queue, worker.pk)
        worker.left = True
    worker.save(update_fields=["exit", "left"])


def get_overdue_submissions(now: datetime) -> QuerySet[PlatformSubmission]:
    return PlatformSubmission.objects.filter(status=SubmissionStatus.ACTIVE, expires_at__lte=now - EXPIRY_RESOLUTION)


def get_overdue_hits(now: datetime, state: str) -> QuerySet[Hit]:
    return Hit.objects.filter(state=state, expires_at__lte=now - GRACE_PERIOD)


def release_reservations(queue: Queue, now: datetime) -> None:
    """Time out overdue submissions, and release the pay of leases whose grace period has ended."""
    overdue_submissions = get_overdue_submissions(now).filter(project=queue.project_id)
    for submission in overdue_submissions.select_related("worker", "entrance"):
        end_submission(queue, submission, SubmissionStatus.TIMED_OUT)
    expire_overdue_leases(queue, now - GRACE_PERIOD)
    release_lapsed_pay(queue, now)
