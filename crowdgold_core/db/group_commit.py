"""Group commit: short transactions that would queue for one lock share one commit, and therefore one disk sync.

The thread at the head of the queue runs the operations of all waiting threads. None returns before the commit.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from django.db import Error, transaction

from crowdgold_core.db.transactions import write_transaction

T = TypeVar("T")


@dataclass
class CommitRequest:
    work: Callable[[], Any]
    outcome: Future[Any] | None = None


@dataclass
class CommitQueue:
    waiting: list[CommitRequest] = field(default_factory=list)
    busy: bool = False
    moved: threading.Condition = field(default_factory=threading.Condition)


_queues: defaultdict[Hashable, CommitQueue] = defaultdict(CommitQueue)


def run_in_group_commit(lock_key: Hashable, operation: Callable[[], T]) -> T:
    """Run `operation` in a commit shared with other callers of the same `lock_key`, and return its result or raise.

    `operation` opens its own `write_transaction()`, may run on another thread, and may run twice.
    """
    queue, own_request, batch = _queues[lock_key], CommitRequest(operation), list[CommitRequest]()
    with queue.moved:
        queue.waiting.append(own_request)
        queue.moved.wait_for(lambda: own_request.outcome or not queue.busy)
        if not own_request.outcome:
            batch, queue.waiting, queue.busy = queue.waiting, [], True
    if batch:
        try:
            for request, outcome in zip(batch, _run_batch(batch), strict=True):
                request.outcome = outcome
        finally:
            with queue.moved:
                queue.busy = False
                queue.moved.notify_all()
    assert own_request.outcome
    return own_request.outcome.result()


def _run_batch(batch: list[CommitRequest]) -> list[Future[Any]]:
    """Run `batch` in one transaction. If that fails, run each request in its own, so that it gets its own outcome."""
    if len(batch) > 1:
        with suppress(Error, OSError), write_transaction():
            outcomes = [_capture_outcome(request.work) for request in batch]
            if not transaction.get_rollback():
                return outcomes
    return [_capture_outcome(request.work) for request in batch]


def _capture_outcome(operation: Callable[[], T]) -> Future[T]:
    outcome = Future[T]()
    try:
        outcome.set_result(operation())
    except Exception as error:
        outcome.set_exception(error)
    return outcome
