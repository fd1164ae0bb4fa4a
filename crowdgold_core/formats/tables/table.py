"""A table whose columns are known, as a stream of rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile
from operator import itemgetter

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.tables.column_specs import ColumnSpec, normalize_header
from crowdgold_core.formats.tables.layout import get_filled_width
from crowdgold_core.formats.tables.source import TableSource

TableRow = tuple[int, list[str], list[str]]  # line number, the value of each column spec in order, all cells


@dataclass
class InputTable:
    name: str
    source: TableSource
    roles: Sequence[ColumnSpec]
    header: list[str]  # a name for every column, invented where the file has none
    taken: dict[str, int]  # the 0-based column of each spec that was matched
    header_cells: list[str] | None = None  # the header row as it stands in the file
    first_line: int = 1
    padded_width: int = 0  # counts the columns at the right that have no name and started empty
    guesses: list[str] = field(default_factory=list)
    last_values: frozenset[str] = frozenset()  # seen in the last column
    skipped: list[int] = field(default_factory=list)
    rejoined: list[int] = field(default_factory=list)

    def find_column_index(self, header: str) -> int | None:
        """Return the index of the column `header`, matched exactly or else ignoring case and spacing, or None."""
        for normalize in (str.strip, str.casefold, normalize_header):
            spellings = [normalize(name) for name in self.header]
            if normalize(header) and normalize(header) in spellings:
                return spellings.index(normalize(header))
        return None

    def format_location(self, line: int) -> str:
        """Return the file name and `line` as a location for messages."""
        return f"{self.name}, {self.source.row_unit} {line}"

    @property
    def notes(self) -> list[str]:
        """What the user should know about how the file was read. Complete once the rows have been read."""
        required_names = " or ".join(spec.name for spec in self.roles if spec.if_empty == "skip")
        lines_by_problem = {
            f"left out for having no {required_names}": self.skipped,
            "had more cells than the table has columns, and the rest was kept in the text": self.rejoined,
        }
        notes = [f"{self.name}: {guess}" for guess in self.guesses]
        for problem, lines in lines_by_problem.items():
            if lines:
                line_list = ", ".join(map(str, lines[:5])) + (f" and {len(lines) - 5:,} more" if len(lines) > 5 else "")
                notes.append(f"{self.name}, {self.source.row_unit}{'s' * (len(lines) > 1)} {line_list}: {problem}.")
        return notes

    def __iter__(self) -> Iterator[TableRow]:
        self.skipped, self.rejoined = [], []
        width = len(self.header)
        # A temporary empty cell is appended to each row as the value of absent columns.
        select_cells = itemgetter(*(self.taken.get(spec.name, -1) for spec in self.roles), -1, -1)
        spec_count = len(self.roles)
        text_index = next((index for index, spec in enumerate(self.roles) if spec.name == "text"), None)
        nonempty_specs = [(index, spec) for index, spec in enumerate(self.roles) if spec.if_empty != "keep"]
        compound_id_index = self._find_compound_sentence_id()
        # Where files were joined, the header comes again, perhaps after a byte-order mark.
        first, *rest = self.header_cells or [""]
        repeated_header = [[first, *rest], [f"\ufeff{first}", *rest]] if rest and width > 1 else []
        row_count = character_count = 0
        for line, cells in dropwhile(lambda record: record[0] < self.first_line, self.source.records()):
            joined = "".join(cells)
            if not joined or joined.isspace() or cells in repeated_header:
                continue
            row_count += 1
            character_count += len(joined)
            if "\0" in joined or len(joined) > limits.MAX_TEXT_LENGTH or row_count > limits.MAX_ROWS:
                self._validate_row(line, row_count, cells)
            if character_count > limits.MAX_UNPACKED_BYTES:
                raise UserError(f"{self.name} unpacks to more than {limits.MAX_UNPACKED_BYTES // 2**20:,} MB.")
            if len(cells) != width:
                cells = self._fit_row_width(line, cells)
                width = len(self.header)
            cells.append("")
            selected = select_cells(cells)[:spec_count]
            cells.pop()
            values = [value.strip() for value in selected]
            if "" in values and (missing_specs := [spec for index, spec in nonempty_specs if not values[index]]):
                if all(spec.if_empty == "refuse" for spec in missing_specs):
                    raise UserError(f"{self.format_location(line)} has no {missing_specs[0].name}.")
                self.skipped.append(line)
                continue
            if text_index is not None and values[text_index]:
                values[text_index] = selected[text_index]
            if compound_id_index is not None:
                values[compound_id_index] = values[compound_id_index].rpartition("_")[0]
            yield line, values, cells

    def _find_compound_sentence_id(self) -> int | None:
        """The published clause corpus names a clause's sentence and its own number in one cell: `10000_1`."""
        column = self.taken.get("sentence_id")
        if column is None or self.header[column] != "sentence_clause":
            return None
        return [spec.name for spec in self.roles].index("sentence_id")

    def _validate_row(self, line: int, row_number: int, cells: list[str]) -> None:
        if row_number > limits.MAX_ROWS:
            raise UserError(f"{self.name} has more than {limits.MAX_ROWS:,} rows.")
        location = self.format_location(line) + (f" (row {row_number} of the data)" if row_number != line else "")
        if any("\0" in cell for cell in cells):
            raise UserError(f"{location} holds a NUL character. Remove it, or name the encoding if the file is UTF-16.")
        if max(map(len, cells)) > limits.MAX_TEXT_LENGTH:
            raise UserError(f"{location} has a cell of more than {limits.MAX_TEXT_LENGTH:,} characters.")

    def _fit_row_width(self, line: int, cells: list[str]) -> list[str]:
        if self.source.names is not None:
            self.header += self.source.names[len(self.header) :]
        elif len(self.header) < (filled := get_filled_width(cells)) <= min(self.padded_width, limits.MAX_COLUMNS):
            self.header += [f"column {index + 1}" for index in range(len(self.header), filled)]
        width = len(self.header)
        extra_count = get_filled_width(cells) - width
        if extra_count <= 0:
            return cells[:width] + [""] * (width - len(cells))
        text_index, delimiter = self.taken.get("text"), self.source.delimiter
        has_embedded_tab = delimiter == "\t" and cells[width - 1] not in self.last_values
        if text_index is None or not delimiter or not (text_index == width - 1 or has_embedded_tab):
            raise UserError(
                f"{self.format_location(line)} has {width + extra_count} cells where the table has {width} columns."
                + (f" Put quotes around a cell that holds {delimiter!r}." if delimiter else "")
            )
        self.rejoined.append(line)
        end = text_index + extra_count + 1
        cells = [*cells[:text_index], delimiter.join(cells[text_index:end]), *cells[end : width + extra_count]]
        self._validate_row(line, line, cells)
        return cells
