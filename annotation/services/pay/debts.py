"""Finds the amounts that are owed and in no payout, and divides them into files that their channel accepts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import NamedTuple

from django.db.models import QuerySet

from annotation.models import Entrance, Payout, PlatformSubmission, Project, Worker
from annotation.services.pay import prolific
from annotation.services.pay.charges import ZERO, SubmissionStatus, SubmissionUsage, compute_charge
from annotation.services.pay.ledger import build_paid_subquery, round_down_to_cents
from crowdgold_core.batching import split_into_batches


class PayoutDestination(NamedTuple):
    channel: str
    study_id: str = ""
    entrance_id: int = 0  # identifies the study if `study_id` was not recorded


class Debt(NamedTuple):
    destination: PayoutDestination
    worker_id: int
    submission_id: int | None
    recipient: str
    amount: Decimal  # whole cents; a remainder waits for the next payout


class PlannedPayoutFile(NamedTuple):
    destination: PayoutDestination
    debts: list[Debt]


OTHER_DESTINATION = PayoutDestination(Payout.Channel.OTHER.value)


def plan_payout_files(
    project: Project, workers: QuerySet[Worker] | None = None, recipients: Mapping[int, str] | None = None
) -> list[PlannedPayoutFile]:
    """Return the files that would pay `workers`, by default all. `recipients` has erased workers' ids or names."""
    payable_workers = (project.workers.all() if workers is None else workers).filter(simulated=False, earned__gt=0)
    debts = [
        *_find_direct_debts(payable_workers, recipients or {}),
        *_find_bonus_debts(project, payable_workers, recipients or {}),
    ]
    return list(_divide_into_files(debt for debt in debts if debt.amount > 0))


def _find_direct_debts(workers: QuerySet[Worker], recipients: Mapping[int, str]) -> Iterator[Debt]:
    direct_workers = workers.filter(submissions=None).annotate(paid=build_paid_subquery("worker"))
    for worker_id, name, earned, paid in direct_workers.values_list("pk", "name", "earned", "paid"):
        amount = round_down_to_cents(earned - (paid or ZERO))
        yield Debt(OTHER_DESTINATION, worker_id, None, recipients.get(worker_id, name), amount)


def _find_bonus_debts(project: Project, workers: QuerySet[Worker], recipients: Mapping[int, str]) -> Iterator[Debt]:
    entrances = project.entrances.defer("consent").in_bulk()
    submissions = PlatformSubmission.objects.filter(worker__in=workers).annotate(paid=build_paid_subquery("submission"))
    columns = ("id", "worker_id", "worker__platform_id", "worker__name", "entrance_id", "study_id", "paid")
    for row in submissions.values(*columns, *SubmissionUsage._fields):
        entrance, usage = (
            entrances[row["entrance_id"]],
            SubmissionUsage(*(row[name] for name in SubmissionUsage._fields)),
        )
        recipient = recipients.get(row["worker_id"]) or row["worker__platform_id"] or row["worker__name"]
        amount = round_down_to_cents(compute_charge(usage, entrance).bonus - (row["paid"] or ZERO))
        destination = _get_destination(entrance, row["study_id"], usage.status, recipient)
        yield Debt(destination, row["worker_id"], row["id"], recipient, amount)


def _get_destination(entrance: Entrance, study_id: str, status: str, recipient: str) -> PayoutDestination:
    """Return the payout destination of a bonus.

    Prolific rejects a whole file if one id did not take part in the study.
    """
    if (
        entrance.kind != Entrance.Kind.PROLIFIC
        or status == SubmissionStatus.NOT_FOUND
        or not prolific.is_valid_id(recipient)
    ):
        return OTHER_DESTINATION
    return PayoutDestination(Payout.Channel.PROLIFIC.value, study_id, 0 if study_id else entrance.pk)


def _divide_into_files(debts: Iterable[Debt]) -> Iterator[PlannedPayoutFile]:
    """Group `debts` into payout files. A worker has one line in a file, for all their submissions to its study."""
    lines_by_destination = defaultdict[PayoutDestination, dict[int, list[Debt]]](dict)
    for debt in sorted(debts, key=lambda debt: (debt.worker_id, debt.submission_id or 0)):
        lines_by_destination[debt.destination].setdefault(debt.worker_id, []).append(debt)
    for destination, lines_by_worker in lines_by_destination.items():
        lines = list(lines_by_worker.values())
        max_lines = prolific.MAX_BONUS_LINES if destination.channel == Payout.Channel.PROLIFIC else len(lines)
        for file_lines in split_into_batches(lines, max_lines):
            yield PlannedPayoutFile(destination, [debt for line in file_lines for debt in line])
