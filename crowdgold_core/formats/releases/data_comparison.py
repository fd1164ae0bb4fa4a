"""Compares a released data file with the one derived from the record."""

import csv
import filecmp
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from crowdgold_core.formats.releases.reader import MAX_LINE_BYTES, read_release_lines

NumberedLine = tuple[int, str]
MAX_DIFFERENCES_PER_FILE = 10
LOOKAHEAD_LINES = 500  # lines, to find where two files agree again
EXCERPT_LENGTH = 40
# The crowd model uses single precision, so a probability may round differently on another machine.
ROUNDING_TOLERANCE = 1.01e-4
# The reason that an item or a metric has no value is wording, and is not compared.
REASON_COLUMN = "why"
UNDEFINED_REASON_PATTERN = re.compile(r'(?<="undefined": ").+(?=")')

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


def find_file_differences(released: Path, derived: Path, name: str, *, uses_crowd_model: bool) -> Iterator[str]:
    if filecmp.cmp(released / name, derived / name, shallow=False):
        return
    readers = {"figures.json": _read_metrics_lines, "undecided.csv": _read_undecided_lines}
    unit, read_lines = "line", readers.get(Path(name).name, read_text_lines)
    if name.endswith(".parquet"):
        unit, read_lines = "row", _read_parquet_rows
    if reason := unit == "row" and _get_incomparable_reason(released / name, derived / name):
        yield f"{name}: {reason}"
        return
    is_equal = _is_equal_within_tolerance if uses_crowd_model and name.endswith((".parquet", ".jsonl")) else str.__eq__
    yield from format_differences(
        name, _diff_lines(read_lines(released, name), read_lines(derived, name), is_equal), unit
    )


def format_differences(name: str, differences: Iterable[tuple[int, str]], unit: str = "line") -> Iterator[str]:
    """Yield a message for each of the first `differences` in the file `name`, which they may be reading lazily."""
    try:
        for count, (number, message) in enumerate(differences):
            if count == MAX_DIFFERENCES_PER_FILE:
                yield f"{name}: more differences follow, from {unit} {number}"
                break
            yield f"{name}, {unit} {number}: {message}"
    except (pa.ArrowException, OSError, UnicodeError, csv.Error):
        yield f"{name}: it is damaged"


def _diff_lines(
    released: Iterable[NumberedLine], derived: Iterable[NumberedLine], is_equal: Callable[[str, str], bool]
) -> Iterator[tuple[int, str]]:
    sources, actual, expected, last_line_number = (
        (iter(released), iter(derived)),
        deque[NumberedLine](),
        deque[NumberedLine](),
        0,
    )

    def fill_windows(lines: int) -> None:
        for window, source in zip((actual, expected), sources, strict=True):
            window.extend(islice(source, max(0, lines - len(window))))

    while True:
        fill_windows(2)
        if not actual and not expected:
            return
        number = actual[0][0] if actual else last_line_number + 1
        missing_count = extra_count = 1
        if not (actual and expected and is_equal(actual[0][1], expected[0][1])):
            fill_windows(LOOKAHEAD_LINES)
            missing_count, extra_count = _measure_gap(actual, expected, is_equal)
            if missing_count and extra_count:
                yield number, _describe_change(actual[0][1], expected[0][1])
            elif missing_count:
                yield number, f"{missing_count:,} missing here, starting with {_format_excerpt(expected[0][1])}"
            else:
                yield number, f"{extra_count:,} too many here, starting with {_format_excerpt(actual[0][1])}"
        for _ in range(missing_count):
            expected.popleft()
        for _ in range(extra_count):
            last_line_number = actual.popleft()[0]


def _measure_gap(
    actual: deque[NumberedLine], expected: deque[NumberedLine], is_equal: Callable[[str, str], bool]
) -> tuple[int, int]:
    """Return how many lines are missing and extra before `actual` and `expected` match again.

    (1, 1) is a changed line.
    """
    if not actual or not expected:
        return len(expected), len(actual)
    if len(actual) > 1 and len(expected) > 1 and is_equal(actual[1][1], expected[1][1]):
        return 1, 1
    if missing_count := next((index for index, (_, line) in enumerate(expected) if is_equal(actual[0][1], line)), 0):
        return missing_count, 0
    extra_count = next((index for index, (_, line) in enumerate(actual) if is_equal(line, expected[0][1])), 0)
    return (0, extra_count) if extra_count else (1, 1)


def _describe_change(actual: str, expected: str) -> str:
    mismatch_indexes = (
        index
        for index, (actual_character, expected_character) in enumerate(zip(actual, expected, strict=False))
        if actual_character != expected_character
    )
    start = max(0, next(mismatch_indexes, min(len(actual), len(expected))) - EXCERPT_LENGTH // 2)
    return f"it has {_format_excerpt(actual, start)}, but the record gives {_format_excerpt(expected, start)}"


def _format_excerpt(line: str, start: int = 0) -> str:
    return f"{'…' * bool(start)}{line[start : start + EXCERPT_LENGTH]!r}{'…' * (len(line) > start + EXCERPT_LENGTH)}"


def _is_equal_within_tolerance(actual: str, expected: str) -> bool:
    if actual == expected:
        return True
    try:
        (actual_row, actual_probabilities), (expected_row, expected_probabilities) = (
            _split_probabilities(actual),
            _split_probabilities(expected),
        )
    except (msgspec.DecodeError, RecursionError):
        return False
    is_close = actual_probabilities.keys() == expected_probabilities.keys() and all(
        abs(actual_probabilities[key] - expected_probabilities[key]) < ROUNDING_TOLERANCE
        for key in actual_probabilities
    )
    return is_close and actual_row == expected_row


def _split_probabilities(line: str) -> tuple[dict[str, Any], dict[str, float]]:
    row = msgspec.json.decode(line, type=dict[str, Any])
    probabilities = row.pop("distribution", {})
    probabilities = msgspec.convert(
        msgspec.json.decode(probabilities) if isinstance(probabilities, str) else probabilities, dict[str, float]
    )
    return row, probabilities | {"": msgspec.convert(row.pop("confidence", 0), float)}


def _get_incomparable_reason(released: Path, derived: Path) -> str:
    def get_uncompressed_size(file: pq.ParquetFile) -> int:
        return sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))

    try:
        with pq.ParquetFile(released) as actual, pq.ParquetFile(derived) as expected:
            if get_uncompressed_size(actual) > 100 * get_uncompressed_size(expected) + 2**20:
                return "it unpacks to far more than the record gives"
            schemas = [
                [(field.name, _normalize_type_name(field.type)) for field in file.schema_arrow]
                for file in (actual, expected)
            ]
            return "" if schemas[0] == schemas[1] else "its columns are not those that the record gives"
    except (pa.ArrowException, OSError, UnicodeError):
        return "it is damaged"


def _normalize_type_name(arrow_type: pa.DataType) -> str:
    return str(arrow_type).replace("large_", "")


def _read_parquet_rows(root: Path, name: str) -> Iterator[NumberedLine]:
    """Parquet's bytes depend on the library's version, so its rows are compared instead."""
    with pq.ParquetFile(root / name) as file:
        rows = (row for batch in file.iter_batches(batch_size=256) for row in batch.to_pylist())
        if Path(name).stem == "undecided":
            rows = (row | {REASON_COLUMN: bool(row[REASON_COLUMN])} for row in rows)
        yield from enumerate((msgspec.json.encode(row).decode() for row in rows), 1)


def read_text_lines(root: Path, name: str) -> Iterator[NumberedLine]:
    return enumerate((line.decode(errors="surrogateescape") for line in read_release_lines(root, name)), 1)


def read_csv_rows(root: Path, name: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the number of its last line."""
    reader = csv.reader(line for _, line in read_text_lines(root, name))
    for row in reader:
        yield reader.line_num, row


def _read_metrics_lines(root: Path, name: str) -> Iterator[NumberedLine]:
    return ((number, UNDEFINED_REASON_PATTERN.sub("…", line)) for number, line in read_text_lines(root, name))


def _read_undecided_lines(root: Path, name: str) -> Iterator[NumberedLine]:
    reason_index = None
    for number, row in read_csv_rows(root, name):
        if number == 1 and REASON_COLUMN in row:
            reason_index = row.index(REASON_COLUMN)
        elif reason_index is not None and reason_index < len(row) and row[reason_index]:
            row[reason_index] = "…"
        yield number, repr(row)
