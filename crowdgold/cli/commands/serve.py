import os
from functools import partial
from urllib.parse import urlsplit

import click

WILDCARD_HOSTS = ("0.0.0.0", "::")


@click.command()
@click.option("--host", help="The address to listen on.  [default: this machine only]")
@click.option("--port", type=click.IntRange(0, 65_535), help="[default: 8000, or the next free one]")
@click.option("--public-url", metavar="URL", help="Where other people reach this server. Also CROWDGOLD_PUBLIC_URL.")
@click.option("--workers", type=click.IntRange(1, 64), default=1, help="Web processes. More help only on PostgreSQL.")
def command(host: str | None, port: int | None, public_url: str | None, workers: int) -> None:
    """Serve the pages and the API, and print the link to open."""
    from crowdgold.http import server
    from crowdgold.runtime import environment, startup

    if public_url:
        os.environ["CROWDGOLD_PUBLIC_URL"] = public_url
    public_url_parts = urlsplit(environment.get_public_url())
    if public_url_parts.scheme == "http":  # no proxy, so listen on the public address
        host, port = host or "0.0.0.0", public_url_parts.port if port is None else port
    if public_url_parts.scheme and port is None:
        port = server.DEFAULT_PORT
    host, port = server.find_bind_address(host or "127.0.0.1", port)
    local_host = "127.0.0.1" if host in WILDCARD_HOSTS else f"[{host}]" if ":" in host else host
    if not public_url_parts.scheme:
        os.environ.setdefault("CROWDGOLD_OTHER_HOSTS", "*" if host in WILDCARD_HOSTS else local_host)
    startup.initialize_data_directory()
    startup.preload_modules()

    from django.conf import settings

    from crowdgold.runtime import runner
    from crowdgold.runtime.processes import supervise_services
    from crowdgold_core.accounts.services.invitations import create_setup_link

    path = create_setup_link()

    def print_startup_link() -> None:
        server.wait_until_listening(host, port)
        instruction = "Open this one-time link to create your account" if path else "Open it at"
        click.echo(
            f"Crowdgold is running, with its data in {settings.HOME}. Ctrl-C stops it.\n{instruction}:", err=True
        )
        click.echo(f"{settings.PUBLIC_URL or f'http://{local_host}:{port}'}{path or '/'}")

    queue_services = (
        {} if settings.REDIS_URL else {"quick lane": runner.run_quick_queue, "slow lane": runner.run_slow_queue}
    )
    supervise_services(
        {"web": partial(server.run_web_server, host, port, workers), **queue_services}, print_startup_link
    )
