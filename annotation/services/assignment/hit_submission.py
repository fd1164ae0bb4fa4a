"""Processes a submitted HIT. The same HIT may be submitted any number of times, and after its lease has expired."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from annotation.models import Feedback, Hit, Worker
from annotation.services.assignment import budget, item_queue, sybil_detection
from annotation.services.assignment.expiry import release_lease
from annotation.services.assignment.judgments import SubmittedAnswer, decode_correct_answers, record_judgments
from annotation.services.assignment.leases import Lease, get_or_lease_hit, lease_new_hit
from annotation.services.assignment.no_work_reasons import NoWorkReason
from annotation.services.assignment.repeated_answers import check_item_indexes, merge_repeated_answers
from annotation.services.assignment.slots import get_gold_item_ids
from annotation.services.assignment.worker_context import WorkerContext
from annotation.services.feedback import store_feedback
from crowdgold_core.db import sql
from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.accepted_suggestions import remap_accepted_indexes
from crowdgold_core.schemes.validation import validate_answer
from crowdgold_core.scoring.trust import FULL_CREDIT


class HitSubmission(msgspec.Struct):
    hit: str
    answers: list[Any]
    notes: dict[int, str] = {}
    accepted: dict[int, list[int]] = {}


class MissedGold(NamedTuple):
    judgment: int
    text: str
    # These three are JSON.
    ranges: str | None
    given: str
    right: str
    reason: str


class SubmitResult(NamedTuple):
    misses: list[MissedGold]
    next: Lease | NoWorkReason
    notices: Sequence[str] = ()  # about answers to items that the worker had already judged


def submit_hit(context: WorkerContext, submission: HitSubmission) -> SubmitResult:
    """Store, grade and pay the answers in `submission`. Return the missed gold and the worker's next HIT."""
    token = submission.hit if submission.hit.isascii() and submission.hit.isalnum() else ""
    hit = sql.fetch_instance(
        Hit, "SELECT * FROM annotation_hit WHERE worker_id = %s AND token = %s", [context.worker.pk, token]
    )
    if hit is None:
        raise UserError("That HIT is not one of yours.")
    if hit.state == Hit.State.SUBMITTED:
        notices = merge_repeated_answers(context, hit, submission.answers, submission.accepted)
        return SubmitResult(_load_misses(hit), get_or_lease_hit(context), notices)
    check_submit_allowed(context, hit)
    check_item_indexes(hit, notes=submission.notes, accepted=submission.accepted)
    answers = _validate_answers(context, hit, submission)
    new_item_ids = {submitted.item_id for submitted in answers}
    notices = merge_repeated_answers(context, hit, submission.answers, submission.accepted, new_item_ids)
    _store_notes(context, hit, submission.notes)
    if not answers:
        # Every item of an expired HIT came to the worker again, and they have been paid for it there.
        if hit.state == Hit.State.OPEN:
            release_lease(context.queue, context.worker.pk)
        return SubmitResult([], get_or_lease_hit(context), notices)
    _record_pay(context, hit)
    _supersede_pilot_votes(context, answers)
    credits = record_judgments(context, answers, started_at=hit.leased_at, scheme_version=hit.scheme_version, hit=hit)
    if hit.kind == Hit.Kind.WORK and context.worker.network:
        sybil_detection.update_new_gold_margin(context.project, context.worker, answers, credits)
    misses = _load_misses(hit) if any(credit is not None and credit < FULL_CREDIT for credit in credits) else []
    if hit.state == Hit.State.OPEN:
        return SubmitResult(misses, lease_new_hit(context))
    reconcile_unleased_answers(context, new_item_ids)
    return SubmitResult(misses, get_or_lease_hit(context), notices)


def check_submit_allowed(context: WorkerContext, hit: Hit) -> None:
    project, worker = context.project, context.worker
    remaining_seconds = project.min_seconds - (context.now - hit.leased_at).total_seconds()
    if project.min_seconds and remaining_seconds > 0:
        raise UserError(
            f"A HIT takes at least {project.min_seconds} s. Read it again and send it in"
            f" {math.ceil(remaining_seconds)} s."
        )
    if project.max_hits is not None and worker.hits >= project.max_hits:
        raise UserError(f"You have already done the {project.max_hits} HITs that one annotator may do.")
    is_affordable = budget.can_afford_hit(context, hit)
    if not is_affordable or (hit.state == Hit.State.LAPSED and worker.state != Worker.State.ACTIVE):
        raise UserError("This HIT expired too long ago, and the study can no longer take it.")


def _validate_answers(context: WorkerContext, hit: Hit, submission: HitSubmission) -> list[SubmittedAnswer]:
    """The valid answers to those of the HIT's items that the worker has not judged, or as gold only in a pilot."""
    if len(submission.answers) != len(hit.slots):
        raise UserError(f"This HIT has {len(hit.slots)} items, but {len(submission.answers)} answers came.")
    item_ids = [item_id for item_id, _ in hit.slots]
    rows = sql.fetch_rows(
        "SELECT i.id, i.text, CASE WHEN NOT g.retired THEN g.answers END,"
        " (SELECT COALESCE(MAX(j.version), 0) FROM annotation_judgment j WHERE j.item_id = i.id AND j.worker_id = %s)"
        " FROM annotation_item i"
        f" LEFT JOIN annotation_gold g ON g.item_id = i.id WHERE i.id IN ({sql.build_placeholders(item_ids)})"
        " AND NOT EXISTS (SELECT 1 FROM annotation_judgment j WHERE j.item_id = i.id AND j.worker_id = %s"
        "  AND j.pilot_round IS NULL)",
        [context.worker.pk, *item_ids, context.worker.pk],
    )
    unjudged_items = {
        item_id: (text, correct_answers, pilot_version) for item_id, text, correct_answers, pilot_version in rows
    }
    answers = []
    for index, ((item_id, as_gold), raw_answer) in enumerate(zip(hit.slots, submission.answers, strict=True)):
        if item_id not in unjudged_items:
            continue
        text, correct_answers, pilot_version = unjudged_items[item_id]
        if pilot_version and not as_gold:
            continue
        try:
            answer = validate_answer(context.project.scheme, raw_answer, text)
            accepted = remap_accepted_indexes(raw_answer, submission.accepted.get(index, ()), answer)
        except UserError as error:
            raise UserError(f"Item {index + 1}: {error}") from None
        correct_answers = decode_correct_answers(correct_answers) if as_gold and correct_answers else ()
        answers.append(SubmittedAnswer(item_id, answer, as_gold, correct_answers, accepted, pilot_version + 1))
    return answers


def _supersede_pilot_votes(context: WorkerContext, answers: Sequence[SubmittedAnswer]) -> None:
    """An answer to gold replaces the worker's pilot vote on that item, so that one person has one judgment."""
    if item_ids := [given.item_id for given in answers if given.version > 1]:
        context.worker.judgments.filter(item__in=item_ids).update(superseded=True)


def _record_pay(context: WorkerContext, hit: Hit) -> None:
    budget.charge_hit(context, hit)
    context.worker.hits += 1
    context.worker.earned += hit.pay
    context.worker.checks_used += hit.kind == Hit.Kind.CHECK


def _store_notes(context: WorkerContext, hit: Hit, notes: Mapping[int, str]) -> None:
    for index, (item_id, _) in enumerate(hit.slots):
        if note := notes.get(index, "").strip():
            store_feedback(context.worker, item_id, Feedback.Kind.NOTE, note)


def reconcile_unleased_answers(context: WorkerContext, judged_item_ids: set[int]) -> None:
    """Update the queue after `judged_item_ids` were answered without an open lease.

    The worker's open HIT is released if it has one of those items.
    """
    open_hit = Hit.objects.filter(worker=context.worker, state=Hit.State.OPEN).first()
    if open_hit and any(item_id in judged_item_ids for item_id, _ in open_hit.slots):
        release_lease(context.queue, context.worker.pk)
    item_queue.update_item_queue_state(context.queue, judged_item_ids)


def _load_misses(hit: Hit) -> list[MissedGold]:
    item_ids = get_gold_item_ids(hit.slots)
    if not item_ids:
        return []
    rows = sql.fetch_rows(
        "SELECT j.id, g.text, g.ranges, j.answer, g.answers, g.reason FROM annotation_gold g"
        " JOIN annotation_judgment j ON j.item_id = g.item_id AND j.worker_id = %s"
        f" WHERE g.item_id IN ({sql.build_placeholders(item_ids)}) AND j.hit_id = %s AND j.credit < %s ORDER BY j.id",
        [hit.worker_id, *item_ids, hit.pk, FULL_CREDIT],
    )
    return list(map(MissedGold._make, rows))
