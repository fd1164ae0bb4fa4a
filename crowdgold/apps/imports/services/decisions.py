"""Stores the adjudications and gold of an import. It may replace those of an earlier import, but never a lead's."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import msgspec

from annotation.models import Gold, Item, Project
from annotation.services.assignment.lock import lock_project
from annotation.services.gold.creation import NewGold, add_gold
from annotation.services.recomputations import schedule_item_recomputation
from crowdgold_core.accounts.models import User
from crowdgold_core.schemes.answers import Answer, decode_answer
from crowdgold_core.scoring.gold_contradiction import is_accepted
from quality.models.results import ImportedGold, Ruling
from quality.selectors.outcomes import iterate_id_batches
from quality.services.adjudication.alignment import get_governing_gold
from quality.services.gold.changes import change_gold
from quality.services.gold.versions import GoldVersion

RELATED_DECISIONS = ("ruling", "withdrawn_ruling", "gold__imported", "source__gold")


class DecisionCounts(NamedTuple):
    stored: int  # added or replaced
    kept: int  # a lead's decisions from which the files differ


def store_adjudications(project: Project, answers: Mapping[int, Answer], actor: User | None) -> DecisionCounts:
    """Store the adjudications `answers`, by item id. Needs the project's lock; the caller queues the recomputations."""
    stored_count = kept_count = 0
    for item in _load_items(answers):
        answer, adjudication, gold = answers[item.pk], getattr(item, "ruling", None), get_governing_gold(item)
        if adjudication and decode_answer(adjudication.answer) == answer:
            continue
        is_decided_by_lead = not adjudication.is_imported if adjudication else hasattr(item, "withdrawn_ruling")
        if is_decided_by_lead or (gold and not is_accepted(project.scheme, answer, gold.right)):
            kept_count += not (
                adjudication and is_accepted(project.scheme, answer, [decode_answer(adjudication.answer)])
            )
            continue
        fields = {"project": project, "answer": msgspec.to_builtins(answer), "author": actor, "is_imported": True}
        Ruling.objects.update_or_create(fields, item_id=item.pk)
        stored_count += 1
    return DecisionCounts(stored_count, kept_count)


def store_gold(project: Project, imported: Mapping[int, NewGold], actor: User | None) -> DecisionCounts:
    """Add the gold `imported`, by item id, and correct the gold that an earlier import added."""
    additions: dict[int, NewGold] = {}
    stored_count = kept_count = 0
    for batch in iterate_id_batches(list(imported)):
        with lock_project(project.pk):
            for item in _load_items(batch):
                new_gold, gold = imported[item.pk], getattr(item, "gold", None)
                if gold and not gold.retired and gold.right == list(new_gold.right):
                    continue
                if (gold and not _is_unchanged_since_import(gold)) or not _clear_imported_adjudication(
                    project, item, new_gold
                ):
                    kept_count += 1
                elif gold:
                    change_gold(
                        project, gold, GoldVersion(tuple(new_gold.right), new_gold.reason, retired=False), actor
                    )
                    ImportedGold.objects.filter(pk=item.pk).update(answers=gold.answers)
                    stored_count += 1
                else:
                    additions[item.pk] = new_gold
    if additions:
        stored_count += add_gold(project, list(additions.values()), actor).added
        _record_imported_gold(project, list(additions))
    return DecisionCounts(stored_count, kept_count)


def _load_items(item_ids: Iterable[int]) -> list[Item]:
    return list(Item.objects.filter(pk__in=list(item_ids)).select_related(*RELATED_DECISIONS).order_by("pk"))


def _is_unchanged_since_import(gold: Gold) -> bool:
    imported = getattr(gold, "imported", None)
    return imported is not None and imported.answers == gold.answers and not gold.retired and not gold.vouched


def _clear_imported_adjudication(project: Project, item: Item, new_gold: NewGold) -> bool:
    """Delete an imported adjudication of `item` that `new_gold` contradicts. Return False if a lead's does."""
    adjudication = getattr(item, "ruling", None)
    if adjudication is None or is_accepted(project.scheme, decode_answer(adjudication.answer), new_gold.right):
        return True
    if adjudication.is_imported:
        adjudication.delete()
        schedule_item_recomputation(project.pk, [item.pk])
    return bool(adjudication.is_imported)


def _record_imported_gold(project: Project, item_ids: list[int]) -> None:
    for batch in iterate_id_batches(item_ids):
        with lock_project(project.pk):
            rows = project.gold.filter(pk__in=batch).values_list("pk", "answers")
            records = [ImportedGold(gold_id=gold_id, project=project, answers=answers) for gold_id, answers in rows]
            ImportedGold.objects.bulk_create(records, ignore_conflicts=True)
