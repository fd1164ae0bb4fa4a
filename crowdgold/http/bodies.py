"""Reads and stores a request body through Granian's callbacks, so that no thread waits for a slow client."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from tempfile import TemporaryFile
from typing import IO, Any

from django.conf import settings

READ_TIMEOUT_SECONDS = 30.0
MIN_BYTES_PER_SECOND = 500
MAX_MEMORY_BYTES = 64 * 2**10  # per body; a larger one goes to a temporary file
MAX_SPOOLED_BYTES = 2**30  # per process, for all bodies except those of leads
SMALL_BODY_BYTES = 2**20  # a body up to this size, such as a long answer, may use as much again


class IncompleteBodyError(Exception):
    """The connection closed before the end of the body, or a chunk was malformed."""


class SpoolFullError(Exception):
    """The temporary files of unfinished requests have reached `MAX_SPOOLED_BYTES`."""


class PendingRead:
    """One read of a body. Data, an error and the timeout race to end it; the one that removes it from `active` wins."""

    active: set["PendingRead"] = set()

    def __init__(
        self, on_chunk: Callable[[bytes, bool], None], on_error: Callable[[Exception], None], deadline: float
    ) -> None:
        self.on_chunk = on_chunk
        self.on_error = on_error
        self.deadline = deadline
        self.abort: Callable[[], None] = lambda: None

    def start(self, reader: Any) -> None:
        self.active.add(self)
        self.abort = reader.read(self._handle_data, self._handle_error)

    def expire(self) -> None:
        if self._claim_read():
            self.abort()
            self.on_error(TimeoutError())

    def _handle_data(self, chunk: bytes, is_last: bool) -> None:
        if self._claim_read():
            self.on_chunk(chunk, is_last)

    def _handle_error(self) -> None:
        if self._claim_read():
            self.on_error(IncompleteBodyError())

    def _claim_read(self) -> bool:
        try:
            self.active.remove(self)
        except KeyError:
            return False
        return True


def expire_overdue_reads() -> None:
    now = time.monotonic()
    for read in PendingRead.active.copy():
        if read.deadline < now:
            read.expire()


def compute_timeout(deadline: float, byte_count: int) -> float:
    """Return the next read's timeout in seconds.

    `byte_count` bytes have arrived for a read that was due at `deadline`.

    A client times out when it falls `READ_TIMEOUT_SECONDS` behind `MIN_BYTES_PER_SECOND`.
    """
    return min(deadline - time.monotonic() + byte_count / MIN_BYTES_PER_SECOND, READ_TIMEOUT_SECONDS)


class RequestBody:
    """The bytes received so far: in memory up to `MAX_MEMORY_BYTES`, then in an unlinked temporary file."""

    _total_reserved_bytes = 0
    _lock = threading.Lock()

    def __init__(self) -> None:
        self.file: IO[bytes] = BytesIO()
        self.size = 0
        self.is_from_lead = False
        self._reserved_bytes = 0

    def append(self, chunk: bytes) -> None:
        """Append `chunk`, or raise `SpoolFullError` before storing anything."""
        new_size = self.size + len(chunk)
        if new_size > MAX_MEMORY_BYTES:
            self._reserve_bytes(0 if self.is_from_lead else new_size)
            if isinstance(self.file, BytesIO):
                chunk = self.file.getvalue() + chunk
                self.file = TemporaryFile(dir=settings.RUN)  # noqa: SIM115
        self.file.write(chunk)
        self.file.flush()
        self.size = new_size

    def close(self) -> None:
        if self._reserved_bytes:
            self._reserve_bytes(0)
        with suppress(OSError):  # on a full disk, closing retries the write that failed
            self.file.close()

    def _reserve_bytes(self, byte_count: int) -> None:
        max_total = MAX_SPOOLED_BYTES * (2 if byte_count <= SMALL_BODY_BYTES else 1)
        with self._lock:
            total = RequestBody._total_reserved_bytes + byte_count - self._reserved_bytes
            if byte_count and total > max_total:
                raise SpoolFullError
            RequestBody._total_reserved_bytes = total
            self._reserved_bytes = byte_count
