"""Table writers that accept rows in batches, so that one pass over the items can write every file."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow as pa

from crowdgold_core.formats.table_writers import append_csv, append_jsonl, format_text_column, open_parquet_writer

Rows = Sequence[Sequence[Any]]
ROW_GROUP_SIZE = 20_000
# Any other column is text, with what is nested as JSON, so that every split has the same types.
COLUMN_TYPES = {
    **dict.fromkeys(("confidence", "top_confidence", "trust", "credit"), pa.float64()),
    **dict.fromkeys(("simulated", "audit", "gold", "correct", "tainted", "counted"), pa.bool_()),
    "guidelines_version": pa.int64(),
    "ranges": pa.list_(pa.list_(pa.int64())),
}


class TextBatchWriter:
    """Writes CSV or JSON Lines, depending on the suffix of `path`."""

    def __init__(self, exit_stack: ExitStack, path: Path, columns: Sequence[str]) -> None:
        self._columns, self._is_csv = columns, path.suffix == ".csv"
        file: Any = path.open("w", encoding="utf-8", newline="") if self._is_csv else path.open("wb")
        self._file = exit_stack.enter_context(file)
        if self._is_csv:
            append_csv(self._file, [columns])

    def add_rows(self, rows: Rows) -> None:
        if self._is_csv:
            append_csv(self._file, rows)
        else:
            append_jsonl(self._file, self._columns, rows)


class ParquetBatchWriter:
    """Writes Parquet. The last `user_column_count` columns are text, whatever their names."""

    def __init__(self, exit_stack: ExitStack, path: Path, columns: Sequence[str], user_column_count: int = 0) -> None:
        standard_column_count = len(columns) - user_column_count
        column_types = [COLUMN_TYPES.get(name, pa.string()) for name in columns[:standard_column_count]] + [
            pa.string()
        ] * user_column_count
        self._schema = pa.schema(zip(columns, column_types, strict=True))
        self._waiting: list[Sequence[Any]] = []
        path.parent.mkdir(exist_ok=True)
        self._writer = exit_stack.enter_context(open_parquet_writer(path, self._schema))
        exit_stack.callback(self._flush_rows)

    def add_rows(self, rows: Rows) -> None:
        self._waiting += rows
        if len(self._waiting) >= ROW_GROUP_SIZE:
            self._flush_rows()

    def _flush_rows(self) -> None:
        if self._waiting:
            arrays = [
                format_text_column(values) if column_type == pa.string() else values
                for column_type, values in zip(self._schema.types, zip(*self._waiting, strict=True), strict=True)
            ]
            self._waiting = []
            self._writer.write_table(pa.table(arrays, schema=self._schema))
