"""Tables drawn with pipes, as Markdown and database shells write them."""

import re
from collections.abc import Iterable

from crowdgold_core.formats.tables.cells import RawRows
from crowdgold_core.formats.tables.layout import MAX_TITLE_ROWS

_is_separator_line = re.compile(r"(?=.*-)(?=.*[|+])[-|+: \t]+").fullmatch
_split_at_pipes = re.compile(r"(?<!\\)\|").split


def find_separator_line(head: list[str]) -> str | None:
    """Return the line under the header, such as `|---|---|`.

    Return "" if there is none, or None if `head` is not a pipe table.
    """
    lines = [line.strip() for line in head if line.strip()]
    first_index = next((index for index, line in enumerate(lines[:MAX_TITLE_ROWS]) if "|" in line), None)
    if first_index is None or len(lines) < first_index + 2:
        return None
    rows = lines[first_index:]
    # One of the texts in another kind of file may hold such a table.
    is_quoted = "".join(lines[:first_index]).count('"') % 2 or rows[0].partition("|")[0].count('"') % 2
    if is_quoted or sum("|" in row or bool(_is_separator_line(row)) for row in rows) < 0.8 * len(rows):
        return None
    if _is_separator_line(rows[1]):
        return rows[1]
    return "" if all(row.startswith("| ") and row.endswith(" |") for row in rows) else None


def split_rows(lines: Iterable[str], separator_line: str) -> RawRows:
    """Yield the rows of `lines`, stripping the padding of each cell. Quotes are literal."""
    for number, line in enumerate(map(str.strip, lines), 1):
        cells = [""] if line == separator_line else _split_at_pipes(line.removeprefix("|"))
        if len(cells) > 1 and not cells[-1]:
            cells.pop()
        yield number, [cell.strip().replace("\\|", "|") for cell in cells]
