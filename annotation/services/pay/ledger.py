"""Each worker's account, in exact decimals. Submitted work is paid once, tainted or not."""

from collections.abc import Iterable
from decimal import ROUND_DOWN, Decimal
from typing import Any, NamedTuple

from django.db.models import Count, OuterRef, Prefetch, QuerySet, Subquery, Sum

from annotation.models import Payment, Payout, PlatformSubmission, Project, Worker
from annotation.money import CENT
from annotation.services.pay.charges import ZERO, SubmissionUsage, compute_charge, get_usage


class WorkerAccount(NamedTuple):
    worker: Worker
    reward: Decimal  # paid by the platform for their completion codes
    due: Decimal  # in addition to `reward`; for a platform, the bonus
    paid: Decimal  # in pending and confirmed payouts
    fee: Decimal
    submission: PlatformSubmission | None  # their latest

    @property
    def owed(self) -> Decimal:
        return ZERO if self.worker.simulated else self.due - self.paid


class LedgerTotals(NamedTuple):
    earned: Decimal
    rewards: Decimal
    due: Decimal
    paid: Decimal
    fees: Decimal
    owed: Decimal
    unconfirmed: Decimal  # the part of `paid` in pending payouts

    @property
    def cost(self) -> Decimal:
        return self.rewards + self.due + self.fees


class UsageGroup(NamedTuple):
    entrance_id: int
    usage: SubmissionUsage
    submission_count: int


def round_down_to_cents(amount: Decimal) -> Decimal:
    return amount.quantize(CENT, ROUND_DOWN)


def get_booked_payments() -> QuerySet[Payment]:
    return Payment.objects.exclude(payout__status=Payout.Status.VOIDED)


def build_paid_subquery(field_name: str) -> Subquery:
    """Return the total booked for the outer row, which is each payment's `field_name`. It is NULL without any."""
    payments = get_booked_payments().filter(**{field_name: OuterRef("pk")})
    return Subquery(payments.values(field_name).annotate(total=Sum("amount")).values("total"))


def prefetch_payments(workers: QuerySet[Worker]) -> QuerySet[Any]:
    """Return `workers` with their submissions prefetched and their `paid` total annotated."""
    submissions = Prefetch("submissions", PlatformSubmission.objects.select_related("entrance").order_by("pk"))
    return workers.prefetch_related(submissions).annotate(paid=build_paid_subquery("worker"))


def compute_accounts(workers: Iterable[Worker]) -> list[WorkerAccount]:
    """Return the account of each of `workers`, which must come from `prefetch_payments`."""
    return [_compute_account(worker, getattr(worker, "paid", None) or ZERO) for worker in workers]


def get_worker_account(worker: Worker) -> WorkerAccount:
    return compute_accounts(prefetch_payments(Worker.objects.filter(pk=worker.pk)))[0]


def _compute_account(worker: Worker, paid: Decimal) -> WorkerAccount:
    submissions = list(worker.submissions.all())
    if not submissions:
        return WorkerAccount(worker, ZERO, worker.earned, paid, ZERO, None)
    charges = [compute_charge(get_usage(submission), submission.entrance) for submission in submissions]
    return WorkerAccount(
        worker=worker,
        reward=sum((charge.reward for charge in charges), ZERO),
        due=sum((charge.bonus for charge in charges), ZERO),
        paid=paid,
        fee=sum((charge.fee for charge in charges), ZERO),
        submission=submissions[-1],
    )


def count_usages(submissions: QuerySet[PlatformSubmission]) -> list[UsageGroup]:
    """Group the submissions that have equal charges, so that a sum over thousands reads a few rows."""
    rows = submissions.values_list("entrance", *SubmissionUsage._fields).annotate(Count("pk"))
    return [UsageGroup(entrance_id, SubmissionUsage(*usage), count) for entrance_id, *usage, count in rows]


def compute_totals(project: Project) -> LedgerTotals:
    earned_by_simulated = dict(project.workers.values_list("simulated").annotate(Sum("earned")))
    payments = Payment.objects.filter(payout__project=project)
    paid_by_status = dict(payments.values_list("payout__status").annotate(Sum("amount")))
    entrances = project.entrances.defer("consent").in_bulk()
    earned = sum(earned_by_simulated.values(), ZERO)
    rewards, due, fees = ZERO, earned, ZERO
    for group in count_usages(project.submissions.all()):
        charge = compute_charge(group.usage, entrances[group.entrance_id])
        rewards += group.submission_count * charge.reward
        due += group.submission_count * (charge.bonus - group.usage.earned)
        fees += group.submission_count * charge.fee
    unconfirmed = paid_by_status.get(Payout.Status.PENDING, ZERO)
    paid = unconfirmed + paid_by_status.get(Payout.Status.CONFIRMED, ZERO)
    owed = due - paid - earned_by_simulated.get(True, ZERO)
    return LedgerTotals(
        earned=earned, rewards=rewards, due=due, paid=paid, fees=fees, owed=owed, unconfirmed=unconfirmed
    )


def build_ledger_table(worker_accounts: Iterable[WorkerAccount]) -> tuple[list[str], list[list[object]]]:
    """Return the column names and rows of the ledger CSV file."""
    columns = ["worker", "hits", "earned", "exit", "reward", "due", "paid", "owed", "fee", "simulated"]
    return columns, [
        [
            *(account.worker.name, account.worker.hits, str(account.worker.earned), account.worker.exit),
            *map(str, (account.reward, account.due, account.paid, account.owed, account.fee)),
            account.worker.simulated,
        ]
        for account in worker_accounts
    ]
