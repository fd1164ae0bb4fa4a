"""Lets a lead correct the ledger with what the platform shows: a submission's status, and a link's fees."""

from collections.abc import Collection
from decimal import Decimal

from django.db.models import Sum

from annotation.models import Entrance, Hit, PlatformSubmission, Project, Queue
from annotation.services.assignment.lock import lock_project
from annotation.services.pay.charges import (
    ZERO,
    SubmissionStatus,
    add_platform_fee,
    compute_charge,
    compute_commitment,
    get_usage,
)
from annotation.services.pay.ledger import count_usages, get_booked_payments
from annotation.services.pay.reservations import release_overdue_reservations
from annotation.services.pay.submissions import end_submission, reprice_open_hit
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import audit
from crowdgold_core.exceptions import UserError

FINAL_STATUS_CHOICES = [(value, label) for value, label in SubmissionStatus.choices if value != SubmissionStatus.ACTIVE]
MAX_SUBMISSIONS_PER_UPDATE = 200


def set_submission_statuses(project: Project, submission_ids: Collection[int], status: str, actor: User | None) -> None:
    """Set the final `status` of all the submissions, or of none if one cannot take it."""
    if status not in dict(FINAL_STATUS_CHOICES):
        raise UserError(f"`status` must be one of {', '.join(dict(FINAL_STATUS_CHOICES))}, got {status!r}.")
    if not 1 <= len(submission_ids) <= MAX_SUBMISSIONS_PER_UPDATE:
        raise UserError(f"Select 1 to {MAX_SUBMISSIONS_PER_UPDATE} submissions, got {len(submission_ids)}.")
    with lock_project(project.pk) as queue:
        release_overdue_reservations(project.pk)
        committed_before = queue.committed
        for submission_id in sorted(set(submission_ids)):
            submission = project.submissions.select_related("worker", "entrance").filter(pk=submission_id).first()
            if submission is None:
                raise UserError(f"This project has no submission {submission_id}.")
            _validate_status_change(submission, status)
            end_submission(queue, submission, status)
        _validate_budget(project, queue, committed_before)
        audit.record_event(
            actor, "submission.status-set", project.pk, submissions=sorted(submission_ids), status=status
        )


def _validate_status_change(submission: PlatformSubmission, status: str) -> None:
    usage, worker = get_usage(submission), submission.worker
    old_bonus = compute_charge(usage, submission.entrance).bonus
    new_bonus = compute_charge(usage._replace(status=status), submission.entrance).bonus
    booked_amount = get_booked_payments().filter(submission=submission).aggregate(total=Sum("amount"))["total"] or ZERO
    if new_bonus < booked_amount:
        raise UserError(
            f"Payouts hold {booked_amount} for this submission of {worker.name}, but with the status {status!r}"
            " its bonus is"
            f" {new_bonus}, so HITs would be paid twice. Void the payout first if it has not been paid."
        )
    if new_bonus > old_bonus and not worker.platform_id:
        raise UserError(
            f"{worker.name} has been erased, so the further bonus of {new_bonus - old_bonus} cannot be paid."
        )


def set_join_link_fees(entrance: Entrance, actor: User | None, **fees: Decimal) -> None:
    """Set `fee_percent`, `vat_percent` or both on `entrance`.

    They apply to past work too, to match what the platform charged.
    """
    if not entrance.is_platform:
        raise UserError(f"Only a platform's link has fees, and this one has the kind {entrance.kind!r}.")
    with lock_project(entrance.project_id) as queue:
        release_overdue_reservations(entrance.project_id)
        entrance.refresh_from_db()
        committed_before, old_commitments = queue.committed, _sum_commitments(entrance)
        changes = {name: [str(getattr(entrance, name)), str(percent)] for name, percent in fees.items()}
        for name, percent in fees.items():
            setattr(entrance, name, percent)
        entrance.save(update_fields=list(fees))
        queue.committed += _sum_commitments(entrance) - old_commitments
        _reprice_leases(queue, entrance)
        _validate_budget(entrance.project, queue, committed_before)
        audit.record_event(actor, "entrance.fees-changed", entrance.project_id, entrance=entrance.pk, **changes)


def _sum_commitments(entrance: Entrance) -> Decimal:
    groups = count_usages(entrance.submissions.all())
    return sum((group.submission_count * compute_commitment(group.usage, entrance) for group in groups), ZERO)


def _reprice_leases(queue: Queue, entrance: Entrance) -> None:
    hits = Hit.objects.filter(project=entrance.project_id, cost__gt=0).select_related("worker")
    for hit in [*hits.filter(state=Hit.State.OPEN), *hits.filter(state=Hit.State.EXPIRED)]:
        submission = hit.worker.latest_submission
        if submission is None or submission.entrance_id != entrance.pk:
            continue
        if hit.state == Hit.State.OPEN:
            queue.committed += reprice_open_hit(submission)
            continue
        cost = add_platform_fee(hit.pay, entrance)
        queue.committed += cost - hit.cost
        Hit.objects.filter(pk=hit.pk).update(cost=cost)


def _validate_budget(project: Project, queue: Queue, committed_before: Decimal) -> None:
    project.refresh_from_db(fields=["budget"])
    if project.budget is not None and queue.committed > max(project.budget, committed_before):
        raise UserError(
            f"With this change {queue.committed} is spent or reserved, which is over the budget of {project.budget}."
            " Raise the budget first."
        )
