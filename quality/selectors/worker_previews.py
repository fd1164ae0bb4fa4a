"""Previews the effects of rejecting or erasing a worker. Reads a snapshot and writes nothing."""

from copy import copy
from decimal import Decimal
from typing import NamedTuple

from django.db.models import Q

from annotation.models import Payment, Payout, Project, Worker
from annotation.services.enrollment.worker_sessions import get_link_group_ids
from annotation.services.pay.erasure import compute_owed_after_erasure
from crowdgold_core.db.transactions import read_snapshot
from crowdgold_core.jobs.models import Job
from quality.scrub_rules.job_results import has_worker_names
from quality.selectors.outcomes import OutcomeCalculator
from quality.services.gold.effects import ProjectEffect, preview_worker_state
from quality.services.gold.preview_outcomes import PreviewOutcomeCalculator, ProposedChange

MAX_COMPARED_ITEMS = 20_000  # about a second


class RejectionPreview(NamedTuple):
    vote_count: int  # their votes that are valid now
    reopened_count: int  # items that have all their judgments and will need another
    lost_label_count: int
    changed_label_count: int  # including items that gain a label
    is_truncated: bool  # the counts cover only MAX_COMPARED_ITEMS items
    effects: list[ProjectEffect]


class ErasurePreview(NamedTuple):
    linked_projects: list[Project]  # of the same pilot, from which they are erased too
    other_project_count: int  # that keep their identity
    keeps_account: bool
    feedback_count: int
    export_count: int
    owed_by_project: dict[Project, Decimal]  # only amounts above 0
    has_pending_payment: bool


def preview_rejection(project: Project, worker: Worker) -> RejectionPreview:
    rejected_worker = copy(worker)
    rejected_worker.state, rejected_worker.tainted = Worker.State.REJECTED, True
    vote_count = reopened_count = lost_label_count = changed_label_count = 0
    with read_snapshot():
        judgments = worker.judgments.filter(superseded=False, item__document__isnull=False).order_by("pk")
        judged_ids = list(judgments.values_list("item", flat=True)[: MAX_COMPARED_ITEMS + 1])
        item_ids = sorted(judged_ids[:MAX_COMPARED_ITEMS])
        current_items = OutcomeCalculator(project).iterate_outcomes(item_ids)
        future_items = PreviewOutcomeCalculator(project, ProposedChange(workers=[rejected_worker])).iterate_outcomes(
            item_ids
        )
        for current, future in zip(current_items, future_items, strict=True):
            before, after = current.outcome, future.outcome
            vote_count += len(before.valid) - len(after.valid)
            if not current.is_gold and len(after.valid) < current.target <= len(before.valid):
                reopened_count += 1
            if before.answer is not None and after.answer is None:
                lost_label_count += 1
            elif before.answer != after.answer:
                changed_label_count += 1
        effects = preview_worker_state(worker, Worker.State.REJECTED)
    is_truncated = len(judged_ids) > MAX_COMPARED_ITEMS
    return RejectionPreview(vote_count, reopened_count, lost_label_count, changed_label_count, is_truncated, effects)


def preview_erasure(worker: Worker) -> ErasurePreview:
    with read_snapshot():
        is_same_person = Q(pk=worker.pk)
        if person_id := worker.pilot_user_id or worker.user_id:
            is_same_person |= Q(user=person_id) | Q(pilot_user_id=person_id)
        group_ids = get_link_group_ids(worker.project_id)
        erased_workers = list(Worker.objects.filter(is_same_person, project__in=group_ids).select_related("project"))
        erased_project_ids = [erased_worker.project_id for erased_worker in erased_workers]
        other_project_count = worker.user.workers.exclude(project__in=erased_project_ids).count() if worker.user else 0
        exports = Job.objects.filter(project_id__in=erased_project_ids, name="quality.export", result__has_key="file")
        owed_by_project = {erased.project: compute_owed_after_erasure(erased) for erased in erased_workers}
        payments = Payment.objects.filter(worker__in=erased_workers)
        return ErasurePreview(
            linked_projects=[erased.project for erased in erased_workers if erased != worker],
            other_project_count=other_project_count,
            keeps_account=bool(other_project_count or (worker.user and worker.user.has_usable_password())),
            feedback_count=worker.feedback.exclude(text="").count(),
            export_count=sum(has_worker_names(job.name, job.arguments) for job in exports),
            owed_by_project={project: owed for project, owed in owed_by_project.items() if owed},
            has_pending_payment=payments.filter(payout__status=Payout.Status.PENDING).exists(),
        )
