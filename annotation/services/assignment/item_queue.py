"""The queue of a project's items. Every function here requires the project's lock.

An item has a queue position (`Item.ticket`) while it needs judgments. Each worker reads the positions after their
cursor, so no request scans what the worker has already judged. An item is opened only when the queued items cannot fill
a HIT. An item that is reopened, or released by a HIT, gets a new position and so precedes every unopened item.
"""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from random import Random
from typing import NamedTuple

import msgspec

from annotation.models import Item, Queue, Worker
from annotation.services.assignment.slots import get_real_item_ids
from crowdgold_core.batching import split_into_batches
from crowdgold_core.db import sql

ID_BATCH_SIZE = 500  # ids in one statement
MIN_QUEUE_POSITION = -(2**62)
UNOPENED_POSITION_BITS = 61
LEASED_POSITION = 0  # of an item that an open HIT holds, and that needs more judgments besides
MAX_RECENT_HITS = 6
_TAKE_SLOT_SQL = f"open_slots = open_slots - 1, ticket = CASE WHEN open_slots > 1 THEN {LEASED_POSITION} END"


class LeasedItem(NamedTuple):
    item_id: int
    text: str
    ranges: str | None  # JSON
    as_gold: bool = False


class CandidateItem(NamedTuple):
    item_id: int
    text: str
    ranges: str | None  # JSON
    ticket: int
    recent_hit_ids: str | None  # JSON

    def get_hit_ids(self) -> list[int]:
        return msgspec.json.decode(self.recent_hit_ids) if self.recent_hit_ids else []


def generate_unopened_position(rng: Random) -> int:
    """Return a random position among the unopened items, which mixes genres and separates the clauses of a sentence."""
    return -1 - rng.getrandbits(UNOPENED_POSITION_BITS)


def find_queued_items(queue: Queue, worker: Worker, count: int) -> list[CandidateItem]:
    """Return the first `count` items past the worker's cursor that they have not judged."""
    return _find_unjudged_items(worker, worker.cursor, queue.last_ticket + 1, count)


def open_items(queue: Queue, worker: Worker, count: int) -> list[CandidateItem]:
    """Return the next `count` unopened items, which the caller must lease."""
    items = _find_unjudged_items(worker, MIN_QUEUE_POSITION, 0, count)
    queue.last_ticket += len(items)  # so that it bounds the number of opened items, for the budget
    return items


def find_leased_items(worker: Worker, count: int, among_ids: Sequence[int] = ()) -> list[CandidateItem]:
    """Return up to `count` items that other workers' open HITs hold, and that still need this worker's judgment."""
    return _find_unjudged_items(worker, LEASED_POSITION - 1, LEASED_POSITION + 1, count, among_ids)


def _find_unjudged_items(
    worker: Worker, after_position: int, before_position: int, count: int, among_ids: Sequence[int] = ()
) -> list[CandidateItem]:
    id_filter = f" AND id IN ({sql.build_placeholders(among_ids)})" if among_ids else ""
    rows = sql.fetch_rows(
        "SELECT id, text, ranges, ticket, recent_hit_ids FROM annotation_item i"
        f" WHERE project_id = %s AND ticket > %s AND ticket < %s{id_filter}"
        " AND NOT EXISTS (SELECT 1 FROM annotation_judgment j WHERE j.item_id = i.id AND j.worker_id = %s)"
        " ORDER BY ticket LIMIT %s",
        [worker.project_id, after_position, before_position, *among_ids, worker.pk, count],
    )
    return list(map(CandidateItem._make, rows))


def lease_items(items: Sequence[CandidateItem], hit_id: int) -> None:
    """Take one open slot of each of `items`, and keep them out of the queue until the HIT is submitted or expires."""
    sql.execute_many(
        f"UPDATE annotation_item SET {_TAKE_SLOT_SQL}, recent_hit_ids = %s WHERE id = %s",
        [
            (msgspec.json.encode([*item.get_hit_ids(), hit_id][-MAX_RECENT_HITS:]).decode(), item.item_id)
            for item in items
        ],
    )


def can_renew_item_leases(worker: Worker, item_ids: Sequence[int]) -> bool:
    """Return whether `worker` can still judge all `item_ids` of their expired HIT.

    At least one of the items must still need a judgment.
    """
    open_slot_counts = sql.fetch_rows(
        f"SELECT open_slots FROM annotation_item i WHERE id IN ({sql.build_placeholders(item_ids)}) AND status"
        " <> 'aside'"
        " AND NOT EXISTS (SELECT 1 FROM annotation_judgment j WHERE j.item_id = i.id AND j.worker_id = %s)",
        [*item_ids, worker.pk],
    )
    return len(open_slot_counts) == len(item_ids) and any(count > 0 for (count,) in open_slot_counts)


def renew_item_leases(item_ids: Sequence[int]) -> None:
    sql.execute_many(f"UPDATE annotation_item SET {_TAKE_SLOT_SQL} WHERE id = %s", [(item_id,) for item_id in item_ids])


def requeue_items(queue: Queue, item_ids: Sequence[int]) -> None:
    """Put those items of a submitted HIT that need more judgments at the back of the queue."""
    sql.execute_many(
        f"UPDATE annotation_item SET ticket = %s WHERE id = %s AND ticket = {LEASED_POSITION}",
        [(_allocate_queue_position(queue), item_id) for item_id in item_ids],
    )


def _allocate_queue_position(queue: Queue) -> int:
    queue.last_ticket += 1
    return queue.last_ticket


def count_leases_by_item(project_id: int) -> Counter[int]:
    """Count the open HITs that hold each real item."""
    rows = sql.fetch_rows("SELECT slots FROM annotation_hit WHERE project_id = %s AND state = 'open'", [project_id])
    return Counter(item_id for (slots,) in rows for item_id in get_real_item_ids(json.loads(slots)))


def count_open_slots(project_id: int) -> int:
    """Count the judgments that opened items still need and that are not leased."""
    [(total,)] = sql.fetch_rows(
        "SELECT SUM(open_slots) FROM annotation_item WHERE project_id = %s AND ticket >= 0", [project_id]
    )
    return total or 0


class ItemQueueState(NamedTuple):
    """An item's stored queue state, and the values from which to recompute it."""

    item_id: int
    status: str
    open_slots: int
    ticket: int | None
    target: int
    is_excluded: bool
    valid: int  # 0 for an excluded item, since a gold item may have thousands of judgments

    def compute_status(self) -> str:
        if self.is_excluded:
            return Item.Status.ASIDE
        return Item.Status.FINISHED if self.valid >= self.target else Item.Status.OPEN

    def compute_open_slots(self, lease_count: int) -> int:
        return 0 if self.is_excluded else self.target - self.valid - lease_count


VALID_VOTE_COUNT_SQL = """(SELECT COUNT(*) FROM annotation_judgment j JOIN annotation_worker w ON w.id = j.worker_id
    WHERE j.item_id = i.id AND j.credit IS NULL AND NOT j.superseded AND NOT w.tainted)"""
_IS_EXCLUDED_SQL = """source_id IS NOT NULL OR document_id IS NULL
    OR EXISTS (SELECT 1 FROM annotation_gold g WHERE g.item_id = i.id AND NOT g.retired)"""
ITEM_QUEUE_STATE_SQL = f"""
    SELECT id, status, open_slots, ticket, target, {_IS_EXCLUDED_SQL}, CASE WHEN {_IS_EXCLUDED_SQL}
        THEN 0 ELSE {VALID_VOTE_COUNT_SQL} END
    FROM annotation_item i
"""


def update_item_queue_state(queue: Queue, item_ids: Collection[int], *, requeue: bool = False) -> None:
    """Recompute the status, open slots and queue position of `item_ids` from their judgments and leases.

    `requeue` assigns a new position even to an item that has one, so that the worker who released it can get it again.
    """
    lease_counts, sorted_ids, changes = count_leases_by_item(queue.project_id), sorted(set(item_ids)), []
    for batch in split_into_batches(sorted_ids, ID_BATCH_SIZE):
        for state in map(
            ItemQueueState._make,
            sql.fetch_rows(f"{ITEM_QUEUE_STATE_SQL} WHERE id IN ({sql.build_placeholders(batch)}) ORDER BY id", batch),
        ):
            status, open_slot_count, position = (
                state.compute_status(),
                state.compute_open_slots(lease_counts[state.item_id]),
                state.ticket,
            )
            if open_slot_count <= 0:
                position = None
            elif lease_counts[state.item_id]:
                position = LEASED_POSITION if position is None else position
            elif position in (None, LEASED_POSITION) or requeue or ((position or 0) < 0 and state.valid):
                position = _allocate_queue_position(queue)
            if (status, open_slot_count, position) != (state.status, state.open_slots, state.ticket):
                queue.items += (state.status == Item.Status.ASIDE) - (status == Item.Status.ASIDE)
                queue.finished += (status == Item.Status.FINISHED) - (state.status == Item.Status.FINISHED)
                changes.append((str(status), open_slot_count, position, state.item_id))
    sql.execute_many("UPDATE annotation_item SET status = %s, open_slots = %s, ticket = %s WHERE id = %s", changes)
