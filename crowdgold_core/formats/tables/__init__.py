"""The table reader: CSV and other delimited text, XLSX, JSON Lines, Parquet and plain text."""

from crowdgold_core.formats.tables.column_specs import (
    CLAUSE_TEXT,
    GENRE,
    ID,
    ITEM,
    LABEL,
    REASON,
    SENTENCE_ID,
    TEXT,
    WORKER,
    ColumnSpec,
)
from crowdgold_core.formats.tables.decoding import open_text
from crowdgold_core.formats.tables.reader import NO_COLUMN, read_table
from crowdgold_core.formats.tables.table import InputTable

__all__ = [
    "CLAUSE_TEXT", "GENRE", "ID", "ITEM", "LABEL", "NO_COLUMN", "REASON", "SENTENCE_ID", "TEXT", "WORKER",
    "ColumnSpec", "InputTable", "open_text", "read_table",
]  # fmt: skip
