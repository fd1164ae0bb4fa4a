"""The registry of background work: jobs, which run once on request, and periodic tasks, which run at an interval."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from django.conf import settings

from crowdgold_core.jobs.discovery import import_submodules

JobFunction = TypeVar("JobFunction", bound=Callable[..., dict[str, Any]])
BatchFunction = Callable[[], bool]


@dataclass(frozen=True)
class PeriodicTask:
    name: str
    drain: BatchFunction
    every: float
    slow: bool
    when: Callable[[], object] | None = None


JOB_FUNCTIONS: dict[str, Callable[..., dict[str, Any]]] = {}
PERIODIC_TASKS: dict[str, PeriodicTask] = {}
BACKLOG_COUNTERS: dict[str, Callable[[], int]] = {}


def register_job(name: str) -> Callable[[JobFunction], JobFunction]:
    """Register `function(job, **arguments) -> dict` as the job `name`.

    It is rerun after a crash, so it must be idempotent.
    """

    def register(function: JobFunction) -> JobFunction:
        JOB_FUNCTIONS[name] = function
        return function

    return register


def register_periodic_task(
    *, interval_seconds: float, is_slow: bool = False, has_pending_work: Callable[[], object] | None = None
) -> Callable[[BatchFunction], BatchFunction]:
    """Register `process_batch() -> bool`, which processes one batch and returns whether more work is pending.

    `has_pending_work` is a cheap check that saves an idle server from starting a process for each run of a slow task.
    """

    def register(process_batch: BatchFunction) -> BatchFunction:
        name = f"{process_batch.__module__}.{process_batch.__name__}"
        PERIODIC_TASKS[name] = PeriodicTask(name, process_batch, interval_seconds, is_slow, has_pending_work)
        return process_batch

    return register


def register_backlog_counter(name: str) -> Callable[[Callable[[], int]], Callable[[], int]]:
    """Register `counter() -> int`, the size of a periodic task's backlog, for the system page and the metrics."""
    return lambda counter: BACKLOG_COUNTERS.setdefault(name, counter)


def get_job_name(job_function: Callable[..., dict[str, Any]]) -> str:
    return {function: name for name, function in JOB_FUNCTIONS.items()}[job_function]


@cache
def import_task_modules() -> None:
    list(import_submodules(settings.OWN_APPS, "tasks"))
