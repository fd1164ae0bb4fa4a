"""A thread pool without futures, which would add a lock and a condition to every request."""

import logging
import threading
from collections.abc import Callable
from queue import SimpleQueue

logger = logging.getLogger(__name__)


class ThreadPool:
    """Starts a thread when a task finds none idle, up to `max_thread_count`."""

    def __init__(self, max_thread_count: int) -> None:
        self.max_thread_count = max_thread_count
        self.unfinished_task_count = 0
        self._thread_count = 0
        self._tasks = SimpleQueue[Callable[[], None]]()
        self._lock = threading.Lock()

    def submit(self, task: Callable[[], None]) -> None:
        with self._lock:
            self.unfinished_task_count += 1
            needs_thread = self._thread_count < min(self.unfinished_task_count, self.max_thread_count)
            if needs_thread:
                self._thread_count += 1
        self._tasks.put(task)
        if needs_thread:
            threading.Thread(target=self._run_tasks, daemon=True).start()

    def _run_tasks(self) -> None:
        while True:
            try:
                self._tasks.get()()
            except Exception:
                logger.exception("A request failed outside Django")
            with self._lock:
                self.unfinished_task_count -= 1
