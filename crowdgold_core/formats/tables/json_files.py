"""JSON Lines, and a JSON array of the same records."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.tables.cells import RawRows, format_cell
from crowdgold_core.formats.tables.decoding import open_decoded
from crowdgold_core.formats.tables.source import TableSource, sample_rows
from crowdgold_core.formats.tables.text_files import scan_text_file
from crowdgold_core.input_checks import exceeds_nesting_limit

# An array is parsed whole, where lines are streamed.
MAX_ARRAY_BYTES = limits.MAX_UPLOAD_BYTES // 8


def open_json_source(path: Path, name: str, encoding: str, is_array: bool) -> TableSource:
    row_unit = "record" if is_array else "line"
    if is_array and path.stat().st_size > MAX_ARRAY_BYTES:
        raise UserError(f"{name} is a JSON array of more than {MAX_ARRAY_BYTES // 2**20} MB. Save it as JSON Lines.")
    column_indexes: dict[str, int] = {}
    names: list[str] = []

    single_object_error = UserError(
        f'{name} is one JSON object. Save an array of objects such as {{"text": "..."}}, or one a line.'
    )

    def iterate_values() -> Iterator[tuple[int, Any]]:
        with open_decoded(path, name, encoding) as file:
            if is_array:
                yield from enumerate(_parse_json(file.read(), name, 0), 1)
                return
            for number, line in enumerate(file, 1):
                if line.strip() == "{":
                    raise single_object_error
                if not line.isspace():
                    yield number, _parse_json(line, name, number)

    def iterate_records() -> RawRows:
        for number, value in iterate_values():
            record = {"text": value} if isinstance(value, str) else value
            if not isinstance(record, dict):
                raise UserError(f'{name}, {row_unit} {number} is not an object such as {{"text": "..."}}.')
            cells = [""] * len(names)
            for key, cell in record.items():
                if key not in column_indexes:
                    if len(names) == limits.MAX_COLUMNS:
                        raise UserError(
                            f"{name}, {row_unit} {number}: there are more than {limits.MAX_COLUMNS} different keys."
                        )
                    column_indexes[key] = len(names)
                    names.append(key)
                    cells.append("")
                if isinstance(cell, list | dict) and exceeds_nesting_limit(cell):
                    raise UserError(f"{name}, {row_unit} {number} is nested more than {limits.MAX_NESTING_DEPTH} deep.")
                cells[column_indexes[key]] = cell if type(cell) is str else format_cell(cell)
            yield number, cells

    row_count = sum(1 for _ in iterate_values()) if is_array else scan_text_file(path, name, encoding)[0]
    sample = sample_rows(iterate_records())  # learns the names; a key that first appears later is added then
    if len(sample) == 1 and all(cell.startswith(("[", "{")) for cell in sample[0][1]):
        raise single_object_error
    return TableSource(
        "JSON" if is_array else "JSON Lines", iterate_records, row_count, names, encoding=encoding, row_unit=row_unit
    )


def _parse_json(text: str, name: str, line: int) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        location = f"{name}, line {line}" if line else name
        if isinstance(error, RecursionError):
            raise UserError(f"{location} is nested more than {limits.MAX_NESTING_DEPTH} deep.") from None
        raise UserError(f"{location}: {error}.") from None
