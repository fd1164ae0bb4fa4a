"""Keeps a worker payable when their identity is erased."""

from decimal import Decimal

from annotation.models import Payout, Worker
from annotation.services.assignment.expiry import lapse_worker_hits
from annotation.services.assignment.lock import lock_project
from annotation.services.enrollment.identities import store_erased_identity
from annotation.services.pay.charges import ZERO, SubmissionStatus, compute_charge, get_usage
from annotation.services.pay.debts import plan_payout_files
from annotation.services.pay.ledger import build_paid_subquery, get_worker_account, round_down_to_cents
from annotation.services.pay.payouts import create_payout
from annotation.services.pay.submissions import end_submission
from crowdgold_core.accounts.models import User


def compute_owed_after_erasure(worker: Worker) -> Decimal:
    """Return what erasing `worker` would write into payouts. An active submission's reward becomes a bonus."""
    if worker.simulated or not _is_payable(worker):
        return ZERO
    submissions = worker.submissions.select_related("entrance").annotate(paid=build_paid_subquery("submission"))
    if not submissions:
        return round_down_to_cents(get_worker_account(worker).owed)
    owed = ZERO
    for submission in submissions:
        status = SubmissionStatus.RETURNED if submission.status == SubmissionStatus.ACTIVE else submission.status
        bonus = compute_charge(get_usage(submission)._replace(status=status), submission.entrance).bonus
        owed += round_down_to_cents(bonus - (submission.paid or ZERO))
    return owed


def _is_payable(worker: Worker) -> bool:
    return bool(worker.user_id or worker.platform_id)


def prepare_pay_for_erasure(worker: Worker, actor: User | None = None) -> None:
    """Release the reservations of `worker`, and write what they are owed into pending payouts, which keep their id.

    Call it in the transaction that erases `worker`, while their account, name and platform id are still set.
    """
    project = worker.project
    with lock_project(project.pk) as queue:
        lapse_worker_hits(queue, worker.pk)
        for submission in worker.submissions.filter(status=SubmissionStatus.ACTIVE):
            end_submission(queue, submission, SubmissionStatus.RETURNED)
        if _is_payable(worker):
            for file in plan_payout_files(project, project.workers.filter(pk=worker.pk)):
                create_payout(project, file, actor)
        if _is_payable(worker) or not worker.left:  # an imported or pilot-only worker has just a name
            store_erased_identity(worker)
        worker.payments.exclude(payout__status=Payout.Status.PENDING).update(recipient="")
