"""Options and I/O shared by the commands that read a file of judgments."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TextIO, cast

import click

from crowdgold_core.scoring.trust import DEFAULT_THRESHOLD

if TYPE_CHECKING:
    from crowdgold_core.scoring.aggregation.judgment_table import JudgmentTable

EXISTING_FILE = click.Path(exists=True, dir_okay=False)
gold_option = click.option("--gold", type=EXISTING_FILE, help="Test questions: a table of item and label.")
threshold_option = click.option(
    "--threshold",
    type=click.IntRange(0, 100),
    default=DEFAULT_THRESHOLD,
    show_default=True,
    help="The least trust, in percent.",
)


def add_judgment_file_parameters(command: Callable[..., None]) -> Callable[..., None]:
    for parameter in (
        click.option("--label-column", "--question", "question", help="In a CrowdFlower report, the question."),
        click.option("--worker-column", "worker", help="Column name, or number from 1."),
        click.option("--item-column", "item", help="Column name, or number from 1."),
        click.argument("path", metavar="FILE", type=EXISTING_FILE),
    ):
        command = parameter(command)
    return command


def load_judgment_table(**read_options: Any) -> "JudgmentTable":
    """Read a file of judgments with `read_options`, and print the reader's notes to standard error."""
    from crowdgold_core.formats.judgments import read_judgments

    table, notes = read_judgments(**read_options)
    for note in notes:
        click.echo(note, err=True)
    return table


def print_csv(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from crowdgold_core.formats.table_writers import stream_csv

    with click.open_file("-", "w", encoding="utf-8") as stdout:
        stream_csv(cast(TextIO, stdout), columns, rows)
        stdout.flush()
