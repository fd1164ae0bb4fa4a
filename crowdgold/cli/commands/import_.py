from pathlib import Path
from typing import Any

import click

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("import")
@click.argument("corpus")
@click.argument("files", metavar="FILE...", nargs=-1, type=EXISTING_FILE)
@click.option("--text-column", metavar="C", help="Column name, or number from 1.")
@click.option("--id-column", metavar="C", help="Column name, number from 1, or none.")
@click.option("--genre-column", metavar="C", help="Column name, number from 1, or none.")
@click.option("--header/--no-header", default=None, help="Whether the first row names the columns. Default: detect.")
@click.option(
    "--clauses", type=EXISTING_FILE, help="Table of your own clauses: sentence_id, text. FILE is then optional."
)
@click.option("--language", metavar="CODE", help="Language of a new corpus, such as en (the default), it or ru.")
@click.option("--split-sentences", is_flag=True, help="Split each text into sentences.")
@click.option("--clean", is_flag=True, help="Remove XML markup, (Applause), (Laughter) and extra spaces.")
@click.option("--encoding", help="Default: UTF-8, UTF-16, Windows-1252 or Windows-1251, whichever fits.")
@click.option(
    "--documents",
    type=click.Choice(["line", "paragraph", "file"]),
    help="What one text is in a plain text file. Default: a line, or the file with --split-sentences.",
)
def command(corpus: str, files: tuple[Path, ...], clauses: Path | None, **chosen: Any) -> None:
    """Add the texts of CSV, TSV, XLSX, JSON Lines, Parquet or plain text files to a corpus."""
    from crowdgold.runtime.startup import initialize_data_directory

    initialize_data_directory()
    from corpus.services.imports import import_files
    from corpus.services.text_files import CorpusImportFile, CorpusImportOptions
    from corpus.services.uploads import get_import_report
    from crowdgold.cli.progress import display_progress

    columns = {role: column for role in ("text", "id", "genre") if (column := chosen.pop(f"{role}_column"))}
    with display_progress() as progress:
        upload = import_files(
            corpus,
            [CorpusImportFile(path, click.format_filename(path.name)) for path in files],
            CorpusImportOptions(columns, **chosen),
            clauses=CorpusImportFile(clauses, click.format_filename(clauses.name)) if clauses else None,
            progress=progress,
        )
    report = get_import_report(upload)
    for file in report.files:
        column_summary = "".join(f"; {role} from {header!r}" for role, header in file.columns.items())
        click.echo(f"{file.name}: {file.kind}{column_summary}", err=True)
    for warning in report.warnings:
        click.echo(warning, err=True)
    click.echo(f"Imported {report.summary} into {upload.corpus.name}.")
    for line, sentence_id, text, reason in upload.misfits:
        click.echo(f"Fits nowhere: line {line}, sentence {sentence_id}, {text.strip()!r}: {reason}.")
