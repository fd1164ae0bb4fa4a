"""The registry of live task workers. Each holds a file lock in the shared data directory for its lifetime."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from django.conf import settings

from crowdgold_core.file_locks import file_lock, is_file_locked

QUICK_QUEUE, SLOW_QUEUE = QUEUE_NAMES = ("quick", "slow")
HEARTBEAT_TIMEOUT_SECONDS = 15


@dataclass(frozen=True)
class TaskWorker:
    lane: str
    host: str
    pid: str
    since: datetime


@contextmanager
def register_worker(queue_name: str) -> Iterator[None]:
    """Register this process as a task worker of `queue_name` for the duration of the block."""
    with file_lock(settings.RUN / f"worker {queue_name} {socket.gethostname()} {os.getpid()}"):
        yield


def list_live_workers() -> list[TaskWorker]:
    live_workers = []
    for path in sorted(settings.RUN.glob("worker *")):
        with suppress(FileNotFoundError):
            if is_file_locked(path):
                _, queue_name, host, pid = path.name.split(" ")
                live_workers.append(
                    TaskWorker(queue_name, host, pid, datetime.fromtimestamp(path.stat().st_mtime, UTC))
                )
    return live_workers


def record_heartbeat() -> None:
    """Record that the job table was just polled. Under Celery that proves that the scheduler and Redis work too."""
    (settings.RUN / "pulse").touch()


def has_recent_heartbeat() -> bool:
    path = settings.RUN / "pulse"
    return path.exists() and time.time() - path.stat().st_mtime < HEARTBEAT_TIMEOUT_SECONDS


def can_start_jobs() -> bool:
    """Return whether the job table is being polled and the slow queue has a live worker."""
    return has_recent_heartbeat() and any(worker.lane == SLOW_QUEUE for worker in list_live_workers())
