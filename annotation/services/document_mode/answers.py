"""Saves drafts and submits answers in document mode, with optimistic locking between browser tabs."""

import json
from datetime import timedelta
from typing import Any, NamedTuple

from annotation.models import Draft, Gold, Item, Judgment
from annotation.services.assignment.hit_submission import reconcile_unleased_answers
from annotation.services.assignment.judgments import SubmittedAnswer, record_judgments
from annotation.services.assignment.worker_context import WorkerContext
from annotation.services.document_mode.permissions import get_block_reason
from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.accepted_suggestions import remap_accepted_indexes
from crowdgold_core.schemes.answers import decode_answer
from crowdgold_core.schemes.validation import validate_answer
from crowdgold_core.scoring.trust import FULL_CREDIT


class DraftConflict(Exception):
    """Another tab has saved or submitted this item since the sender read it."""


class DraftEdit(NamedTuple):
    draft: Any
    tab: str
    # What the tab last saw:
    revision: int
    version: int


def save_draft(context: WorkerContext, item: Item, edit: DraftEdit) -> None:
    _store_draft(context, item, edit, _get_latest_judgment(context, item), submitted=False)


def submit_answer(
    context: WorkerContext, item: Item, edit: DraftEdit, raw_answer: object, accepted: list[int], elapsed: timedelta
) -> Gold | None:
    """Store `raw_answer` as a new version, unless it equals the latest one. Return the gold that it missed, if any."""
    if block_reason := get_block_reason(context.worker):
        raise UserError(block_reason)
    answer = validate_answer(context.project.scheme, raw_answer, item.text)
    latest_judgment = _get_latest_judgment(context, item)
    if latest_judgment and decode_answer(latest_judgment.answer) == answer:
        _store_draft(context, item, edit._replace(version=latest_judgment.version), latest_judgment, submitted=True)
        return None
    _store_draft(context, item, edit, latest_judgment, submitted=True)
    if latest_judgment:
        latest_judgment.superseded = True
        latest_judgment.save(update_fields=["superseded"])
    gold = None if latest_judgment else _get_active_gold(context, item)
    accepted_indexes, version = (
        remap_accepted_indexes(raw_answer, accepted, answer),
        latest_judgment.version + 1 if latest_judgment else 1,
    )
    submitted_answer = SubmittedAnswer(
        item.pk, answer, gold is not None, gold.right if gold else (), accepted_indexes, version
    )
    [credit] = record_judgments(
        context, [submitted_answer], started_at=context.now - elapsed, scheme_version=context.project.scheme_version
    )
    reconcile_unleased_answers(context, {item.pk})
    return gold if credit is not None and credit < FULL_CREDIT else None


def _get_latest_judgment(context: WorkerContext, item: Item) -> Judgment | None:
    return item.judgments.filter(worker=context.worker, superseded=False).first()


def _store_draft(
    context: WorkerContext, item: Item, edit: DraftEdit, latest_judgment: Judgment | None, *, submitted: bool
) -> None:
    draft = item.drafts.filter(worker=context.worker).first() or Draft(worker=context.worker, item=item)
    # The tab that saved last never conflicts with itself, even if it did not get the response.
    if (draft.revision != edit.revision and draft.tab != edit.tab) or edit.version != (
        latest_judgment.version if latest_judgment else 0
    ):
        raise DraftConflict
    if (
        latest_judgment
        and latest_judgment.as_gold
        and not (submitted and draft.submitted and draft.state == json.dumps(edit.draft))
    ):
        raise UserError("This item had a known answer and yours has been graded, so it cannot be revised.")
    draft.state, draft.tab, draft.submitted = json.dumps(edit.draft), edit.tab, submitted
    draft.revision += 1
    draft.save()


def _get_active_gold(context: WorkerContext, item: Item) -> Gold | None:
    return Gold.objects.filter(item=item, retired=False).first()
