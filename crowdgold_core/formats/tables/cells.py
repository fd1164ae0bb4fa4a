"""Formats typed cell values as text."""

import datetime
from collections.abc import Iterator
from typing import Any

import msgspec

RawRow = tuple[int, list[str]]  # a line or row number from 1, and its cells
RawRows = Iterator[RawRow]


def format_cell(value: Any) -> str:
    match value:
        case str():
            return value
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case float() if value != value:
            return ""
        case float() if value.is_integer() and abs(value) < 1e21:
            # Spreadsheets, and data frames with a gap in a column, hold the id 7 as 7.0.
            return str(int(value))
        case list() | tuple() | dict():
            return msgspec.json.encode(value, enc_hook=str).decode()
        case datetime.date() | datetime.time():
            return value.isoformat()
        case bytes():
            return value.decode(errors="backslashreplace")
    return str(value)
