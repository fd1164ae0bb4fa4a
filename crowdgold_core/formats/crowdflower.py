"""Reads CrowdFlower's Full report: one row per judgment, with system columns that start with an underscore."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.tables import ColumnSpec, InputTable, read_table

REQUIRED_COLUMNS = (ColumnSpec("_unit_id"), ColumnSpec("_worker_id"))
TIME_FORMATS = ("%m/%d/%Y %H:%M:%S", "%m/%d/%Y %H:%M", "%m/%d/%y %H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S")
FLAGS = {"true": True, "1": True, "false": False, "0": False, "": False}


@dataclass(frozen=True)
class CrowdflowerRow:
    """A row whose cells are parsed lazily, so that an invalid cell raises an error only if it is read."""

    report: "CrowdflowerReport"
    line: int
    unit: str
    worker: str
    cells: list[str]

    @property
    def ticks(self) -> tuple[str, ...]:
        return parse_selection(self._get_cell(self.report.question))

    @property
    def right(self) -> tuple[str, ...]:
        """The answers that a gold accepts."""
        return parse_selection(self._get_cell(f"{self.report.question}_gold")) if self.golden else ()

    @property
    def reason(self) -> str:
        return self._get_cell(f"{self.report.question}_gold_reason")

    @property
    def golden(self) -> bool:
        return self._parse_flag("_golden")

    @property
    def missed(self) -> bool:
        return self._parse_flag("_missed")

    @property
    def tainted(self) -> bool:
        return self._parse_flag("_tainted")

    @property
    def trust(self) -> float | None:
        return read_trust(self._get_cell("_trust"), self.report.table, self.line)

    @property
    def started_at(self) -> datetime | None:
        return self._parse_timestamp("_started_at")

    @property
    def submitted_at(self) -> datetime | None:
        return self._parse_timestamp("_created_at")

    @property
    def source(self) -> dict[str, str]:
        """The columns that are neither CrowdFlower's nor this question's."""
        return {name: self.cells[self.report.columns[name]] for name in self.report.source_columns}

    def _get_cell(self, name: str) -> str:
        index = self.report.columns.get(name)
        return "" if index is None else self.cells[index].strip()

    def _parse_flag(self, name: str) -> bool:
        return read_flag(self._get_cell(name), self.report.table, self.line)

    def _parse_timestamp(self, name: str) -> datetime | None:
        if not (text := self._get_cell(name)):
            return None
        for time_format in TIME_FORMATS:
            try:
                return datetime.strptime(text, time_format).replace(tzinfo=UTC)
            except ValueError:
                continue
        raise UserError(
            f"{self.report.table.format_location(self.line)}: {name} is {text!r}, not a time like 7/9/2014 21:09:49."
        )


class CrowdflowerReport:
    """`question` is the column of the answers. By default it is the first that is not CrowdFlower's own."""

    def __init__(self, table: InputTable, question: str | None = None) -> None:
        if not is_report(table):
            raise UserError(f"{table.name} is not a Full report, whose headers are spelled _unit_id and _worker_id.")
        self.table = table
        self.columns = {
            name.casefold() if name.startswith("_") else name: index for index, name in enumerate(table.header)
        }
        user_columns = [name for name in self.columns if not name.startswith("_")]
        question_index = table.find_column_index(question) if question else None
        if not user_columns or (question and question_index is None):
            raise UserError(
                f"{table.name} has no question {question or ''!r}. Its columns are: {', '.join(user_columns[:20])}."
            )
        # If the columns were reordered, only a `_gold` column distinguishes a question from the source columns.
        is_reordered = not table.header[0].startswith("_")
        default_question = next(
            (name for name in user_columns if is_reordered and f"{name}_gold" in user_columns), user_columns[0]
        )
        self.question = default_question if question_index is None else table.header[question_index]
        question_columns = {self.question + suffix for suffix in ("", "_gold", "_gold_reason")}
        self.source_columns = [name for name in user_columns if name not in question_columns]

    def __iter__(self) -> Iterator[CrowdflowerRow]:
        return (CrowdflowerRow(self, line, unit, worker, cells) for line, (unit, worker), cells in self.table)


def read_report(path: Path | str, question: str | None = None, *, name: str | None = None) -> CrowdflowerReport:
    return CrowdflowerReport(read_table(path, REQUIRED_COLUMNS, name=name), question)


def is_report(table: InputTable) -> bool:
    return {column_spec.name for column_spec in REQUIRED_COLUMNS} <= {name.casefold() for name in table.header}


def parse_selection(cell: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, cell.splitlines()))))


def read_flag(text: str, table: InputTable, line: int) -> bool:
    if (flag := FLAGS.get(text.casefold())) is None:
        raise UserError(f"{table.format_location(line)}: {text!r} is neither true nor false.")
    return flag


def read_trust(text: str, table: InputTable, line: int) -> float | None:
    if not text:
        return None
    try:
        trust = float(text.replace(",", "."))  # no number up to one has a thousands separator
    except ValueError:
        trust = -1
    if not 0 <= trust <= 1:
        raise UserError(f"{table.format_location(line)}: the trust is {text!r}, not a number from 0 to 1.")
    return trust
