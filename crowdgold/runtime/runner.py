"""The embedded task runner, which replaces Celery when there is no broker.

Quick periodic tasks have a dedicated process, so trust recomputation never waits for an import. Each job and slow
periodic task gets a new process, which frees the memory of spaCy or a model when it exits.
"""

import os
import time
from multiprocessing.process import BaseProcess

from crowdgold.runtime.processes import start_process
from crowdgold_core.jobs import registry, wakeup, worker_registry
from crowdgold_core.jobs.services import execution

MAX_CONCURRENT_JOBS = max(2, min(4, os.cpu_count() or 1))
POLL_INTERVAL_SECONDS = 0.5


def run_quick_queue() -> None:
    registry.import_task_modules()
    due_times = {task: 0.0 for task in registry.PERIODIC_TASKS.values() if not task.slow}
    with worker_registry.register_worker(worker_registry.QUICK_QUEUE):
        while True:
            for task in due_times:
                if due_times[task] <= time.monotonic():
                    due_times[task] = time.monotonic() + task.every
                    with execution.log_and_suppress_errors(task.name):
                        if execution.run_periodic_task(task):
                            due_times[task] = 0.0
            time.sleep(max(0.0, min(due_times.values()) - time.monotonic()))


class SlowTaskScheduler:
    """Starts each due slow periodic task in its own process, so that none waits for a job or another task."""

    def __init__(self) -> None:
        registry.import_task_modules()
        slow_tasks = [task for task in registry.PERIODIC_TASKS.values() if task.slow]
        self.due_times = {task: time.monotonic() + min(task.every, 60) for task in slow_tasks}
        self.processes: dict[registry.PeriodicTask, BaseProcess] = {}

    def start_due_tasks(self) -> None:
        self.processes = {task: process for task, process in self.processes.items() if process.is_alive()}
        for task, due_time in self.due_times.items():
            if task in self.processes or due_time > time.monotonic():
                continue
            self.due_times[task] = time.monotonic() + task.every
            if task.when is None or task.when():
                self.processes[task] = start_process(_execute_periodic_task, task.name)


def run_slow_queue() -> None:
    os.nice(execution.SLOW_QUEUE_NICENESS)
    listener = wakeup.WakeupListener()
    job_processes: dict[int, BaseProcess] = {}
    scheduler = SlowTaskScheduler()
    with worker_registry.register_worker(worker_registry.SLOW_QUEUE):
        while True:
            job_processes = {job_id: process for job_id, process in job_processes.items() if process.is_alive()}
            with execution.log_and_suppress_errors("Looking for jobs"):
                worker_registry.record_heartbeat()
                waiting_job_ids = [job_id for job_id in execution.get_due_job_ids() if job_id not in job_processes]
                for job_id in waiting_job_ids[: MAX_CONCURRENT_JOBS - len(job_processes)]:
                    job_processes[job_id] = start_process(_execute_job, job_id)
                scheduler.start_due_tasks()
            listener.wait_for_wakeup(POLL_INTERVAL_SECONDS, [process.sentinel for process in job_processes.values()])


def run_slow_periodic_tasks() -> None:
    """Run the slow periodic tasks beside Celery's slow queue, whose few processes may all be busy with long jobs."""
    os.nice(execution.SLOW_QUEUE_NICENESS)
    scheduler = SlowTaskScheduler()
    while True:
        with execution.log_and_suppress_errors("Starting slow chores"):
            scheduler.start_due_tasks()
        time.sleep(POLL_INTERVAL_SECONDS)


def _execute_job(job_id: int) -> None:
    with execution.log_and_suppress_errors(f"Job {job_id}"):
        execution.run_job(job_id)


def _execute_periodic_task(name: str) -> None:
    registry.import_task_modules()
    with execution.log_and_suppress_errors(name):
        while execution.run_periodic_task(registry.PERIODIC_TASKS[name]):
            pass
