"""The per-project lock that serializes all changes to a project's work."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from annotation.models import Queue
from annotation.money import to_millionths
from crowdgold_core.db import sql
from crowdgold_core.db.transactions import write_transaction
from crowdgold_core.exceptions import UserError

_locked_queues: ContextVar[tuple[Queue, ...]] = ContextVar("held_queues", default=())


@contextmanager
def lock_project(project_id: int) -> Iterator[Queue]:
    """Open a transaction that first writes the project's queue row.

    The write takes a row lock on PostgreSQL, and the write lock on SQLite.

    Read rows only after acquiring it. Changes to the totals of the yielded queue are saved on exit. It is reentrant.
    """
    for locked_queue in _locked_queues.get():
        if locked_queue.project_id == project_id:
            yield locked_queue
            return
    with write_transaction():
        queue = sql.fetch_instance(
            Queue, "UPDATE annotation_queue SET turn = turn + 1 WHERE project_id = %s RETURNING *", [project_id]
        )
        if queue is None:
            raise UserError("This project has been deleted.")
        old_totals = _get_queue_totals(queue)
        reset_token = _locked_queues.set((*_locked_queues.get(), queue))
        try:
            yield queue
        finally:
            _locked_queues.reset(reset_token)
        if (new_totals := _get_queue_totals(queue)) != old_totals:
            sql.execute_statement(
                "UPDATE annotation_queue SET last_ticket = %s, last_document = %s, items = %s, finished = %s,"
                " bought = %s, committed = %s WHERE project_id = %s",
                [*new_totals, project_id],
            )


def _get_queue_totals(queue: Queue) -> tuple[int, ...]:
    committed = to_millionths(queue.committed)
    return queue.last_ticket, queue.last_document, queue.items, queue.finished, queue.bought, committed
