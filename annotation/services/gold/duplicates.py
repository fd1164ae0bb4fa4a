"""Excludes items that repeat a gold item's text, so that no HIT shows a gold item beside its duplicate.

A duplicate inherits the gold item's label. One that has all its judgments keeps its own label, until it needs more.
Every function here requires the project's lock.
"""

from collections import defaultdict
from collections.abc import Sequence

from django.db.models import Q

from annotation.models import Gold, Item, Project, Queue
from annotation.services.assignment.item_queue import ID_BATCH_SIZE, update_item_queue_state
from annotation.services.recomputations import schedule_item_recomputation
from corpus.services.documents import compute_text_digest, normalize_text
from crowdgold_core.batching import split_into_batches
from crowdgold_core.db import sql
from crowdgold_core.formats.results.entries import get_judged_text


def link_new_duplicates(project: Project, queue: Queue, count: int) -> None:
    """Link the duplicates among the last `count` items of `project`."""
    if count and project.gold.exists():
        link_duplicates(project, queue, list(project.items.order_by("-pk").values_list("pk", flat=True)[:count]))


def link_duplicates(project: Project, queue: Queue, item_ids: Sequence[int]) -> None:
    """Make each open item in `item_ids` that repeats a gold item's text inherit that item's label."""
    links = []
    for batch in split_into_batches(item_ids, ID_BATCH_SIZE):
        links += find_duplicates(project, batch)
    if not links:
        return
    sql.execute_many("UPDATE annotation_item SET source_id = %s WHERE id = %s", links)
    # `release_duplicates` may have made the item the source of other duplicates.
    sql.execute_many(
        "UPDATE annotation_item SET source_id = %s WHERE source_id = %s AND project_id + 0 = %s",
        [(*link, project.pk) for link in links],
    )
    linked_ids = [item_id for _, item_id in links]
    update_item_queue_state(queue, linked_ids)
    schedule_item_recomputation(project.pk, linked_ids)


def find_duplicates(project: Project, item_ids: Sequence[int]) -> list[tuple[int, int]]:
    """Return (gold id, item id) for each open, unlinked item in `item_ids` that repeats a gold item.

    Pass at most ID_BATCH_SIZE ids.
    """
    items = Item.objects.filter(pk__in=item_ids, status=Item.Status.OPEN, source__isnull=True, gold__isnull=True)
    items_by_digest = defaultdict(list)
    for item in items.values_list("pk", "text", "ranges", named=True):
        items_by_digest[compute_text_digest(item.text)].append(item)
    if not items_by_digest:
        return []
    # A retired gold item from the corpus is a real item again, so its label can still be inherited.
    has_label = Q(retired=False) | Q(item__document__isnull=False)
    golds = Gold.objects.filter(has_label, text_digest__in=list(items_by_digest), project=project)
    links = {}
    for gold in golds.order_by("-pk").values_list("pk", "text_digest", "item__text", "item__ranges", named=True):
        gold_key = _get_duplicate_key(project, gold.item__text, gold.item__ranges)
        for item in items_by_digest[gold.text_digest]:
            if _get_duplicate_key(project, item.text, item.ranges) == gold_key:
                links[item.pk] = gold.pk
    return [(gold_id, item_id) for item_id, gold_id in links.items()]


def release_duplicates(queue: Queue, gold: Gold) -> None:
    """Reopen the duplicates of a retired `gold` that is not in the corpus. The first becomes the source of the rest."""
    duplicates = Item.objects.filter(source=gold.pk, project=gold.project_id)
    item_ids = sorted(duplicates.values_list("pk", flat=True))
    if gold.item.document_id or not item_ids:
        return
    duplicates.update(source=item_ids[0])
    Item.objects.filter(pk=item_ids[0]).update(source=None)
    update_item_queue_state(queue, item_ids[:1])
    schedule_item_recomputation(gold.project_id, item_ids)


def _get_duplicate_key(project: Project, text: str, ranges: list[list[int]] | None) -> tuple[str, str]:
    """Return a key that is equal for duplicates.

    Spans need the identical text, and a clause needs the same sentence.
    """
    if project.scheme.has_spans:
        return text, text
    return normalize_text(text), normalize_text(get_judged_text(text, ranges))
