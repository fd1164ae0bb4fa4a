"""Expires overdue leases, when the next worker requests work. Requires the project's lock."""

import json
from collections.abc import Sequence
from datetime import datetime, timedelta

from annotation.models import Queue
from annotation.money import from_millionths
from annotation.services.assignment.item_queue import update_item_queue_state
from annotation.services.assignment.slots import get_real_item_ids
from crowdgold_core.db import sql

GRACE_PERIOD = timedelta(minutes=30)  # how long an expired lease keeps its pay reserved for a late submit


def expire_overdue_leases(queue: Queue, now: datetime) -> None:
    _expire_hits(queue, "project_id = %s AND expires_at <= %s", [queue.project_id, sql.adapt_datetime(now)])


def release_lease(queue: Queue, worker_id: int) -> None:
    """Requeue the items of the worker's open HIT, if there is one. The worker can still submit it late."""
    _expire_hits(queue, "worker_id = %s", [worker_id])


def _expire_hits(queue: Queue, condition: str, params: Sequence[object]) -> None:
    expired_rows = sql.fetch_rows(
        f"UPDATE annotation_hit SET state = 'expired' WHERE state = 'open' AND {condition} RETURNING slots", params
    )
    if item_ids := [item_id for (slots,) in expired_rows for item_id in get_real_item_ids(json.loads(slots))]:
        update_item_queue_state(queue, item_ids, requeue=True)


def lapse_worker_hits(queue: Queue, worker_id: int) -> None:
    """Release the items and the pay of every unsubmitted HIT of a worker who can no longer submit."""
    release_lease(queue, worker_id)
    _lapse_hits(queue, "worker_id = %s", [worker_id])


def release_lapsed_pay(queue: Queue, now: datetime) -> None:
    _lapse_hits(
        queue, "project_id = %s AND expires_at <= %s", [queue.project_id, sql.adapt_datetime(now - GRACE_PERIOD)]
    )


def _lapse_hits(queue: Queue, condition: str, params: Sequence[object]) -> None:
    lapsed_rows = sql.fetch_rows(
        f"UPDATE annotation_hit SET state = 'lapsed' WHERE state = 'expired' AND {condition} RETURNING cost", params
    )
    queue.committed -= from_millionths(sum(cost for (cost,) in lapsed_rows))
