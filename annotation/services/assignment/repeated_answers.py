"""Answers in a HIT to items that the worker has already judged: each is stored as a revision, or reported."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from annotation.models import Hit, Judgment
from annotation.services.assignment.judgments import SubmittedAnswer, record_judgments
from annotation.services.assignment.worker_context import WorkerContext
from annotation.services.document_mode.permissions import has_document_mode
from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.accepted_suggestions import remap_accepted_indexes
from crowdgold_core.schemes.answers import Answer, decode_answer
from crowdgold_core.schemes.validation import validate_answer


def merge_repeated_answers(
    context: WorkerContext,
    hit: Hit,
    raw_answers: Sequence[Any],
    accepted: Mapping[int, Sequence[int]],
    new_item_ids: Collection[int] = (),
) -> list[str]:
    """Merge the items of `hit` outside `new_item_ids`. Return a notice for each answer that differs.

    Call it before `hit` is marked as submitted. It makes no query when every item is new.
    """
    repeated_ids = [item_id for item_id, _ in hit.slots if item_id not in new_item_ids]
    if not repeated_ids:
        return []
    judgments = context.worker.judgments.filter(item__in=repeated_ids, superseded=False).select_related("item")
    latest_by_item = {judgment.item_id: judgment for judgment in judgments}
    notices = []
    for index, ((item_id, _), raw_answer) in enumerate(zip(hit.slots, raw_answers, strict=False)):
        latest_judgment = latest_by_item.get(item_id)
        if latest_judgment is None:
            continue
        try:
            answer = validate_answer(context.project.scheme, raw_answer, latest_judgment.item.text)
            accepted_indexes = remap_accepted_indexes(raw_answer, accepted.get(index, ()), answer)
        except UserError as error:
            notices.append(f"Item {index + 1} keeps your earlier answer, since the new one is not valid: {error}")
            continue
        if answer == decode_answer(latest_judgment.answer):
            continue
        if reason := _get_reason_to_keep(context, hit, latest_judgment, answer):
            notices.append(f"Item {index + 1} keeps your earlier answer: {reason}")
            continue
        _store_revision(
            context,
            hit,
            latest_judgment,
            SubmittedAnswer(item_id, answer, accepted=accepted_indexes, version=latest_judgment.version + 1),
        )
        notices.append(
            f"You had also submitted item {index + 1} under Documents. Its marks from the HIT are now version"
            f" {latest_judgment.version + 1}, and you can restore the earlier one there."
        )
    return notices


def _get_reason_to_keep(context: WorkerContext, hit: Hit, latest_judgment: Judgment, answer: Answer) -> str:
    if hit.state == Hit.State.SUBMITTED:
        return "this HIT had already been sent."
    if latest_judgment.hit_id is not None or not has_document_mode(context.project):
        return "you had already sent one for the same text."
    if latest_judgment.as_gold:
        return "you submitted it under Documents, where it was graded against a known answer."
    if not answer:
        return "you marked it under Documents and left it empty in the HIT. You can revise it under Documents."
    return ""


def _store_revision(context: WorkerContext, hit: Hit, latest_judgment: Judgment, revision: SubmittedAnswer) -> None:
    latest_judgment.superseded = True
    latest_judgment.save(update_fields=["superseded"])
    record_judgments(context, [revision], started_at=hit.leased_at, scheme_version=hit.scheme_version)
    # A submitted draft only mirrors the old version, and the editor would show it in place of the new one.
    context.worker.drafts.filter(item=latest_judgment.item_id, submitted=True).delete()


def check_item_indexes(hit: Hit, **fields: Collection[int]) -> None:
    """Raise `UserError` if a key of one of `fields` is not the index of an item of `hit`."""
    for name, indexes in fields.items():
        for index in indexes:
            if not 0 <= index < len(hit.slots):
                raise UserError(f"The keys of `{name}` must be from 0 to {len(hit.slots) - 1}, got {index}.")
