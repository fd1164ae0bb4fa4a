"""Flushes a written file to stable storage."""

import fcntl
import os
from contextlib import suppress
from typing import IO, Any


def sync_file(file: int | IO[Any]) -> None:
    """Like `os.fsync`. On macOS that leaves the data in the drive's cache, and only F_FULLFSYNC flushes it."""
    if full_sync_command := getattr(fcntl, "F_FULLFSYNC", None):
        with suppress(OSError):  # some file systems do not support it
            fcntl.fcntl(file, full_sync_command)
            return
    os.fsync(file)
