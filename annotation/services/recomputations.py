"""Schedules recomputations in the transaction that makes them necessary. The quality app processes them."""

from collections.abc import Iterable

from crowdgold_core.db import sql


def schedule_item_recomputation(project_id: int, item_ids: Iterable[int], *, urgent: bool = False) -> None:
    """Schedule a recomputation of `item_ids`.

    `urgent` means that they may reopen, so idle workers are asked to wait.
    """
    sql.execute_many(
        "INSERT INTO annotation_recount (project_id, item_id, urgent) VALUES (%s, %s, %s)",
        [(project_id, item_id, urgent) for item_id in item_ids],
    )


def schedule_worker_recomputation(project_id: int, worker_ids: Iterable[int]) -> None:
    """Schedule a recomputation of the trust of `worker_ids`, and then of every item that they judged."""
    sql.execute_many(
        "INSERT INTO annotation_recount (project_id, worker_id, urgent) VALUES (%s, %s, TRUE)",
        [(project_id, worker_id) for worker_id in worker_ids],
    )
