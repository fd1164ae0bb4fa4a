"""Queries the gold items that a worker has missed, which they can review and dispute at any time."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet

from annotation.models import Feedback, Judgment, Worker
from crowdgold_core.scoring.trust import FULL_CREDIT


def get_missed_judgments(worker: Worker) -> QuerySet[Judgment]:
    return worker.judgments.filter(credit__lt=FULL_CREDIT, superseded=False).select_related("item__gold")


def serialize_misses(worker: Worker, judgments: Sequence[Judgment]) -> list[dict[str, Any]]:
    """Return each of `judgments` with the current state of its gold item, and the worker's dispute of it, if any."""
    disputes = worker.feedback.filter(kind=Feedback.Kind.CONTEST, item__in=[miss.item_id for miss in judgments])
    dispute_by_item = {
        dispute.item_id: {name: getattr(dispute, name) for name in ("text", "open", "verdict", "reply")}
        for dispute in disputes
    }
    return [
        {
            "judgment": judgment.pk,
            "text": judgment.item.gold.text,
            "ranges": judgment.item.gold.ranges,
            "given": judgment.answer,
            "right": judgment.item.gold.answers,
            "reason": judgment.item.gold.reason,
            "contest": dispute_by_item.get(judgment.item_id),
        }
        for judgment in judgments
    ]
