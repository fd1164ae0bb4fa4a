from pathlib import Path

import click


@click.command("export")
@click.argument("name")
@click.option(
    "--format",
    "format_name",
    required=True,
    help="sbhm, cbhm, csv, xlsx, jsonl, parquet, mae, brat, judgments or undecided.",
)
@click.option("--out", required=True, type=click.Path(path_type=Path))
@click.option("--dialect", type=click.Choice(["2", "2.x", "0.9"]), help="Version of the MAE format. Default: 2.x.")
def command(name: str, format_name: str, out: Path, dialect: str | None) -> None:
    """Export a project's final corpus (its items with their labels) or its judgments.

    Undecided items are listed in a file beside the corpus. The formats sbhm and cbhm are the tab-separated layouts of
    Tafreshi and Diab's sentence and clause corpora.
    """
    if dialect and format_name.lower() != "mae":
        raise click.UsageError("--dialect goes with --format mae.")
    format_name = "mae-0.9" if dialect == "0.9" else format_name
    from crowdgold.runtime.startup import initialize_data_directory

    initialize_data_directory()
    from annotation.services.projects import find_project
    from crowdgold.apps.exports.services.exports.writer import export_project
    from crowdgold.cli.progress import display_progress
    from crowdgold_core.ui.formatting import format_count

    project, out = find_project(name), out.absolute()
    undecided_path = out.parent / f"{out.name}.undecided.csv"
    with display_progress() as progress:
        export_result = export_project(project, format_name.lower(), out, progress, undecided_path=undecided_path)
    click.echo(
        f"Wrote {format_count(export_result.rows, 'row')} to {out}{' (simulated work)' if project.simulated else ''}."
    )
    if format_name.lower() not in ("judgments", "undecided"):
        click.echo(f"The labels were made by the rule {project.rule}.", err=True)
    if export_result.undecided:
        click.echo(
            f"Listed {format_count(export_result.undecided, 'item')} with no label in {undecided_path}.", err=True
        )
