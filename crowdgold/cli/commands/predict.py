from pathlib import Path

import click

from crowdgold.cli.commands.train import EXISTING_FILE


@click.command("predict")
@click.argument("model", type=EXISTING_FILE)
@click.argument("file", type=EXISTING_FILE)
@click.option("--text-column", metavar="C", help="Column name, or number from 1.")
@click.option("--header/--no-header", default=None, help="Whether the first row names the columns. Default: detect.")
@click.option("--encoding", help="Default: UTF-8, UTF-16, Windows-1252 or Windows-1251, whichever fits.")
@click.option("--by-clause", is_flag=True, help="Split each text into clauses, and print a row for each clause.")
def command(
    model: Path, file: Path, text_column: str | None, header: bool | None, encoding: str | None, by_clause: bool
) -> None:
    """Label each row of a table, or each line of a text file.

    Prints CSV: text, label, confidence, then the input's other columns. A clashing name gets the prefix input_.
    """
    import sys
    from itertools import chain, islice

    from classifier.model_file import read_model
    from classifier.table_prediction import INPUT_COLUMN_SPECS, predict_table
    from crowdgold.cli.progress import display_progress
    from crowdgold_core.formats.table_writers import stream_csv
    from crowdgold_core.formats.tables import read_table

    table = read_table(file, INPUT_COLUMN_SPECS, columns={"text": text_column}, header=header, encoding=encoding)
    with display_progress() as progress:
        columns, rows = predict_table(read_model(model), table, by_clause=by_clause, progress=progress)
        first_rows = list(islice(rows, 1))  # fail on a missing encoder before printing the header
        stream_csv(sys.stdout, columns, chain(first_rows, rows))
    for note in table.notes:
        click.echo(note, err=True)
