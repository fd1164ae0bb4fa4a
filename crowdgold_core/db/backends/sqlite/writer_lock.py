"""A fair queue for SQLite's single write lock.

By default a blocked writer sleeps and retries, which halves throughput and lets a busy import starve other writers.
"""

import fcntl
import threading
from collections import defaultdict
from pathlib import Path

from django.db import OperationalError

_thread_locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)


class WriterLock:
    """One connection's handle on the write lock, which is exclusive across threads and processes."""

    def __init__(self, database_path: str, timeout: float) -> None:
        self.patience = timeout
        self.taken = False
        self.threads = _thread_locks[database_path]
        self.next = Path(f"{database_path}-next").open("a")  # noqa: SIM115
        self.writer = Path(f"{database_path}-writer").open("a")  # noqa: SIM115

    def acquire(self) -> None:
        if not self.threads.acquire(timeout=self.patience):
            raise OperationalError("database is locked")
        self.taken = True
        try:
            # File locks are not fair. The waiting process holds the `-next` lock, so the previous writer cannot
            # reacquire first.
            fcntl.flock(self.next, fcntl.LOCK_EX)
            try:
                fcntl.flock(self.writer, fcntl.LOCK_EX)
            finally:
                fcntl.flock(self.next, fcntl.LOCK_UN)
        except BaseException:
            self.release()
            raise

    def release(self) -> None:
        if self.taken:
            self.taken = False
            fcntl.flock(self.writer, fcntl.LOCK_UN)
            self.threads.release()

    def close(self) -> None:
        self.release()
        self.next.close()
        self.writer.close()
