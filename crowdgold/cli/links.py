"""Prints absolute URLs from commands, which have no request that supplies the server's address."""

import click


def print_link(path: str) -> None:
    from django.conf import settings

    if not settings.PUBLIC_URL:
        click.echo("CROWDGOLD_PUBLIC_URL is not set. Change the address if the server is elsewhere.", err=True)
    click.echo((settings.PUBLIC_URL or "http://127.0.0.1:8000") + path)
