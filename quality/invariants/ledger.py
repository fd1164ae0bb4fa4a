"""Checks that the ledger equals what the platform will charge and pay."""

from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal

from django.db.models import Count, F, Sum

from annotation.models import BudgetOverrun, Hit, Payment, Payout, PlatformSubmission, Project, Queue
from annotation.services.pay import ledger
from annotation.services.pay.charges import (
    ZERO,
    SubmissionStatus,
    SubmissionUsage,
    add_hit,
    compute_charge,
    compute_commitment,
    get_usage,
)
from annotation.services.pay.payouts import ERASED_WORKER_FILTER
from annotation.services.pay.prolific import MAX_BONUS_LINES


def find_ledger_violations(project: Project) -> Iterator[str]:
    """Yield each stored amount of `project` that contradicts its HITs, its payouts or its budget."""
    submissions = list(project.submissions.select_related("worker").prefetch_related("entrance").order_by("pk"))
    yield from _check_submission_totals(project, submissions)
    yield from _check_latest_submissions(submissions)
    yield from _check_budget(project, submissions)
    yield from _check_overpayments(project, submissions)
    yield from _check_payouts(project)


def _check_submission_totals(project: Project, submissions: list[PlatformSubmission]) -> Iterator[str]:
    """Every submitted HIT of a platform's worker is in exactly one submission."""
    platform_hits = project.hits.filter(state=Hit.State.SUBMITTED, worker__in=project.submissions.values("worker"))
    pay_by_worker = defaultdict[int, list[Decimal]](list)
    for worker_id, pay in platform_hits.order_by("submitted_at", "pk").values_list("worker", "pay").iterator():
        pay_by_worker[worker_id].append(pay)
    end_indexes = {worker_id: len(pays) for worker_id, pays in pay_by_worker.items()}
    for submission in reversed(submissions):
        usage = SubmissionUsage(submission.status, 0, ZERO, ZERO)
        end_index = end_indexes.get(submission.worker_id, 0)
        for pay in pay_by_worker[submission.worker_id][submission.first_hit_index : end_index]:
            usage = add_hit(usage, submission.entrance, pay)
        end_indexes[submission.worker_id] = submission.first_hit_index
        for name, stored, expected in zip(SubmissionUsage._fields, get_usage(submission), usage, strict=True):
            if stored != expected:
                yield f"submission {submission.pk}: {name} is stored as {stored}, but the rows give {expected}"
    for worker_id, unassigned_count in end_indexes.items():
        if unassigned_count:
            yield f"worker {worker_id}: the first {unassigned_count} HITs are in no submission"


def _check_latest_submissions(submissions: list[PlatformSubmission]) -> Iterator[str]:
    for submission in {submission.worker_id: submission for submission in submissions}.values():
        worker = submission.worker
        if worker.exit != submission.exit:
            yield f"worker {worker.name}: exit is stored as {worker.exit!r}, but the rows give {submission.exit!r}"
        if submission.status == SubmissionStatus.ACTIVE and not worker.platform_id:
            yield f"submission {submission.pk}: its reward is still reserved, but its worker has been erased"


def _check_budget(project: Project, submissions: list[PlatformSubmission]) -> Iterator[str]:
    committed = Queue.objects.get(project=project).committed
    leases = project.hits.filter(state__in=[Hit.State.OPEN, Hit.State.EXPIRED])
    direct_hits = project.hits.filter(state=Hit.State.SUBMITTED).exclude(
        worker__in=project.submissions.values("worker")
    )
    expected = sum((compute_commitment(get_usage(submission), submission.entrance) for submission in submissions), ZERO)
    expected += leases.aggregate(total=Sum("cost"))["total"] or ZERO
    expected += direct_hits.aggregate(total=Sum("pay"))["total"] or ZERO
    if committed != expected:
        yield f"totals: committed is stored as {committed}, but the rows give {expected}"
    if project.budget is None:
        return
    past_overrun = BudgetOverrun.objects.filter(project=project).first()
    limit = max(project.budget, past_overrun.committed) if past_overrun else project.budget
    cost = ledger.compute_totals(project).cost
    if cost > limit:
        yield f"totals: the cost of {cost} is over the budget of {project.budget}"
    elif expected > limit:
        yield f"totals: {expected} is spent or reserved, which is over the budget of {project.budget}"


def _check_overpayments(project: Project, submissions: list[PlatformSubmission]) -> Iterator[str]:
    payments = ledger.get_booked_payments().filter(payout__project=project)
    paid_by_submission = dict(payments.values_list("submission").annotate(Sum("amount")))
    for submission in submissions:
        bonus = compute_charge(get_usage(submission), submission.entrance).bonus
        if (paid := paid_by_submission.get(submission.pk, ZERO)) > bonus:
            yield f"submission {submission.pk}: payouts hold {paid}, but its bonus is {bonus}"
    direct_payments = payments.filter(submission=None).values_list("worker__name", "worker__earned")
    for name, earned, paid in direct_payments.annotate(Sum("amount")):
        if paid > earned:
            yield f"worker {name}: payouts hold {paid}, but they earned {earned}"


def _check_payouts(project: Project) -> Iterator[str]:
    payments = Payment.objects.filter(payout__project=project)
    closed_payments = payments.exclude(payout__status=Payout.Status.PENDING).exclude(recipient="")
    for payout_id in closed_payments.filter(ERASED_WORKER_FILTER).values_list("payout", flat=True).distinct():
        yield f"payout {payout_id}: it is confirmed or voided, but still holds an erased worker's id"
    # A payout without a study id may have been written before version 0.2, which had no limits.
    bonus_payments = payments.exclude(payout__study_id="")
    for payout_id, line_count in bonus_payments.values_list("payout").annotate(Count("worker", distinct=True)):
        if line_count > MAX_BONUS_LINES:
            yield f"payout {payout_id}: it has {line_count} lines, but Prolific takes {MAX_BONUS_LINES}"
    for payout_id in bonus_payments.exclude(submission__study_id=F("payout__study_id")).values_list(
        "payout", flat=True
    ):
        yield f"payout {payout_id}: it pays a submission of another study"
