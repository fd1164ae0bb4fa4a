"""Responds to workers' disputes and notes. A dispute is upheld by changing the gold for all workers."""

from typing import Any

from django.db.models import OuterRef, QuerySet, Subquery

from annotation.models import Feedback, Gold, Judgment, Project
from annotation.services import feedback
from annotation.services.assignment.lock import lock_project
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import audit
from crowdgold_core.exceptions import UserError
from crowdgold_core.scoring.trust import FULL_CREDIT
from quality.services.gold.versions import GoldVersion, build_revised_version

ACCEPTED_REPLY = "The lead agrees: your answer now counts as right."
RETIRED_REPLY = "The lead has withdrawn this known answer, so it no longer counts against you."
DISMISSED_REPLY = "The lead has looked again, and the known answer stands."
FEEDBACK_FILTERS: dict[str, dict[str, Any]] = {
    "open": {"open": True},
    "contests": {"open": True, "kind": Feedback.Kind.CONTEST},
    "notes": {"open": True, "kind": Feedback.Kind.NOTE},
    "answered": {"open": False},
}


def count_open_disputes(project: Project) -> int:
    return project.feedback.filter(**FEEDBACK_FILTERS["contests"]).count()


def filter_feedback(project: Project, filter_name: str) -> QuerySet[Feedback]:
    if filter_name not in FEEDBACK_FILTERS:
        raise UserError(f"There is no list {filter_name[:40]!r}. There are: {', '.join(FEEDBACK_FILTERS)}.")
    return annotate_worker_answers(project.feedback.filter(**FEEDBACK_FILTERS[filter_name]))


def annotate_worker_answers(rows: QuerySet[Feedback]) -> QuerySet[Feedback]:
    """Annotate `rows` with `given` and `credit`: the answer and credit of the worker's judgment of the item."""
    worker_judgments = Judgment.objects.filter(item=OuterRef("item"), worker=OuterRef("worker"), superseded=False)
    rows = rows.select_related("worker", "item__gold")
    return rows.annotate(
        given=Subquery(worker_judgments.values("answer")), credit=Subquery(worker_judgments.values("credit"))
    )


def get_upholding_version(dispute: Feedback, *, replaces_answers: bool) -> tuple[Gold, GoldVersion]:
    """Return the gold of `dispute`, and a version of it that accepts the worker's answer.

    The answer is added to the correct answers, or replaces them if `replaces_answers`.
    """
    judgment = dispute.item.judgments.filter(worker=dispute.worker_id, superseded=False, as_gold=True).first()
    if dispute.kind != Feedback.Kind.CONTEST or judgment is None:
        raise UserError("Only a contest can be upheld.")
    gold = dispute.item.gold
    if replaces_answers:
        # The old reason explains the old answer, so it is cleared.
        return gold, build_revised_version(gold, [judgment.answer], reason="")
    return gold, build_revised_version(gold, [*gold.answers, judgment.answer])


def close_feedback(entry: Feedback, reply: str, actor: User | None) -> None:
    """Dismiss `entry` if it is a dispute, or mark it as read if it is a note."""
    with lock_project(entry.project_id):
        entry.refresh_from_db()
        if not entry.open:
            raise UserError("This has been answered already.")
        if entry.kind == Feedback.Kind.CONTEST:
            feedback.resolve_feedback(entry, Feedback.Verdict.DISMISSED, reply.strip() or DISMISSED_REPLY)
        else:
            feedback.resolve_feedback(entry, Feedback.Verdict.READ, reply)
        audit.record_event(
            actor, f"{entry.kind}.{entry.verdict}", entry.project_id, item=entry.item_id, worker=entry.worker_id
        )


def resolve_disputes(gold: Gold, reply: str) -> None:
    """After a regrade, uphold the disputes of workers who no longer miss `gold`, and reopen those of workers who do."""
    disputes = gold.item.feedback.filter(kind=Feedback.Kind.CONTEST)
    missing_worker_ids = gold.item.judgments.filter(superseded=False, credit__lt=FULL_CREDIT).values("worker")
    disputes.filter(verdict=Feedback.Verdict.UPHELD, worker__in=missing_worker_ids).update(
        open=True, verdict="", reply=""
    )
    for dispute in disputes.exclude(verdict=Feedback.Verdict.UPHELD).exclude(worker__in=missing_worker_ids):
        feedback.resolve_feedback(
            dispute, Feedback.Verdict.UPHELD, reply.strip() or (RETIRED_REPLY if gold.retired else ACCEPTED_REPLY)
        )
