import socket

import click


@click.command()
@click.argument("part", type=click.Choice(["quick", "slow", "scheduler"]))
def command(part: str) -> None:
    """Check that the quick or slow task queue has a worker on this host, or that the scheduler is running."""
    from crowdgold.runtime.startup import load_django
    from crowdgold_core.exceptions import UserError

    load_django()

    from crowdgold_core.jobs import worker_registry

    if part == "scheduler" and not worker_registry.has_recent_heartbeat():
        raise UserError("Nothing has looked for jobs lately. The scheduler, Redis or the quick lane is down.")
    local_queue_names = [
        worker.lane for worker in worker_registry.list_live_workers() if worker.host == socket.gethostname()
    ]
    if part in worker_registry.QUEUE_NAMES and part not in local_queue_names:
        raise UserError(f"No task worker is running on the {part} lane of this host.")
    click.echo("ok")
