from pathlib import Path

import click


@click.command("import-annotations")
@click.argument("name")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--format", "format_name", required=True, help="mae, brat, crowdflower, label-studio, doccano or table.")
@click.option("--scheme", help="A preset or a file. Default: the definition beside the files, or inferred.")
@click.option("--language", metavar="CODE", help="Language of a new corpus, such as en (the default), it or ru.")
@click.option("--question", metavar="C", help="The column of a table or report that holds the answers.")
def command(
    name: str, paths: tuple[Path, ...], format_name: str, scheme: str | None, language: str | None, question: str | None
) -> None:
    """Import another tool's annotations from files, directories or zips. A new NAME gets a project and a corpus."""
    from crowdgold.runtime.startup import initialize_data_directory

    initialize_data_directory()
    from crowdgold.apps.imports.services.projects import import_annotations
    from crowdgold.cli.progress import display_progress
    from crowdgold_core.formats.scheme_files import read_scheme

    loaded_scheme = read_scheme(scheme) if scheme else None
    with display_progress() as progress:
        import_result = import_annotations(
            name,
            paths,
            format_name.lower(),
            scheme=loaded_scheme,
            language=language,
            question=question,
            progress=progress,
        )
    for note in import_result.notes:
        click.echo(note, err=True)
    click.echo(import_result)
