"""Compares the labels and numbers of a released table with the recomputed one. Titles and captions are wording."""

import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest

from crowdgold_core.formats.releases.latex import LATEX_ESCAPES, WHITESPACE_PATTERN
from crowdgold_core.formats.releases.tokens import find_value_differences
from crowdgold_core.formats.tables.formulas import needs_formula_escape
from crowdgold_core.scoring.metrics.tables import MetricsCell, MetricsTable

NumberedRow = tuple[int, list[str]]  # with its line number
LATEX_CELL_SEPARATOR = re.compile(r"(?<!\\)&")
LATEX_CHARACTERS = {escape: character for character, escape in LATEX_ESCAPES.items()} | {"$-$": "-"}
LATEX_ESCAPE = re.compile("|".join(map(re.escape, LATEX_CHARACTERS)))
DECIMAL_PATTERN = re.compile(r"-?\d+(,\d{3})*(\.\d+)?")


def parse_latex_rows(lines: Iterable[tuple[int, str]]) -> Iterator[NumberedRow]:
    """Every table has two columns or more, so a line is a row if it holds a cell separator."""
    for line_number, line in lines:
        cells = LATEX_CELL_SEPARATOR.split(line.strip().removesuffix("\\\\"))
        if len(cells) > 1:
            yield line_number, [LATEX_ESCAPE.sub(lambda match: LATEX_CHARACTERS[match[0]], cell) for cell in cells]


def find_table_differences(
    rows: Iterable[NumberedRow], table: MetricsTable, *, is_latex: bool
) -> Iterator[tuple[int, str]]:
    """Yield (line number, message) for each of `rows`, header included, that differs from `table`."""
    header = [
        MetricsCell(title, data=None if index in table.label_columns else ())
        for index, title in enumerate(table.columns)
    ]
    line_number = 0
    for row, expected_cells in zip_longest(rows, [header, *table.cells]):
        if row is None:
            yield line_number + 1, "rows are missing from here"
            return
        line_number, texts = row
        if expected_cells is None:
            yield line_number, "the record gives no such row"
        elif len(texts) != len(expected_cells):
            yield line_number, f"it has {len(texts):,} columns, but the record gives {len(expected_cells):,}"
        else:
            for column_number, (text, cell) in enumerate(zip(texts, expected_cells, strict=True), 1):
                if not _matches_cell(text, cell, is_latex=is_latex):
                    expected = "nothing" if cell.value is None else repr(str(cell.value)[:40])
                    actual = text.strip()[:40]
                    yield line_number, f"column {column_number} has {actual!r}, but the record gives {expected}"
                    break


def _matches_cell(text: str, cell: MetricsCell, *, is_latex: bool) -> bool:
    if cell.data is not None:
        return not cell.data or not any(find_value_differences([(0, text)], cell.data))
    if cell.value is None:
        return not re.search(r"\d", text)
    if not isinstance(cell.value, str):
        return bool(DECIMAL_PATTERN.fullmatch(text.strip())) and float(text.replace(",", "")) == cell.value
    if is_latex:
        return text.strip() == WHITESPACE_PATTERN.sub(" ", cell.value).strip()
    return text == (f"'{cell.value}" if needs_formula_escape(cell.value) else cell.value)
