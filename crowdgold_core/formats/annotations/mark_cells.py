"""An answer as one cell of JSON Lines, Parquet or another table."""

from collections.abc import Iterator
from typing import Any

from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.offsets import get_covered_text
from crowdgold_core.formats.annotations.sources import decode_json
from crowdgold_core.formats.tables import REASON, TEXT, ColumnSpec, InputTable
from crowdgold_core.schemes.answers import Answer
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.schemes.validation import validate_answer

MARKS_COLUMN = ColumnSpec("marks")
MARKED_TEXT_COLUMNS = (TEXT, MARKS_COLUMN, REASON.make_optional())


def serialize_marks(text: str, answer: Answer) -> list[dict[str, Any]]:
    """Return `answer` as a list of dicts. Each span includes the part of `text` that it covers."""
    cells = (
        {
            "layer": mark.layer,
            "id": mark.id,
            "text": get_covered_text(text, mark.ranges),
            "ranges": mark.ranges,
            "ends": mark.ends,
            "attributes": mark.attributes,
            "write_in": mark.write_in,
        }
        for mark in answer
    )
    return [{key: value for key, value in cell.items() if value} for cell in cells]


def read_marked_texts(table: InputTable, scheme: Scheme) -> Iterator[tuple[str, Answer, str]]:
    """Yield the text, answer and reason of each row of `table`, which was read with MARKED_TEXT_COLUMNS."""
    for line, (text, cell, reason), _ in table:
        marks = decode_json(cell, list[dict[str, Any]], table.format_location(line), "a list of marks")
        try:
            yield (
                text,
                validate_answer(scheme, [_drop_null_fields(mark | {"text": None}) for mark in marks], text),
                reason,
            )
        except UserError as error:
            raise UserError(f"{table.format_location(line)}: {error}") from None


def _drop_null_fields(mark: dict[str, Any]) -> dict[str, Any]:
    """Remove the null fields of `mark`. Parquet adds to every mark the fields that any mark has."""
    return {
        key: {name: element for name, element in value.items() if element is not None}
        if isinstance(value, dict)
        else value
        for key, value in mark.items()
        if value is not None
    }
