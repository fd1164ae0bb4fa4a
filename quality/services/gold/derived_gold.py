"""Updates, retires or restores derived gold when its origin changes, and regrades gold when the scheme changes.

Only the gold's own project is locked. The origin is read without its lock, since any later change to it queues another
recomputation of the gold.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec
from django.db.models import Max, Q, QuerySet

from annotation.models import Gold, Project, Queue
from annotation.services.assignment.lock import lock_project
from annotation.services.recomputations import schedule_item_recomputation
from crowdgold_core.batching import split_into_batches
from crowdgold_core.schemes.answers import decode_answer
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.scoring.grading import compute_credit
from crowdgold_core.scoring.trust import FULL_CREDIT
from quality.models import Doubt
from quality.selectors.outcomes import OutcomeCalculator
from quality.services.gold.changes import (
    confirm_contradicted_gold,
    store_gold_change,
    store_regrades,
    summarize_version,
)
from quality.services.gold.regrades import compute_gold_regrades
from quality.services.gold.sources import SourceAnswer, get_deciding_item_id, get_source_answers
from quality.services.gold.versions import GoldVersion, are_equivalent, decode_gold_version, get_gold_version

__all__ = ["SourceAnswer", "follow_sources", "get_golds", "plan_update", "update_derived_gold"]

MAX_CHANGES_PER_LOCK = 20  # each regrades every worker who answered the gold
# Gold made from votes grades the workers whose taint decides other such gold, which can form a cycle.
MAX_VOTE_CHANGES = 6
CORRECTED_REPLY = "This known answer has been corrected or withdrawn, so yours no longer counts against you."


class DerivedGoldUpdate(NamedTuple):
    version: GoldVersion  # that the gold should have
    is_conflict: bool = False  # a lead's answer is kept, and the origin gives another


def get_golds(project: Project, item_ids: Iterable[int]) -> QuerySet[Gold]:
    """Return the gold among `item_ids`, with the relations that `plan_update` reads."""
    return Gold.objects.filter(pk__in=list(item_ids), project=project).select_related("item__ruling").order_by("pk")


def update_derived_gold(project: Project, queue: Queue, item_ids: Sequence[int]) -> None:
    """Update the gold among `item_ids`, and queue again what does not fit in one batch. Needs the project's lock."""
    golds = list(get_golds(project, item_ids).filter(Q(origin__isnull=False) | ~Q(pending="")))
    if golds:
        schedule_item_recomputation(
            project.pk, _update_batch(project, queue, golds, get_source_answers(project, golds))
        )


def follow_sources(project: Project, answers: Mapping[int, SourceAnswer]) -> None:
    """Update each gold in `answers`, by item id, from an origin that the caller has read. Takes the lock per batch."""
    gold_ids = sorted(answers)
    for id_batch in split_into_batches(gold_ids, 10 * MAX_CHANGES_PER_LOCK):
        remaining = id_batch
        while remaining:
            with lock_project(project.pk) as queue:
                project.refresh_from_db()
                remaining = _update_batch(project, queue, list(get_golds(project, remaining)), answers)


def plan_update(scheme: Scheme, gold: Gold, source: SourceAnswer) -> DerivedGoldUpdate:
    """Return what `gold` becomes now that its origin gives `source`. Writes nothing."""
    current = get_gold_version(gold)
    if gold.retired and not gold.retired_by_origin:
        return DerivedGoldUpdate(current)
    previous = _get_previous_source(gold)
    is_edited = not gold.retired_by_origin and not are_equivalent(scheme, current.right, previous.right)
    if is_edited or hasattr(gold.item, "ruling"):
        is_accepted = any(compute_credit(scheme, answer, current.right) == FULL_CREDIT for answer in source.right)
        return DerivedGoldUpdate(current, is_conflict=bool(source.right) and not is_accepted and not gold.retired)
    is_same_answer = are_equivalent(scheme, current.right, source.right)
    if is_same_answer and not gold.retired:
        reason = source.reason if current.reason == previous.reason else current.reason
        return DerivedGoldUpdate(GoldVersion(current.right, reason, retired=False))
    if not source.right or _is_unstable(gold):
        return DerivedGoldUpdate(GoldVersion(current.right, current.reason, retired=True))
    keeps_reason = is_same_answer and current.reason != previous.reason
    return DerivedGoldUpdate(
        GoldVersion(source.right, current.reason if keeps_reason else source.reason, retired=False)
    )


def _get_previous_source(gold: Gold) -> SourceAnswer:
    if gold.origin_answers is not None:
        return SourceAnswer(tuple(map(decode_answer, gold.origin_answers)), gold.origin_reason)
    first_change = gold.changes.order_by("pk").first()
    original = decode_gold_version(first_change.before) if first_change else get_gold_version(gold)
    return SourceAnswer(original.right, original.reason)


def _is_unstable(gold: Gold) -> bool:
    return gold.origin_id == gold.pk and gold.changes.exclude(cause="").count() >= MAX_VOTE_CHANGES


def _update_batch(
    project: Project, queue: Queue, golds: Sequence[Gold], answers: Mapping[int, SourceAnswer]
) -> list[int]:
    """Update `golds`, and return the ids of those that `MAX_CHANGES_PER_LOCK` left unprocessed."""
    change_count = 0
    for index, gold in enumerate(golds):
        if change_count >= MAX_CHANGES_PER_LOCK:
            return [gold.pk for gold in golds[index:]]
        if gold.pk in answers:
            change_count += _apply_source(project, queue, gold, answers[gold.pk])
        if gold.pending:
            _apply_pending(project, queue, gold)
            change_count += 1
    return []


def _apply_source(project: Project, queue: Queue, gold: Gold, source: SourceAnswer) -> bool:
    """Return whether the answers of `gold` changed, or it was retired or restored."""
    current, previous = get_gold_version(gold), _get_previous_source(gold)
    update = plan_update(project.scheme, gold, source)
    is_upgrade = gold.origin_answers is None
    # Gold that a lead retired keeps its previous source, so that it is not taken for edited once restored.
    recorded = previous if gold.retired and not gold.retired_by_origin else source
    if not recorded.right:
        recorded = SourceAnswer((), previous.reason)
    if update.version == current and recorded == previous and not is_upgrade:
        return False
    gold.origin_answers, gold.origin_reason = msgspec.to_builtins(recorded.right), recorded.reason
    if update.is_conflict and (is_upgrade or source.right != previous.right):
        _flag_conflict(project, gold, source)
    if update.version.grades_by == current.grades_by:
        gold.reason = update.version.reason
        gold.save(update_fields=["reason", "origin_answers", "origin_reason"])
        return False
    gold.retired_by_origin = update.version.retired
    cause = _describe_cause(gold, source, update.version)
    if is_upgrade:
        cause += " Found at an upgrade, so earlier answers keep their grades."
        gold.frozen_until = _get_last_judgment_id(gold)
    else:
        gold.frozen_until, gold.pending = 0, ""
    regraded = [] if is_upgrade else compute_gold_regrades(project, gold, update.version)
    store_gold_change(project, queue, gold, update.version, regraded, reply=CORRECTED_REPLY, cause=cause)
    if not gold.retired and _is_sentence_decided_by_lead(gold):
        confirm_contradicted_gold(project, gold)
    return True


def _is_sentence_decided_by_lead(gold: Gold) -> bool:
    """Return whether the sentence of clause gold `gold` has its label from an adjudication or from its own gold."""
    sentence = gold.item.source
    if sentence is None or sentence.pk != gold.origin_id:
        return False
    judge = OutcomeCalculator(sentence.project)
    deciding_id = get_deciding_item_id(judge.compute_outcomes([sentence.pk])[0])
    return judge.compute_outcomes([deciding_id])[0].outcome.how in ("adjudicated", "gold")


def _describe_cause(gold: Gold, source: SourceAnswer, version: GoldVersion) -> str:
    if not version.retired:
        return f"Its source gives this answer now. {source.reason}"
    if source.right:
        return "The trusted votes that it was made from have changed too often."
    if gold.origin_id == gold.pk:
        return "The trusted votes that it was made from are too few, or no longer unanimous."
    return "Its source no longer has an agreed label."


def _flag_conflict(project: Project, gold: Gold, source: SourceAnswer) -> None:
    answer = summarize_version(project, GoldVersion(source.right, "", retired=False))
    reason = f"A lead set the answer of this gold, and its source now gives another: {answer}."
    Doubt.objects.update_or_create({"project": project, "reason": reason}, item_id=gold.pk)


def _apply_pending(project: Project, queue: Queue, gold: Gold) -> None:
    regraded = compute_gold_regrades(project, gold, get_gold_version(gold))
    keeps_credits = bool(regraded) and gold.pending == Gold.Pending.UPGRADE
    if regraded and not keeps_credits:
        store_regrades(queue, gold, regraded, CORRECTED_REPLY)
    gold.frozen_until = _get_last_judgment_id(gold) if keeps_credits else 0
    gold.pending = ""
    gold.save(update_fields=["frozen_until", "pending"])


def _get_last_judgment_id(gold: Gold) -> int:
    return int(gold.item.judgments.aggregate(last=Max("pk", default=0))["last"])
