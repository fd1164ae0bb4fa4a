from pathlib import Path

import click


@click.command()
@click.argument("path", type=click.Path(path_type=Path))
def command(path: Path) -> None:
    """Back up all data to one file, while the server keeps running.

    If PATH is a directory, the file is written there with a timestamped name. It holds secrets, so keep it private.
    """
    from crowdgold.runtime.startup import initialize_data_directory

    initialize_data_directory()

    from django.conf import settings
    from django.utils import timezone

    from crowdgold.backups.writer import write_backup

    if path.is_dir():
        path /= f"crowdgold-{timezone.now():%Y%m%d-%H%M%S}.zip"
    click.echo(f"Saved {write_backup(path).summary} from {settings.HOME}.", err=True)
    click.echo(path)
