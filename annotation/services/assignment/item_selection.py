"""Selects the real items of a HIT, so that comparing two HITs does not identify their gold.

Requires the project's lock.

Two HITs with the same real items and different gold reveal the gold. So a HIT takes items that are in no open HIT, and
at most one from any earlier HIT. When too few such items are left, it repeats another HIT with its gold.
"""

import json
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from annotation.models import Hit, Project
from annotation.services.assignment import gold_selection, item_queue
from annotation.services.assignment.item_queue import CandidateItem, LeasedItem
from annotation.services.assignment.slots import get_gold_item_ids, get_real_item_ids
from annotation.services.assignment.worker_context import WorkerContext
from crowdgold_core.db import sql
from crowdgold_core.scoring.trust import HIT_SIZE

WINDOW_SIZE = 24  # queued items to choose from


class HitSelection(NamedTuple):
    items: list[CandidateItem]
    gold: list[LeasedItem]


class _OtherHit(NamedTuple):
    item_ids: list[int]
    gold_ids: list[int]


def select_items(
    context: WorkerContext, gold: list[LeasedItem], *, can_open_items: bool, prefers_sharing: bool
) -> HitSelection:
    """Choose the real items to show beside `gold`, and move the worker's cursor. The gold may be exchanged.

    With `prefers_sharing`, repeating an open HIT comes before opening items, so that few are left unfinished.
    """
    count = HIT_SIZE - len(gold)
    hides_gold = context.worker.gold_seen > 0 and context.project.policy != Project.Policy.PAPER
    window_size = WINDOW_SIZE if hides_gold else count
    window = item_queue.find_queued_items(context.queue, context.worker, window_size)

    items = _select_unrelated_items(window, count) if hides_gold else list(window)
    if prefers_sharing and hides_gold and len(items) < count:
        selection = _share_open_hit(context, HitSelection(items, gold))
        if selection and len(selection.items) == count:
            _advance_cursor(context, window, [item for item in window if item not in items], window_size)
            return selection
    if can_open_items and len(items) < count:
        items += item_queue.open_items(context.queue, context.worker, count - len(items))
    skipped_items = [item for item in window if item not in items]
    related_items = skipped_items[: count - len(items)]
    items += related_items
    _advance_cursor(context, window, skipped_items[len(related_items) :], window_size)

    if len(items) < count:
        if not hides_gold:
            return HitSelection(items + item_queue.find_leased_items(context.worker, count - len(items)), gold)
        if selection := _share_open_hit(context, HitSelection(items, gold)):
            return selection
    return _repeat_earlier_gold(context, HitSelection(items, gold)) if related_items else HitSelection(items, gold)


def _select_unrelated_items(window: Sequence[CandidateItem], count: int) -> list[CandidateItem]:
    """Return up to `count` items, oldest first, of which no two were in one earlier HIT."""
    items: list[CandidateItem] = []
    used_hit_ids: set[int] = set()
    for item in window:
        hit_ids = item.get_hit_ids()
        if used_hit_ids.isdisjoint(hit_ids):
            items.append(item)
            used_hit_ids.update(hit_ids)
            if len(items) == count:
                break
    return items


def _advance_cursor(
    context: WorkerContext, window: Sequence[CandidateItem], skipped_items: Sequence[CandidateItem], window_size: int
) -> None:
    if skipped_items:
        context.worker.cursor = skipped_items[0].ticket - 1
    elif len(window) < window_size:
        context.worker.cursor = context.queue.last_ticket
    else:
        context.worker.cursor = window[-1].ticket


def _share_open_hit(context: WorkerContext, current_selection: HitSelection) -> HitSelection | None:
    """Fill `current_selection` from the open HIT that offers the most items.

    Only HITs whose gold the worker has not seen are considered.
    """
    held_items = item_queue.find_leased_items(context.worker, WINDOW_SIZE)
    open_hits = _load_hits({hit_id for item in held_items for hit_id in item.get_hit_ids()}, only_open=True)
    if not open_hits:
        return None
    item_ids = [item_id for hit in open_hits for item_id in hit.item_ids]
    available_items = {
        item.item_id: item for item in item_queue.find_leased_items(context.worker, len(item_ids), item_ids)
    }
    unseen_gold = gold_selection.find_unseen_gold(
        context.worker, [gold_id for hit in open_hits for gold_id in hit.gold_ids]
    )

    best_selection = None
    for hit in open_hits:
        if len(hit.gold_ids) < len(current_selection.gold) or not unseen_gold.keys() >= set(hit.gold_ids):
            continue
        free_count = max(0, HIT_SIZE - len(hit.gold_ids) - len(current_selection.items))
        shared_items = [available_items[item_id] for item_id in hit.item_ids if item_id in available_items][:free_count]
        if shared_items and (
            best_selection is None or len(current_selection.items) + len(shared_items) > len(best_selection.items)
        ):
            best_selection = HitSelection(
                current_selection.items + shared_items, [unseen_gold[gold_id] for gold_id in hit.gold_ids]
            )
    return best_selection


def _repeat_earlier_gold(context: WorkerContext, current_selection: HitSelection) -> HitSelection:
    """Give `current_selection` the gold of the earlier HIT that overlaps it most.

    The worker must not have seen that gold.
    """
    overlaps = Counter(hit_id for item in current_selection.items for hit_id in item.get_hit_ids())
    for hit in _load_hits({hit_id for hit_id, _ in overlaps.most_common(1)}, only_open=False):
        unseen_gold = gold_selection.find_unseen_gold(context.worker, hit.gold_ids)
        if len(unseen_gold) == len(hit.gold_ids) == len(current_selection.gold):
            return HitSelection(current_selection.items, list(unseen_gold.values()))
    return current_selection


def _load_hits(hit_ids: set[int], *, only_open: bool) -> list[_OtherHit]:
    if not hit_ids:
        return []
    query = f"SELECT state, slots FROM annotation_hit WHERE id IN ({sql.build_placeholders(hit_ids)}) ORDER BY id"
    hits = []
    for state, encoded_slots in sql.fetch_rows(query, list(hit_ids)):
        if state == Hit.State.OPEN or not only_open:
            slots = json.loads(encoded_slots)
            hits.append(_OtherHit(get_real_item_ids(slots), get_gold_item_ids(slots)))
    return hits
