"""Prints a command's progress to standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

TERMINAL_INTERVAL_SECONDS = 0.1
LOG_INTERVAL_SECONDS = 5.0


@contextmanager
def display_progress() -> Iterator[Callable[..., None]]:
    """Yield a callback `(done, total, note)` that redraws one line on a terminal, or prints periodically to a log."""
    is_terminal = sys.stderr.isatty()
    last_print_time = time.monotonic()

    def print_progress(done: int, total: int | None, note: str = "") -> None:
        nonlocal last_print_time
        if time.monotonic() - last_print_time >= (TERMINAL_INTERVAL_SECONDS if is_terminal else LOG_INTERVAL_SECONDS):
            last_print_time = time.monotonic()
            line = f"{note}: {done:,} of {total:,}" if total else note
            print(
                f"\r\x1b[K{line}" if is_terminal else line, end="" if is_terminal else "\n", file=sys.stderr, flush=True
            )

    try:
        yield print_progress
    finally:
        if is_terminal:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
