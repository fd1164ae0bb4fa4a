from functools import partial

import click


@click.command()
@click.option("--lane", type=click.Choice(["quick", "slow"]), help="Consume only this queue.  [default: both]")
@click.option("--processes", type=click.IntRange(1, 64), default=2, show_default=True, help="Concurrent slow jobs.")
def command(lane: str | None, processes: int) -> None:
    """Run Celery workers (needs REDIS_URL).

    The quick queue recomputes trust and results. The slow queue imports, exports and trains, and refreshes dashboards
    in separate processes.
    """
    from crowdgold.runtime.startup import initialize_for_celery

    initialize_for_celery()

    from crowdgold.celery import run_celery_worker
    from crowdgold.runtime.processes import supervise_services
    from crowdgold.runtime.runner import run_slow_periodic_tasks
    from crowdgold_core.jobs.worker_registry import QUEUE_NAMES, SLOW_QUEUE

    services = {
        f"{name} lane": partial(run_celery_worker, name, processes) for name in QUEUE_NAMES if lane in (None, name)
    }
    periodic_task_services = {"slow chores": run_slow_periodic_tasks} if lane in (None, SLOW_QUEUE) else {}
    supervise_services({**services, **periodic_task_services})
