"""Stores and grades a worker's answers. Requires the project's lock."""

import json
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

import msgspec

from annotation.models import Hit
from annotation.services.assignment.item_queue import requeue_items
from annotation.services.assignment.worker_context import WorkerContext
from annotation.services.gold.grading import grade_answers
from annotation.services.recomputations import schedule_item_recomputation
from annotation.services.trust_status import apply_trust_status
from crowdgold_core.db import sql
from crowdgold_core.schemes.answers import Answer, encode_answer, format_label
from crowdgold_core.scoring import screening

# Orders the judgments `j` of an item. A revision keeps the position of its first version, so it is counted if that was.
ARRIVAL_ORDER_SQL = (
    "CASE WHEN j.version = 1 OR j.hit_id IS NOT NULL THEN j.id ELSE"
    " (SELECT MIN(v.id) FROM annotation_judgment v WHERE v.item_id = j.item_id AND v.worker_id = j.worker_id) END"
)


class SubmittedAnswer(NamedTuple):
    item_id: int
    answer: Answer  # validated
    as_gold: bool = False
    right: Sequence[Answer] = ()  # none for a real item, and for a gold that has been retired since the lease
    accepted: Sequence[int] = ()
    version: int = 1


@lru_cache(maxsize=256)
def decode_correct_answers(answers_json: str) -> tuple[Answer, ...]:
    return msgspec.json.decode(answers_json, type=tuple[Answer, ...])


def record_judgments(
    context: WorkerContext,
    answers: Sequence[SubmittedAnswer],
    *,
    started_at: datetime,
    scheme_version: int,
    hit: Hit | None = None,
) -> list[int | None]:
    """Store `answers` and return the credit of each.

    The worker's trust status is updated immediately, and their items by a task.
    """
    project, worker, scheme = context.project, context.worker, context.project.scheme
    credits = grade_answers(project, answers, scheme_version)
    hit_id, hit_kind = (hit.pk, hit.kind) if hit else (None, Hit.Kind.WORK.value)
    common_values = (
        project.pk,
        worker.pk,
        hit_id,
        scheme_version,
        sql.adapt_datetime(started_at),
        sql.adapt_datetime(context.now),
    )
    sql.execute_many(
        "INSERT INTO annotation_judgment (project_id, worker_id, hit_id, scheme_version, started_at, submitted_at,"
        " item_id, answer, label, as_gold, credit, accepted, version, hit_kind, superseded)"
        " VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, FALSE)",
        [
            (
                *common_values,
                submitted.item_id,
                encode_answer(submitted.answer),
                format_label(scheme, submitted.answer),
                submitted.as_gold,
                credit,
                json.dumps(submitted.accepted) if submitted.accepted else None,
                submitted.version,
                hit_kind if hit or submitted.version == 1 else None,
            )
            for submitted, credit in zip(answers, credits, strict=True)
        ],
    )
    schedule_item_recomputation(
        project.pk, [submitted.item_id for submitted in answers], urgent=project.policy == project.Policy.ADAPTIVE
    )
    gold_credits = [credit for credit in credits if credit is not None]
    worker.gold_seen += len(gold_credits)
    worker.gold_credit += sum(gold_credits)
    worker.judgment_count += sum(submitted.version == 1 for submitted in answers)
    context.queue.bought += sum(submitted.version == 1 and not submitted.as_gold for submitted in answers)
    if hit and hit.state == Hit.State.OPEN:
        requeue_items(context.queue, [submitted.item_id for submitted in answers if not submitted.as_gold])
    # An ordinary HIT without a miss cannot raise a suspicion, so most submits skip the screening query.
    is_routine = hit is not None and hit.kind == Hit.Kind.WORK and not any(map(screening.is_miss, credits))
    apply_trust_status(project, worker, is_cleared=is_routine and not (worker.needs_follow_up or worker.tainted))
    return credits
