"""The injected faults. Each returns once its effect was observed and its cause removed; the product must then recover
unaided.
"""

import time
from collections.abc import Callable
from contextlib import contextmanager, suppress
from typing import NamedTuple

import psutil
import redis

from tests.faults import disk
from tests.faults.deployment import POSTGRES, SETUPS, SQLITE, find_process_with_open_file
from tests.helpers.installation import ServerProcess

SMALL_UPLOAD_ROWS, LARGE_UPLOAD_ROWS = 200, 4_100  # the large one is written in three transactions
HIT_BATCH_SIZE = 20


class FaultDefinition(NamedTuple):
    strike: Callable
    setups: tuple


FAULTS = {}


def register_fault(*setups):
    def register(inject):
        FAULTS[inject.__name__.replace("_", "-")] = FaultDefinition(inject, setups or SETUPS)
        return inject

    return register


@contextmanager
def expect_request_failure(run):
    """After the block, wait until a worker's request has failed."""
    initial_count = len(run.crowd.troubles)
    yield
    run.crowd.wait_for(
        lambda: run.crowd.request_hits(HIT_BATCH_SIZE) or len(run.crowd.troubles) > initial_count, "a request to fail"
    )


@contextmanager
def suspend_processes(*processes):
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()


def inject_if_lock_held(process, lock_name, inject):
    """Call `inject` and return True if `process` holds `lock_name`.

    It is suspended meanwhile, so it cannot release the lock.
    """
    with suppress(psutil.NoSuchProcess), suspend_processes(process):
        if find_process_with_open_file([process], lock_name):
            inject(process)
            return True
    return False


def inject_during_recomputation(run, inject):
    """Call `inject` while the quick queue's process is recomputing trust and results."""
    queue_process, lock_name = run.stage.get_queue_process("quick"), "quality.tasks.recomputation"
    while not (
        find_process_with_open_file([queue_process], lock_name)
        and inject_if_lock_held(queue_process, lock_name, inject)
    ):
        run.crowd.request_hits(2)
        assert _is_alive(queue_process), "The quick lane ended by itself"
        time.sleep(0.002)


def kill_during_job(run, kind, kill=psutil.Process.kill):
    """Call `kill` on a running job of `kind`. A job that finishes first is audited, and another is started."""
    while True:
        run.start_background_jobs(LARGE_UPLOAD_ROWS if kind == "upload" else SMALL_UPLOAD_ROWS)
        job_id, queue_process = getattr(run.errands, kind)["id"], run.stage.get_queue_process("slow")
        lock_name = f"job-{job_id}.lock"
        while not run.stage.query_rows(f"SELECT 1 FROM jobs_job WHERE id = {job_id} AND state IN ('done', 'failed')"):
            process = _has_partial_output(run.stage, kind) and find_process_with_open_file(
                queue_process.children(), lock_name
            )
            if process and inject_if_lock_held(process, lock_name, kill):
                return
            time.sleep(0.003)
        run.run_audit()
        run.crowd.wait_for_hits(HIT_BATCH_SIZE)


def _has_partial_output(deployment, kind):
    if kind == "export":
        return any((deployment.cli.home / "files/exports").glob(".*"))
    return deployment.query_rows(
        "SELECT 1 FROM corpus_upload u JOIN corpus_document d ON d.upload_id = u.id WHERE NOT u.complete LIMIT 1"
    )


@register_fault()
def web_process_killed(run):
    run.start_background_jobs(SMALL_UPLOAD_ROWS)
    master, web_workers = run.stage.get_web_processes()
    with expect_request_failure(run):
        run.rng.choice([master, *web_workers]).kill()


@register_fault()
def server_killed(run):
    """Kill only the root process. Its children must exit with it and release the port."""
    run.start_background_jobs(SMALL_UPLOAD_ROWS)
    with expect_request_failure(run):
        _kill_command(run, "serve")
    run.stage.start("serve")


@register_fault(POSTGRES)
def celery_killed(run):
    run.start_background_jobs(SMALL_UPLOAD_ROWS)
    name = run.rng.choice(["worker", "scheduler"])
    _kill_command(run, name)
    run.crowd.wait_for_hits(HIT_BATCH_SIZE)
    run.stage.start(name)


def _kill_command(run, name):
    root = run.stage.get_root_process(name)
    descendants = root.children(recursive=True)
    root.kill()
    run.crowd.wait_for(lambda: not any(map(_is_alive, descendants)), f"the children of {name} to end")
    run.stage.processes[name].stop()


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@register_fault()
def recount_killed(run):
    run.start_background_jobs(SMALL_UPLOAD_ROWS)
    inject_during_recomputation(run, psutil.Process.kill)


@register_fault()
def import_killed(run):
    kill_during_job(run, "upload")


@register_fault()
def export_killed(run):
    kill_during_job(run, "export")


@register_fault()
def slow_lane_killed(run):
    """Kill the process that dispatches jobs, while a job is partly done."""
    kill_during_job(run, "upload", lambda process: process.parent().kill())


@register_fault(POSTGRES)
def redis_stopped_and_flushed(run):
    """Stop Redis during a task, so that the quick queue's process holds an unacknowledged message."""

    def stop_redis(queue_process):
        run.stage.redis.run_command("flushall")
        run.stage.redis.stop()

    initial_count = len(run.crowd.troubles)
    inject_during_recomputation(run, stop_redis)
    run.start_background_jobs(SMALL_UPLOAD_ROWS)
    run.crowd.wait_for_hits(2 * HIT_BATCH_SIZE)
    assert not run.crowd.troubles[initial_count:], (
        f"Requests failed while Redis was down: {run.crowd.troubles[initial_count:]}"
    )
    run.stage.redis.start()


@register_fault(POSTGRES)
def postgresql_restarted(run):
    run.start_background_jobs(LARGE_UPLOAD_ROWS)
    time.sleep(run.rng.uniform(0, 1))  # anywhere from before the jobs start to after they end
    with expect_request_failure(run):
        run.stage.postgres.stop()
    run.stage.postgres.start()


@register_fault()
def disk_full(run):
    run.start_background_jobs(SMALL_UPLOAD_ROWS)
    initial_count = len(run.crowd.troubles)

    def is_returning_503():
        disk.fill_disk(run.stage.disk)
        run.crowd.request_hits(HIT_BATCH_SIZE)
        return sum(failure.status == 503 for failure in run.crowd.troubles[initial_count:]) > 2 * HIT_BATCH_SIZE

    run.crowd.wait_for(is_returning_503, "the full disk to be noticed")
    disk.free_disk_space(run.stage.disk)
    if run.stage.postgres:
        run.stage.restart_postgres_if_stopped()


@register_fault(POSTGRES)
def messages_delivered_twice(run):
    with redis.Redis.from_url(run.stage.redis.url) as broker:

        def list_queued_messages(queue_name):
            return [(key, body) for key in broker.keys(f"*:{queue_name}") for body in broker.lrange(key, 0, -1)]

        with suspend_processes(run.stage.get_queue_process("slow")):
            run.start_background_jobs(SMALL_UPLOAD_ROWS)
            run.crowd.wait_for(
                lambda: any(b'"job"' in body for _, body in list_queued_messages("slow")), "a job's message"
            )
            with suspend_processes(run.stage.get_root_process("scheduler")):
                messages = list_queued_messages("slow") + list_queued_messages("quick")
                for key, body in messages:
                    broker.rpush(key, body)


@register_fault(SQLITE)
def second_runner(run):
    """Start a second server on the same data directory, which is how a task runs twice without a broker."""
    second = ServerProcess(run.stage.cli, run.stage.create_log_path("second"))
    try:
        second.wait_until_ready()
        run.start_background_jobs(SMALL_UPLOAD_ROWS)
        run.crowd.wait_for_hits(HIT_BATCH_SIZE)
        run.wait_for_background_jobs()
    finally:
        second.stop()


@register_fault()
def finished_job_run_again(run):
    """Reproduce the state left by a process that exits after completing a job but before recording that."""
    run.start_background_jobs(SMALL_UPLOAD_ROWS)
    run.wait_for_background_jobs()
    ids = run.errands.export["id"], run.errands.upload["id"]
    run.stage.query_rows(f"UPDATE jobs_job SET state = 'running' WHERE id IN {ids}")


@register_fault()
def replies_lost(run):
    """Drop every response once, until a join request has been affected too."""
    run.start_background_jobs(SMALL_UPLOAD_ROWS)
    crowd, initial_count = run.crowd, len(run.crowd.lost_replies)
    crowd.losing = True
    crowd.wait_for_hits(HIT_BATCH_SIZE)
    crowd.wait_for(
        lambda: crowd.request_hits(HIT_BATCH_SIZE) or crowd.link in crowd.lost_replies[initial_count:],
        "someone to join",
    )
    crowd.losing = False
