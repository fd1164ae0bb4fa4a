"""Splits delimited lines into cells, tolerating unpaired quotes in hand-typed files."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.tables.cells import RawRows

NO_DELIMITER = "\udfff"  # no decoded text holds a lone surrogate
MAX_RECORD_LENGTH = 4 * limits.MAX_TEXT_LENGTH
csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_LENGTH))
_is_fully_quoted = re.compile(r'"(?:[^"]|"")*+"').fullmatch
_has_redundant_quotes = re.compile(r'(?:^|\t)"[^"\t]*"(?=\t|$)').search


@dataclass(frozen=True)
class CsvDialect:
    delimiter: str
    width: int = 0  # cells in a full row, where that is known
    # In a tab-separated file, "Hello" is a quotation unless the program that wrote it quotes cells freely.
    quotes_freely: bool = True
    spaced: bool = False  # typed with a space after each delimiter


def split_lines(source: Iterable[str], dialect: CsvDialect, name: str) -> RawRows:
    delimiter = dialect.delimiter
    lines = iter(source)
    pushback: list[str] = []
    consumed_lines: list[str] = []
    line_number = reread_count = 0

    def iterate_record_lines() -> Iterator[str]:
        length = len(consumed_lines[0])
        yield consumed_lines[0]
        while length < MAX_RECORD_LENGTH and (next_line := pushback.pop() if pushback else next(lines, "")):
            consumed_lines.append(next_line)
            length += len(next_line)
            yield next_line

    options = csv.reader((), delimiter=delimiter, strict=True, skipinitialspace=dialect.spaced).dialect
    while line := pushback.pop() if pushback else next(lines, ""):
        line_number += 1
        if '"' not in line and not dialect.spaced:
            yield line_number, line.rstrip("\r\n").split(delimiter)
            continue
        consumed_lines[:] = [line]
        try:
            cells = next(csv.reader(iterate_record_lines(), options))
        except csv.Error:
            cells = []
        if cells and _is_quoting_plausible(consumed_lines, dialect):
            yield line_number, cells
            line_number += len(consumed_lines) - 1
            continue
        cells = line.rstrip("\r\n").split(delimiter)
        reread_count += len(consumed_lines) - 1
        if reread_count > limits.MAX_ROWS or (delimiter != "\t" and 0 < dialect.width < len(cells)):
            raise UserError(
                f'{name}, line {line_number}: a quote (") is not paired, so the cells cannot be told apart.'
            )
        pushback.extend(reversed(consumed_lines[1:]))
        yield line_number, cells


def _is_quoting_plausible(lines: list[str], dialect: CsvDialect) -> bool:
    if dialect.delimiter != "\t":
        return True
    if len(lines) == 1:
        return dialect.quotes_freely or not _has_redundant_quotes(lines[0].rstrip("\r\n"))
    # Two unrelated quotes that pair up would merge all the rows between them into one cell.
    return not (lines[0].count("\t") >= dialect.width - 1 > 0 and lines[-1].count("\t") >= dialect.width - 1)


def detect_optional_quoting(lines: list[str]) -> bool:
    """Return whether tab-separated `lines` quote all text, as R does, or all text with a comma, as Excel does."""
    rows = [line.rstrip("\r\n").split("\t") for line in lines if "\t" in line]
    if len(rows) > 1 and sum(any(map(_is_fully_quoted, row)) for row in rows) >= 0.9 * len(rows):
        return True
    with_comma = [cell for row in rows for cell in row if "," in cell]
    bare_quotes = any('"' in cell and '"' not in (cell[0], cell[-1]) for row in rows for cell in row)
    return bool(with_comma) and not bare_quotes and all(map(_is_fully_quoted, with_comma))
