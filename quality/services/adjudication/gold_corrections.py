"""Applies an adjudication to its item's gold, so that no worker is graded against an answer that a lead overruled."""

from typing import NamedTuple

from annotation.models import Gold, Project
from crowdgold_core.accounts.models import User
from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.answers import Answer, decode_answer
from crowdgold_core.scoring.gold_contradiction import is_accepted
from quality.models import Ruling
from quality.services.adjudication.alignment import get_governing_gold
from quality.services.adjudication.cases import AdjudicationCase
from quality.services.gold.changes import change_gold
from quality.services.gold.sentence_corrections import withdraw_sentence_ruling
from quality.services.gold.sources import LEAD_REASON
from quality.services.gold.versions import GoldVersion, build_revised_version, decode_gold_version, get_gold_version


class GoldReversal(NamedTuple):
    gold: Gold
    version: GoldVersion


def apply_adjudication_to_gold(project: Project, case: AdjudicationCase, answer: Answer, actor: User | None) -> None:
    """Confirm or correct `case.gold` by the stored adjudication `answer`. Needs the project's lock.

    `case` is the item's state before the adjudication.
    """
    gold = case.gold
    if gold is None:
        return
    if is_accepted(project.scheme, answer, gold.right):
        if case.is_gold_contradicted:
            project.gold.filter(pk=gold.pk).update(vouched=True)
        return
    # After successive adjudications, a withdrawal restores the gold as it was before the first of them.
    first_change = case.ruling.gold_change if case.ruling and _is_set_by_adjudication(gold, case.ruling) else None
    # The old reason explains the old answer, so it is cleared.
    change = change_gold(project, gold, GoldVersion((answer,), reason="", retired=False), actor)
    project.rulings.filter(pk=case.item.pk).update(gold_change=first_change or change)


def revert_adjudication_on_gold(project: Project, adjudication: Ruling, actor: User | None) -> None:
    """Undo the effect of the withdrawn `adjudication` on its gold, unless the gold has changed since.

    Needs the lock.
    """
    project.gold.filter(pk=adjudication.pk).update(vouched=False)
    if reversal := plan_gold_reversal(adjudication):
        change_gold(project, reversal.gold, reversal.version, actor)
        if reversal.version.reason != LEAD_REASON:
            withdraw_sentence_ruling(project, reversal.gold, actor)


def plan_gold_reversal(adjudication: Ruling) -> GoldReversal | None:
    """Return the change of gold that withdrawing `adjudication` causes, if any."""
    gold = get_governing_gold(adjudication.item)
    if gold is None or adjudication.gold_change is None or not _is_set_by_adjudication(gold, adjudication):
        return None
    original = decode_gold_version(adjudication.gold_change.before)
    try:
        version = build_revised_version(gold, adjudication.gold_change.before["right"], original.reason)
    except UserError:  # the scheme no longer has the original label
        return None
    return None if version == get_gold_version(gold) else GoldReversal(gold, version)


def _is_set_by_adjudication(gold: Gold, adjudication: Ruling) -> bool:
    change = adjudication.gold_change
    return change is not None and change.gold_id == gold.pk and gold.right == [decode_answer(adjudication.answer)]
