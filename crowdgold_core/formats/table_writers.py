"""Streaming writers. Each takes column names and rows of values in that order, and returns how many rows it wrote."""

import csv
import pickle
import re
import tempfile
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import msgspec

from crowdgold_core.batching import split_into_batches
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.tables.cells import format_cell
from crowdgold_core.formats.tables.formulas import needs_formula_escape

Rows = Iterable[Sequence[Any]]
XLSX_MAX_ROWS = 1_048_576
XLSX_MAX_CELL_LENGTH = 32_767  # in UTF-16 units
XLSX_MAX_EXACT_INTEGER = 10**15
PARQUET_BATCH_SIZE = 20_000
_NUMERIC_TYPES = (int, float)
_XLSX_SPECIAL = re.compile(r"_(?=x[0-9A-Fa-f]{4})|[\x00-\x08\x0b-\x1f\ufffe\uffff]")


def stream_csv(stream: TextIO, columns: Sequence[str], rows: Rows) -> int:
    return append_csv(stream, chain([columns], rows)) - 1


def append_csv(stream: TextIO, rows: Rows) -> int:
    """Write `rows` to `stream` and return their count.

    Text that a spreadsheet would evaluate is escaped with a leading apostrophe, which `read_table` removes.
    """
    write_plain = csv.writer(stream, lineterminator="\n").writerow
    # The reader recognizes an escaped cell by its quotes, and Python 3.11 would leave a lone CR unquoted.
    write_quoted = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC).writerow
    may_need_escaping = re.compile(r"\0[-=+@'\s＝＋－＠]|\r").search
    row_count = 0
    for row in rows:
        row_count += 1
        cells = [
            cell_value
            if type(cell_value) is str
            else str(cell_value)
            if type(cell_value) in _NUMERIC_TYPES and cell_value == cell_value
            else format_cell(cell_value)
            for cell_value in row
        ]
        if may_need_escaping("\0" + "\0".join(cells)):
            escaped = [
                f"'{cell}" if type(value) not in _NUMERIC_TYPES and needs_formula_escape(cell) else cell
                for value, cell in zip(row, cells, strict=True)
            ]
            if escaped != cells or any("\r" in cell for cell in cells):
                write_quoted(escaped)
                continue
        write_plain(cells)
    return row_count


def write_csv(path: Path | str, columns: Sequence[str], rows: Rows) -> int:
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        return stream_csv(file, columns, rows)


def write_jsonl(path: Path | str, columns: Sequence[str], rows: Rows) -> int:
    with Path(path).open("wb") as file:
        return append_jsonl(file, columns, rows)


def append_jsonl(file: BinaryIO, columns: Sequence[str], rows: Rows) -> int:
    row_count = 0
    for row in rows:
        file.write(encode_json_line(dict(zip(columns, row, strict=True))))
        row_count += 1
    return row_count


def encode_json_line(value: object) -> bytes:
    line = msgspec.json.encode(value)
    if not line.isascii():
        # Some readers take these three for line ends.
        for separator in "\x85\u2028\u2029":
            line = line.replace(separator.encode(), b"\\u%04x" % ord(separator))
    return line + b"\n"


def write_xlsx(path: Path | str, columns: Sequence[str], rows: Rows) -> int:
    """Write an XLSX file and return the row count. Text goes in string cells, which are never evaluated or rounded."""
    import xlsxwriter

    row_count = 0
    with tempfile.TemporaryDirectory() as temporary_directory:
        options = {"constant_memory": True, "tmpdir": temporary_directory, "use_zip64": True, "nan_inf_to_errors": True}
        try:
            with Path(path).open("wb") as file, xlsxwriter.Workbook(file, options) as workbook:
                sheet = workbook.add_worksheet()
                # XlsxWriter's own escaping misses two `_xHHHH_` that share an underscore, and the text would change.
                sheet._escape_control_characters = _escape_xlsx_text
                sheet.freeze_panes(1, 0)
                for column_index, name in enumerate(columns):
                    sheet.set_column(column_index, column_index, 80 if name in ("text", "sentence") else 14)
                for row_count, row in enumerate(chain([columns], rows)):
                    if row_count == XLSX_MAX_ROWS:
                        raise UserError(
                            f"XLSX holds {XLSX_MAX_ROWS - 1:,} rows at most. Export CSV, JSON Lines or Parquet."
                        )
                    for column_index, value in enumerate(row):
                        if type(value) in _NUMERIC_TYPES and abs(value) < XLSX_MAX_EXACT_INTEGER:
                            sheet.write_number(row_count, column_index, value)
                        elif text := format_cell(value):
                            _write_text(sheet, row_count, column_index, text, columns[column_index])
        except UserError:
            Path(path).unlink()
            raise
    return row_count


def _write_text(sheet: Any, row: int, column: int, text: str, name: str) -> None:
    if len(text) > XLSX_MAX_CELL_LENGTH // 2 and len(text.encode("utf-16-le")) > 2 * XLSX_MAX_CELL_LENGTH:
        raise UserError(
            f"The {name} of row {row} is longer than the {XLSX_MAX_CELL_LENGTH:,} characters that an XLSX cell holds."
            " Export CSV, JSON Lines or Parquet."
        )
    sheet.write_string(row, column, text)


def _escape_xlsx_text(text: str) -> str:
    return _XLSX_SPECIAL.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def open_parquet_writer(path: Path | str, schema: Any) -> Any:
    """Return a `pyarrow.parquet.ParquetWriter` for `path` with the Arrow `schema`. The caller closes it."""
    import pyarrow.parquet as pq

    return pq.ParquetWriter(path, schema, compression="zstd")


def format_text_column(values: Iterable[Any]) -> list[str | None]:
    """Return `values` as text for a Parquet column, with None kept as null."""
    return [value if value is None or type(value) is str else format_cell(value) for value in values]


def write_parquet(path: Path | str, columns: Sequence[str], rows: Rows) -> int:
    """Lists and dicts stay nested. A column whose values have no common type is written as text."""
    import pyarrow as pa

    types: list[Any] = [pa.null()] * len(columns)
    row_count = batch_count = 0
    # The last row may change a column's type, so the rows are spooled to disk until all have been read.
    with tempfile.TemporaryFile() as spool:
        for batch in split_into_batches(rows, PARQUET_BATCH_SIZE):
            values = list(zip(*batch, strict=True))
            types = [_promote_type(current_type, column) for current_type, column in zip(types, values, strict=True)]
            pickle.dump(values, spool)
            row_count += len(batch)
            batch_count += 1
        spool.seek(0)
        types = [
            None if arrow_type is not None and "struct<>" in str(arrow_type) else arrow_type for arrow_type in types
        ]
        schema = pa.schema(
            (name, pa.string() if arrow_type in (None, pa.null()) else arrow_type)
            for name, arrow_type in zip(columns, types, strict=True)
        )
        with open_parquet_writer(path, schema) as writer:
            for _ in range(batch_count):
                arrays = [
                    format_text_column(column) if arrow_type is None else column
                    for arrow_type, column in zip(types, pickle.load(spool), strict=True)
                ]
                writer.write_table(pa.table(arrays, schema=schema))
    return row_count


def _promote_type(current_type: Any, values: Sequence[Any]) -> Any:
    """Return the Arrow type that holds both `current_type` and `values`, or None if there is none."""
    import pyarrow as pa

    if current_type is None:
        return None
    try:
        schemas = [pa.schema([("column", arrow_type)]) for arrow_type in (current_type, pa.array(values).type)]
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except (pa.ArrowException, OverflowError):
        return None
