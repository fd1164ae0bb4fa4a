"""Opens a table file and maps the requested column specs to its columns."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.tables import layout
from crowdgold_core.formats.tables.cells import RawRow
from crowdgold_core.formats.tables.column_specs import GENRE, ID, LABEL, TEXT, ColumnSpec, normalize_header
from crowdgold_core.formats.tables.format_detection import open_source
from crowdgold_core.formats.tables.source import sample_rows
from crowdgold_core.formats.tables.table import InputTable

NO_COLUMN = "none"


def read_table(
    path: Path | str,
    roles: Sequence[ColumnSpec] = (),
    *,
    columns: Mapping[str, str | int | None] | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    name: str | None = None,
) -> InputTable:
    """Open the table at `path` and resolve the columns of `roles`. The rows are read on each iteration.

    `columns` maps a spec's name to a header, a 1-based number or "none". `header` states whether there is a header row;
    None detects it. `name` is the file's name in messages.
    """
    path = Path(path)
    name = name or path.name
    explicit_columns = {
        spec: str(column).strip() for spec, column in (columns or {}).items() if column not in (None, "")
    }
    numbers = [int(column) for column in explicit_columns.values() if _is_number(column)]
    expected_headers = {normalize_header(spelling) for spec in roles or (TEXT, ID, LABEL) for spelling in spec.headers}
    expected_headers |= {
        normalize_header(column)
        for column in explicit_columns.values()
        if not _is_number(column) and column != NO_COLUMN
    }
    expected_headers |= {spec.name for spec in (ID, LABEL, GENRE)}
    source = open_source(path, name, encoding, set() if header is False else expected_headers, max(numbers, default=0))
    sample = sample_rows(source.records())
    if not sample:
        raise UserError(f"{name} is empty.")
    table = InputTable(name, source, roles, list(source.names or []), {})
    if not encoding and source.encoding.startswith("cp"):
        table.guesses.append(
            f"it is not UTF-8, and was read as {source.encoding}. If letters look wrong, name its encoding."
        )
    if source.names is None:
        sample = _locate_header(table, sample, expected_headers, header)
    if len(table.header) > limits.MAX_COLUMNS:
        raise UserError(f"{name} has more than {limits.MAX_COLUMNS} columns.")
    if any("\0" in cell for cell in table.header):
        raise UserError(f"{name}: the header holds a NUL character. Name the encoding if the file is UTF-16.")
    _assign_columns(table, sample, explicit_columns)
    width = len(table.header)
    table.last_values = frozenset(cells[-1] for _, cells in sample if len(cells) == width)
    return table


def _is_number(column: str) -> bool:
    return column.isdecimal() and len(column) < 9


def _locate_header(
    table: InputTable, sample: list[RawRow], expected_headers: set[str], header: bool | None
) -> list[RawRow]:
    """Set the header and first data line of `table`, and return the data rows of `sample`."""
    source = table.source
    header_match = (
        None if header is False else layout.find_header(sample[:1] if source.plain else sample, expected_headers)
    )
    start = header_match.position if header_match else layout.find_first_full_row(sample)
    if not header_match and not header and not layout.is_probable_header(sample[start:]):
        start = _skip_title_rows(sample, start)
    if start:
        table.guesses.append(
            f"the table starts on {source.row_unit} {sample[start][0]}; what is above it was left out."
        )
    table.first_line = sample[start][0]
    if header_match or header or (header is None and layout.is_probable_header(sample[start:])):
        table.header_cells = sample[start][1]
        table.first_line += 1
        start += 1
    body = sample[start:]
    cells = table.header_cells or []
    # Spreadsheets pad every row to one width, so a rare longer row is malformed.
    table.padded_width = len(cells) or layout.get_modal_width(body)
    max_width = max((layout.get_filled_width(row) for _, row in body), default=0)
    width = max(min(max_width, table.padded_width), layout.get_filled_width(cells)) if cells else table.padded_width
    table.header = [cell.strip() for cell in (cells + [""] * width)[:width]]
    return body


def _skip_title_rows(sample: list[RawRow], start: int) -> int:
    """Return `start` if the first column below it holds ids, and otherwise 0: the one-cell rows are then data."""
    has_id_column = all(len(cells[0].split()) <= 1 for _, cells in sample[start:])
    return start if has_id_column else 0


def _assign_columns(table: InputTable, body: list[RawRow], explicit_columns: dict[str, str]) -> None:
    has_header = any(table.header)
    unassigned_specs = [spec for spec in table.roles if spec.name not in explicit_columns]
    for spec_name, column in explicit_columns.items():
        index = table.find_column_index(column)
        if _is_number(column) and 1 <= int(column) <= len(table.header):
            index = int(column) - 1
        if index is not None:
            table.taken[spec_name] = index
        elif column != NO_COLUMN:
            raise UserError(f"{table.name} has no column {column!r} for the {spec_name}. {_describe_columns(table)}")
    _match_headers(table, unassigned_specs)
    if not has_header or any(spec.required and spec.name not in table.taken for spec in unassigned_specs):
        inferred = layout.infer_names(body, len(table.header), table.roles, table.taken.get("text"))
        previously_assigned = set(table.taken)
        if not has_header:
            explicit_names = {index: spec for spec, index in table.taken.items()}
            table.header = [
                explicit_names.get(column_index, "" if name in explicit_columns else name)
                for column_index, name in enumerate(inferred)
            ]
            if "sentence_clause" in inferred and any(spec.name == "sentence_id" for spec in table.roles):
                table.header[1] = "sentence_clause"
                table.taken.setdefault("sentence_id", 1)
            _match_headers(table, unassigned_specs)
        elif (
            "text" in inferred and "text" not in explicit_columns and inferred.index("text") not in table.taken.values()
        ):
            table.taken.setdefault("text", inferred.index("text"))
        guessed = [
            f"column {index + 1} as the {spec}"
            for spec, index in table.taken.items()
            if spec not in previously_assigned
        ]
        if guessed and len(table.header) > 1:
            cause = "no column is called text" if has_header else "there is no header"
            table.guesses.append(f"{cause}; took {', '.join(guessed)}.")
    for spec in table.roles:
        if spec.required and spec.name not in table.taken:
            hint = f" Name the column, or give it the header {spec.name!r}." * has_header
            raise UserError(
                f"{table.name}: cannot tell which column holds the {spec.name}."
                f" {_describe_columns(table, has_header)}{hint}"
            )
    for index, name in enumerate(table.header):
        name = name or f"column {index + 1}"
        table.header[index] = f"{name} ({index + 1})" if name in table.header[:index] else name


def _match_headers(table: InputTable, roles: list[ColumnSpec]) -> None:
    """Assign columns by header. A spec's name takes precedence over another's synonym, and no column is used twice."""
    for rank in range(max((len(spec.headers) for spec in roles), default=0)):
        for spec in roles:
            if spec.name not in table.taken and rank < len(spec.headers):
                index = table.find_column_index(spec.headers[rank])
                if index is not None and index not in table.taken.values():
                    table.taken[spec.name] = index


def _describe_columns(table: InputTable, has_header: bool = True) -> str:
    if not has_header or not any(table.header):
        count = len(table.header)
        return f"It has {count} column{'s' * (count > 1)} and no header: add one, or name the column by its number."
    names = ", ".join(repr(name[:40]) for name in table.header[:20])
    return f"Its columns are {names}{', ...' * (len(table.header) > 20)}."
