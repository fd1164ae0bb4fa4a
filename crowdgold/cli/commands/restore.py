from pathlib import Path

import click


@click.command()
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--overwrite", "--force", is_flag=True, help="Replace the existing data, keeping a copy of it.")
def command(path: Path, overwrite: bool) -> None:
    """Restore a backup into SQLite or PostgreSQL.

    If PATH is a directory, the newest backup in it is restored.
    """
    from crowdgold.runtime.startup import load_django

    load_django()

    from crowdgold.backups.restore import restore_backup

    if path.is_dir():
        path = max(path.glob("crowdgold-*.zip"), default=path)
    manifest, safety_copy = restore_backup(path, overwrite=overwrite)
    if safety_copy:
        click.echo(f"The data that was here is kept as {safety_copy}", err=True)
    click.echo(f"Restored {manifest.summary}, as of {manifest.created}.")
