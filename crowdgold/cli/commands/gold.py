from pathlib import Path

import click


@click.group("gold")
def command() -> None:
    """Add test questions (gold), items with known answers, to a project."""


@command.command()
@click.argument("name")
@click.argument("file", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--from-project", "other", help="Use this sentence project's agreed single-clause sentences.")
def add(name: str, file: Path | None, other: str | None) -> None:
    """Add gold from FILE (text, label and an optional reason), or to a clause project from its sentence project.

    For spans, FILE has marks in place of label, or is a MAE or brat file, or a directory or zip of them.
    """
    if (file is None) == (other is None):
        raise click.UsageError("Give either a FILE or --from-project.")
    from crowdgold.runtime.startup import initialize_data_directory

    initialize_data_directory()
    from annotation.services.gold.label_files import read_gold
    from annotation.services.projects import find_project
    from quality.services.gold.additions import add_lead_gold
    from quality.services.gold.clause_gold import derive_clause_gold
    from quality.services.recomputation import process_pending_recomputations

    project = find_project(name)
    if file:
        new_gold, table = read_gold(file, project.scheme)
        result = add_lead_gold(project, new_gold, None)
        for note in (*table.notes, *result.notes):
            click.echo(note, err=True)
        click.echo(result.added)
    elif other:
        click.echo(derive_clause_gold(project, find_project(other), None))
    process_pending_recomputations(project.source or project)
