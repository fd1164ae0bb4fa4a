from pathlib import Path

import click


@click.command()
@click.argument("path", type=click.Path(path_type=Path))
def command(path: Path) -> None:
    """Recompute a release, a directory or a zip, from its own judgments, and list every difference."""
    from crowdgold.cli.progress import display_progress
    from crowdgold_core.formats.releases.verification import verify_release
    from crowdgold_core.ui.formatting import format_count

    with display_progress() as progress:
        verdict = verify_release(path, progress)
    for line in verdict.differences or [summary.line for summary in verdict.summaries]:
        click.echo(line)
    if difference_count := len(verdict.differences):
        raise click.ClickException(
            f"{path} is not what its record gives: {format_count(difference_count, 'difference')}."
        )
    if verdict.is_statement_reworded:
        click.echo(
            "DATA_STATEMENT.md has been reworded outside the authors' parts. Its numbers and names are right,"
            " but the fingerprint does not cover its wording."
        )
    click.echo(f"Verified {verdict.files:,} files. The fingerprint is {verdict.fingerprint}.")
