"""Creates, confirms and voids payout files.

An amount is in one file, which is unchanged until a lead confirms or voids it.
"""

from collections import defaultdict
from decimal import Decimal
from io import StringIO
from typing import NamedTuple

from django.db.models import Count, F, Min, Q, QuerySet, Sum

from annotation.models import Payment, Payout, Project
from annotation.services.anonymization.scheduling import schedule_scrub
from annotation.services.assignment.lock import lock_project
from annotation.services.pay.charges import ZERO
from annotation.services.pay.debts import PlannedPayoutFile, plan_payout_files
from annotation.services.pay.reservations import release_overdue_reservations
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import audit
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.table_writers import stream_csv

ERASED_WORKER_FILTER = Q(worker__user=None, worker__left=True)


class ChannelSummary(NamedTuple):
    channel: Payout.Channel
    file_count: int
    worker_count: int
    total: Decimal


def summarize_channels(project: Project) -> list[ChannelSummary]:
    """Return what is owed and in no payout, for each channel that has a cent or more."""
    planned_files, summaries = plan_payout_files(project), []
    for channel in Payout.Channel:
        files = [file for file in planned_files if file.destination.channel == channel]
        if debts := [debt for file in files for debt in file.debts]:
            total = sum((debt.amount for debt in debts), ZERO)
            summaries.append(ChannelSummary(channel, len(files), len({debt.worker_id for debt in debts}), total))
    return summaries


def create_payouts(project: Project, channel: str, actor: User | None, max_files: int | None = None) -> list[Payout]:
    """Create payouts for what is owed on `channel`, in at most `max_files` files."""
    with lock_project(project.pk):
        release_overdue_reservations(project.pk)
        files = [file for file in plan_payout_files(project) if file.destination.channel == channel]
        if not files:
            raise UserError("Nobody is owed anything that is not in an earlier file.")
        return [create_payout(project, file, actor) for file in files[:max_files]]


def create_next_payout(project: Project, channel: str, actor: User | None) -> Payout:
    """Create the next payout of `channel`. Amounts that do not fit its file remain owed."""
    return create_payouts(project, channel, actor, max_files=1)[0]


def create_payout(project: Project, file: PlannedPayoutFile, actor: User | None) -> Payout:
    """Store the planned `file` as a payout. Requires the project's lock, under which `file` was planned."""
    destination = file.destination
    payout = project.payouts.create(channel=destination.channel, study_id=destination.study_id, author=actor)
    Payment.objects.bulk_create(
        Payment(
            payout=payout,
            worker_id=debt.worker_id,
            submission_id=debt.submission_id,
            recipient=debt.recipient,
            amount=debt.amount,
        )
        for debt in file.debts
    )
    worker_count, total = len({debt.worker_id for debt in file.debts}), sum(debt.amount for debt in file.debts)
    audit.record_event(actor, "payout.written", project.pk, payout=payout.pk, workers=worker_count, total=str(total))
    return payout


def confirm_payout(payout: Payout, actor: User | None) -> None:
    """Record that the file was paid, and remove erased workers' ids from it. A repeat changes nothing."""
    with lock_project(payout.project_id):
        if _set_final_status(payout, Payout.Status.CONFIRMED, actor):
            _clear_erased_recipients(payout)


def void_payout(payout: Payout, actor: User | None, *, remove_erased_ids: bool = False) -> list[Payout]:
    """Record that the file was not paid, so that its amounts are owed again. A repeat changes nothing.

    Erased workers' ids are stored nowhere else, so their lines move to new payouts, which are returned. With
    `remove_erased_ids` they do not, and the amounts stay owed under the workers' pseudonyms.
    """
    with lock_project(payout.project_id):
        if not _set_final_status(payout, Payout.Status.VOIDED, actor):
            return []
        recipients = _clear_erased_recipients(payout)
        payout.payments.update(recipient="")
        if remove_erased_ids:
            return []
        project = payout.project
        files = plan_payout_files(project, project.workers.filter(pk__in=recipients), recipients)
        return [create_payout(project, file, actor) for file in files]


def _clear_erased_recipients(payout: Payout) -> dict[int, str]:
    """Remove the names and ids of erased workers from `payout`, and return them by worker id."""
    erased_payments = payout.payments.filter(ERASED_WORKER_FILTER).exclude(recipient="")
    recipients = dict(erased_payments.exclude(recipient=F("worker__name")).values_list("worker", "recipient"))
    erased_payments.update(recipient="")
    for worker in payout.project.workers.filter(pk__in=recipients):
        schedule_scrub(worker)
    return recipients


def _set_final_status(payout: Payout, status: Payout.Status, actor: User | None) -> bool:
    """Set the `status` of a pending `payout`, and return whether it changed."""
    payout.refresh_from_db()
    if payout.status == status:
        return False
    if payout.status != Payout.Status.PENDING:
        raise UserError(f"Payout {payout.pk} is already {payout.status}, so it cannot be {status.value}.")
    payout.status = status.value
    payout.save(update_fields=["status"])
    audit.record_event(actor, f"payout.{status.value}", payout.project_id, payout=payout.pk)
    return True


def render_payout_file(payout: Payout) -> tuple[str, str]:
    """Return the file name and CSV text of `payout`. Prolific takes lines of id and amount, with no header."""
    if payout.status == Payout.Status.VOIDED:
        raise UserError(f"Payout {payout.pk} is voided and must not be paid. Its amounts go into the next file.")
    is_prolific = payout.channel == Payout.Channel.PROLIFIC
    amounts = defaultdict[str, Decimal](Decimal)
    payments = payout.payments.order_by("worker", "pk")
    for recipient, worker_name, amount in payments.values_list("recipient", "worker__name", "amount"):
        if recipient or not is_prolific:
            amounts[recipient or worker_name] += amount
    if is_prolific:
        study_suffix = f"-study-{payout.study_id}" if payout.study_id else ""
        lines = (f"{recipient},{amount}\n" for recipient, amount in amounts.items())
        return f"prolific-bonuses-{payout.pk}{study_suffix}.csv", "".join(lines)
    buffer, currency = StringIO(), payout.project.currency
    rows = ([recipient, str(amount), currency] for recipient, amount in amounts.items())
    stream_csv(buffer, ["worker", "amount", "currency"], rows)
    return f"payout-{payout.pk}.csv", buffer.getvalue()


def get_payouts_with_totals(project: Project) -> QuerySet[Payout]:
    is_erased = Q(payments__worker__user=None, payments__worker__left=True)
    has_identity = Q(payments__recipient__gt="") & ~Q(payments__recipient=F("payments__worker__name"))
    return project.payouts.annotate(
        erased_id_count=Count("payments__worker", distinct=True, filter=is_erased & has_identity),
        people=Count("payments__worker", distinct=True),
        total=Sum("payments__amount"),
        entrance_note=Min("payments__submission__entrance__note"),
    )
