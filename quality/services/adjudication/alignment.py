"""Keeps adjudications in agreement with gold. A lead's gold replaces an earlier, different adjudication."""

from collections.abc import Collection, Sequence

import msgspec
from django.db.models import Q

from annotation.models import Gold, Item, Project
from annotation.services.assignment.lock import lock_project
from annotation.services.recomputations import schedule_item_recomputation
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import audit
from crowdgold_core.schemes.answers import Answer, decode_answer, format_label
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.scoring.gold_contradiction import is_accepted
from crowdgold_core.ui.formatting import format_count
from quality.models import Ruling
from quality.selectors.outcomes import iterate_id_batches


def get_aligned_adjudication(
    scheme: Scheme, adjudication: Answer | None, correct_answers: Sequence[Answer]
) -> Answer | None:
    """Return `adjudication`, or the first of `correct_answers` if they do not accept it."""
    if adjudication is None or not correct_answers or is_accepted(scheme, adjudication, correct_answers):
        return adjudication
    return correct_answers[0]


def get_governing_gold(item: Item) -> Gold | None:
    """Return the gold in use that `item` is, or else the gold of the same project that it duplicates."""
    for candidate in (item, item.source):
        gold = getattr(candidate, "gold", None)
        if gold and not gold.retired and gold.project_id == item.project_id:
            return gold
    return None


def align_adjudications(project: Project, actor: User | None, item_ids: Collection[int] | None = None) -> int:
    """Rewrite each adjudication that its item's gold does not accept, and return how many were rewritten.

    `item_ids` limits this to those gold items and their duplicates. None stands for all the gold of `project`.
    """
    changed_ids = []
    with lock_project(project.pk):
        for adjudication in _find_gold_adjudications(project, item_ids):
            gold, old_answer = get_governing_gold(adjudication.item), decode_answer(adjudication.answer)
            if gold is None or is_accepted(project.scheme, old_answer, gold.right):
                continue
            answer = gold.right[0]
            adjudication.answer, adjudication.author = msgspec.to_builtins(answer), actor
            adjudication.is_imported, adjudication.gold_change = False, None
            adjudication.save()
            changed_ids.append(adjudication.pk)
            details = {"answer": summarize_answer(project, answer), "was": summarize_answer(project, old_answer)}
            audit.record_event(actor, "item.adjudicated", project.pk, item=adjudication.pk, **details)
        schedule_item_recomputation(project.pk, changed_ids)
    return len(changed_ids)


def summarize_answer(project: Project, answer: Answer) -> str:
    return format_label(project.scheme, answer) or format_count(len(answer), "mark")


def _find_gold_adjudications(project: Project, item_ids: Collection[int] | None) -> list[Ruling]:
    """Read by the gold's ids, so that the cost does not depend on the number of adjudications in `project`."""
    gold_ids = sorted(project.gold_in_use.values_list("pk", flat=True) if item_ids is None else item_ids)
    adjudications: list[Ruling] = []
    for batch in iterate_id_batches(gold_ids):
        items = Item.objects.filter(Q(pk__in=batch) | Q(source__in=batch))
        matches = Ruling.objects.filter(pk__in=items.values("pk")).select_related("item__gold", "item__source__gold")
        adjudications += [adjudication for adjudication in matches if adjudication.project_id == project.pk]
    return adjudications
