from pathlib import Path

import click

from crowdgold_core.scoring.splits import DEFAULT_SEED, MAX_SEED


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@click.option("--out", required=True, type=click.Path(path_type=Path), help="A new directory, or a .zip path.")
@click.option("--seed", type=click.IntRange(0, MAX_SEED), default=DEFAULT_SEED, help="Seed of the 80/10/10 split.")
def command(names: tuple[str, ...], out: Path, seed: int) -> None:
    """Freeze projects as a corpus that anyone can check with `crowdgold verify`.

    A clause project's release includes the sentence project that it takes labels from.
    """
    from crowdgold.runtime.startup import initialize_data_directory

    initialize_data_directory()
    from annotation.services.projects import find_project
    from crowdgold.apps.exports.selectors.release_projects import include_source_projects
    from crowdgold.apps.exports.services.releases.writer import create_release
    from crowdgold.cli.progress import display_progress
    from crowdgold_core.accounts.services import audit

    requested_projects = [find_project(name) for name in names]
    with display_progress() as progress:
        release_result = create_release(requested_projects, out.absolute(), seed, progress)
    for project in include_source_projects(requested_projects):
        audit.record_event(None, "project.released", project.pk, seed=seed)
        if project not in requested_projects:
            click.echo(f"{project.name!r} came along, since a clause project takes labels from it.", err=True)
    for summary in release_result.summaries:
        click.echo(summary.line)
    click.echo(f"Wrote {out}. Its fingerprint is {release_result.fingerprint}.")
    click.echo("Fill in the marked parts of DATA_STATEMENT.md before you publish it.", err=True)
