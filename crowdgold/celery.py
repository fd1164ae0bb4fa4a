"""The Celery app, for production. A message only triggers a database poll, so a lost or duplicate one is harmless.

Requests never contact the broker. The scheduler dispatches each quick periodic task, and a task that dispatches the
waiting jobs. Slow periodic tasks need no message: see `crowdgold.runtime.runner.run_slow_periodic_tasks`.
"""

import logging
import os
import ssl
from typing import Any

from celery import Celery, beat
from django.conf import settings
from django.utils.crypto import salted_hmac
from kombu.exceptions import OperationalError
from redis import RedisError

from crowdgold.runtime import processes
from crowdgold.runtime.startup import load_django

load_django()

from crowdgold_core.jobs import registry, worker_registry  # noqa: E402
from crowdgold_core.jobs.services import execution  # noqa: E402

logger = logging.getLogger(__name__)

MAX_QUEUE_LENGTH = 30  # tasks are dispatched repeatedly, so more would be duplicates

# Without these, Kombu accepts any certificate. Options in the query of REDIS_URL, such as ssl_ca_certs, replace them.
TLS_OPTIONS = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}

registry.import_task_modules()
app = Celery("crowdgold", broker=settings.REDIS_URL)
app.conf.update(
    broker_transport_options={
        # A message whose acknowledgement failed in Redis would occupy its queue's only prefetch slot permanently.
        "ack_emulation": False,
        # Installations that share a Redis server must not take each other's messages.
        "global_keyprefix": f"crowdgold-{salted_hmac('celery', '').hexdigest()[:12]}:",
        "socket_connect_timeout": 5,
        "socket_timeout": 30,
    },
    broker_use_ssl=TLS_OPTIONS if settings.REDIS_URL.lower().startswith("rediss:") else None,
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    task_default_queue=worker_registry.QUICK_QUEUE,
    task_ignore_result=True,
    task_publish_retry=False,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_max_memory_per_child=300 * 1024,  # KiB: a process that has run spaCy or trained a model is replaced
    worker_prefetch_multiplier=1,
)


def dispatch_task(task_name: str, queue_name: str, *arguments: Any) -> None:
    """Send `task_name` to `queue_name`, unless that queue is full or Redis is unavailable."""
    try:
        with app.producer_or_acquire() as producer:
            producer.connection.ensure_connection(max_retries=0)
            if producer.channel.queue_declare(queue_name).message_count < MAX_QUEUE_LENGTH:
                app.send_task(task_name, arguments, queue=queue_name, producer=producer)
    except (OperationalError, RedisError) as error:
        logger.warning("Redis is not answering, so background work is delayed. (%s)", error)


@app.task(name="job")
def execute_job() -> None:
    if processes.START_METHOD == "fork":
        run_oldest_job()
    else:
        processes.start_process(run_oldest_job).join()


def run_oldest_job() -> None:
    """Run the oldest job that no other process has locked."""
    with execution.log_and_suppress_errors("A job"):
        any(execution.run_job(job_id) for job_id in execution.get_due_job_ids())


@app.task(name="chore")
def execute_periodic_task(name: str) -> None:
    with execution.log_and_suppress_errors(name):
        task = registry.PERIODIC_TASKS[name]
        if execution.run_periodic_task(task) and not task.slow:
            dispatch_task("chore", worker_registry.QUICK_QUEUE, name)


@app.task(name="offer-jobs")
def dispatch_due_jobs() -> None:
    with execution.log_and_suppress_errors("Looking for jobs"):
        worker_registry.record_heartbeat()
        for _ in execution.get_due_job_ids()[:MAX_QUEUE_LENGTH]:
            dispatch_task("job", worker_registry.SLOW_QUEUE)


app.conf.beat_schedule = {
    name: {"task": "chore", "schedule": task.every, "args": [name], "options": {"queue": worker_registry.QUICK_QUEUE}}
    for name, task in registry.PERIODIC_TASKS.items()
    if not task.slow
} | {"jobs": {"task": "offer-jobs", "schedule": 0.5, "options": {"queue": worker_registry.QUICK_QUEUE}}}


class Scheduler(beat.Scheduler):
    """Keeps no state on disk, and adds nothing to a queue that no worker is consuming."""

    def apply_entry(self, entry: beat.ScheduleEntry, producer: Any = None) -> None:
        dispatch_task(entry.task, entry.options["queue"], *entry.args)


app.conf.beat_scheduler = f"{__name__}:Scheduler"


def run_celery_worker(queue_name: str, process_count: int) -> None:
    pool_options: dict[str, Any] = {"pool": "solo"}
    if queue_name == worker_registry.SLOW_QUEUE:
        # Where forking is unsafe, each thread waits for a new interpreter that runs its job.
        pool_options = {
            "pool": "prefork" if processes.START_METHOD == "fork" else "threads",
            "concurrency": process_count,
        }
    os.nice(execution.SLOW_QUEUE_NICENESS if queue_name == worker_registry.SLOW_QUEUE else 0)
    standalone_options = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
    with worker_registry.register_worker(queue_name):
        app.Worker(
            hostname=f"{queue_name}@%h", queues=[queue_name], quiet=True, **pool_options, **standalone_options
        ).start()
