"""The interface between each file format and the table reader."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from crowdgold_core.formats.tables.cells import RawRow, RawRows

SAMPLE_ROWS = 300


@dataclass
class TableSource:
    kind: str  # in words, for a preview
    records: Callable[[], RawRows]
    size: int  # about how many lines or rows, for progress
    names: list[str] | None = None  # where the format names its own columns
    delimiter: str = ""
    encoding: str = ""
    row_unit: str = "line"
    plain: bool = False  # lines of text, not columns


def sample_rows(records: RawRows) -> list[RawRow]:
    return list(islice((record for record in records if "".join(record[1]).strip()), SAMPLE_ROWS))
