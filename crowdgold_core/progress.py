"""The callback through which a long operation reports its progress."""

from collections.abc import Callable

ProgressCallback = Callable[[int, int, str], None]
"""Called with the completed count, the total count and a description of the current step."""


def ignore_progress(done: int, total: int, note: str) -> None:
    """Discard a progress report. This is the default `ProgressCallback`."""
