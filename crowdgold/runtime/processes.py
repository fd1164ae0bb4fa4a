"""Child processes that never outlive their parent, and a supervisor that restarts them.

On Linux they are forked, so they start in milliseconds and share the memory of the loaded code. On macOS the system
libraries start threads and crash after a fork without exec, so each is a new interpreter.
"""

import gc
import logging
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connections

from crowdgold.runtime import startup
from crowdgold_core.file_locks import file_lock

logger = logging.getLogger(__name__)

SHUTDOWN_TIMEOUT_SECONDS = 10
START_METHOD = "fork" if sys.platform == "linux" else "spawn"


def exit_with_parent(parent_pid: int) -> None:
    """Start a thread that ends this process when the process `parent_pid` is no longer its parent."""

    def watch_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch_parent, daemon=True).start()


def start_process(target: Callable[..., Any], *arguments: Any) -> BaseProcess:
    """Run `target(*arguments)` in a child process. Both must be picklable."""
    connections.close_all()  # an open connection must not cross a fork
    gc.freeze()  # or the child's collector would copy every shared page
    # Pickled here, so that a new interpreter can load Django before it imports the module of `target`.
    pickled_call = pickle.dumps((target, arguments))
    context: Any = multiprocessing.get_context(START_METHOD)
    process: BaseProcess = context.Process(target=_run_child, args=[os.getpid(), pickled_call])
    process.start()
    return process


def _run_child(parent_pid: int, pickled_call: bytes) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the parent decides
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    exit_with_parent(parent_pid)
    startup.load_django()
    target, arguments = pickle.loads(pickled_call)
    target(*arguments)


def get_in_use_lock_path() -> Path:
    """Return the path of the lock that every server and worker shares, and that a restore acquires exclusively."""
    return settings.RUN / "in-use.lock"


def supervise_services(services: dict[str, Callable[[], None]], on_started: Callable[[], None] = lambda: None) -> None:
    """Run each of `services` in a process, and restart it whenever it exits, until SIGINT or SIGTERM."""
    for signal_number in (signal.SIGTERM, signal.SIGINT):  # a shell starts background commands with SIGINT ignored
        signal.signal(signal_number, signal.default_int_handler)
    processes: dict[str, BaseProcess] = {}
    with file_lock(get_in_use_lock_path(), shared=True), suppress(KeyboardInterrupt):
        try:
            processes |= {name: start_process(service) for name, service in services.items()}
            on_started()
            while True:
                wait([process.sentinel for process in processes.values()], timeout=0.5)
                for name, process in processes.items():
                    if not process.is_alive():
                        logger.warning("The %s process ended with code %s. Starting it again.", name, process.exitcode)
                        time.sleep(0.5)
                        processes[name] = start_process(services[name])
        finally:
            _stop_processes(list(processes.values()))


def _stop_processes(processes: list[BaseProcess]) -> None:
    for process in processes:
        process.terminate()
    for process in processes:
        process.join(SHUTDOWN_TIMEOUT_SECONDS)
        process.kill()
