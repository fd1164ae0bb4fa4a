"""Wakes the embedded runner immediately. A lost notification is harmless, because the runner also polls."""

import os
import select
from contextlib import suppress

from django.conf import settings


def notify_runner() -> None:
    with suppress(OSError):
        descriptor = os.open(settings.RUN / "doorbell", os.O_WRONLY | os.O_NONBLOCK)
        with os.fdopen(descriptor, "wb", 0) as file:
            file.write(b"!")


class WakeupListener:
    def __init__(self) -> None:
        with suppress(FileExistsError):
            os.mkfifo(settings.RUN / "doorbell")
        self.bell = os.open(settings.RUN / "doorbell", os.O_RDWR | os.O_NONBLOCK)

    def wait_for_wakeup(self, timeout_seconds: float, other_descriptors: list[int]) -> None:
        """Block until a notification arrives, one of `other_descriptors` is ready, or `timeout_seconds` elapse."""
        select.select([self.bell, *other_descriptors], [], [], timeout_seconds)
        with suppress(BlockingIOError):
            os.read(self.bell, 4096)
