"""Locates a table's header row, and infers the columns of a table that has none."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from crowdgold_core.formats.tables.cells import RawRow
from crowdgold_core.formats.tables.column_specs import ColumnSpec, normalize_header

MAX_TITLE_ROWS = 30
_is_numeric = re.compile(r"\s*[-+]?\d+([._]\d+)?\s*").fullmatch


@dataclass(frozen=True)
class HeaderMatch:
    position: int  # in the sample
    matches: int  # the number of expected headers in the row


def get_filled_width(cells: list[str]) -> int:
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width


def get_modal_width(sample: list[RawRow]) -> int:
    widths = Counter(len(cells) for _, cells in sample)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def find_header(sample: list[RawRow], expected_headers: set[str]) -> HeaderMatch | None:
    """Return the row near the top of `sample` that matches most `expected_headers`, unless it resembles data."""
    best = None
    for row_index, (_, cells) in enumerate(sample[:MAX_TITLE_ROWS]):
        matching_indexes = [
            index for index, cell in enumerate(cells) if len(cell) < 200 and normalize_header(cell) in expected_headers
        ]
        match_count = len({normalize_header(cells[index]) for index in matching_indexes})
        # A title such as `Sentences` loses to a header below it with as many matches.
        is_title = best is not None and get_filled_width(sample[best.position][1]) == 1 < get_filled_width(cells)
        min_score = best.matches - is_title if best else 0
        if match_count > min_score and (
            match_count > 1 or _is_plausible_header(sample, row_index, matching_indexes[0])
        ):
            best = HeaderMatch(row_index, match_count)
    return best


def _is_plausible_header(sample: list[RawRow], row_index: int, column: int) -> bool:
    """Return whether a row with one matching cell is a header. `review` may be a genre, and `text` a line of prose."""
    cells = sample[row_index][1]
    others = [row for _, row in sample if row != cells]
    if row_index == 0 and cells[column].strip().casefold() == "text":
        return True
    if any(_is_numeric(cell) for cell in cells[: column + 1]) or any(len(cell) > 80 for cell in cells):
        return False
    if len(cells) > 1 and sum(row[column : column + 1] == [cells[column]] for row in others) > 0:
        return False
    filled = sum(bool(cell.strip()) for cell in cells)
    if filled == 1:
        return (
            row_index <= 3 and 2 * sum(get_filled_width(row) > 1 for row in others) <= len(others)
        ) or row_index == 0
    titles = [sum(bool(cell.strip()) for cell in row) for _, row in sample[:row_index]]
    return all(count < filled for count in titles) or (row_index <= 4 and 1 in titles)


def find_first_full_row(sample: list[RawRow]) -> int:
    """Return the index of the first row after the titles, which fill one cell where data rows fill several."""
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in sample]
    if 2 * sum(count > 1 for count in filled) <= len(filled):
        return 0
    return next(row_index for row_index, count in enumerate(filled) if count > 1)


def is_probable_header(sample: list[RawRow]) -> bool:
    """Return whether a first row with no known name is short words above numbers, sentences or repeated codes."""
    if len(sample) < 2:
        return False
    first, body = sample[0][1], [cells for _, cells in sample[1:]]
    if get_filled_width(first) < 2 or any(_is_numeric(cell) or len(cell.split()) > 4 for cell in first):
        return False
    columns = [[row[index] for row in body if row[index : index + 1] not in ([], [""])] for index in range(len(first))]
    if any(cell in column for cell, column in zip(first, columns, strict=True)):
        return False
    # The first of a few judgments may be the only one of its item, its worker and its label; of many, it hardly is.
    recurring = len(body) >= 10 and sum(bool(column) and _is_repetitive(column) for column in columns) >= 2
    if recurring and not any(character.isdigit() for cell in first for character in cell):
        return True
    return any(
        column
        and (
            all(map(_is_numeric, column))
            or (len(cell.split()) <= 2 and _compute_mean_word_count(column) >= 5 and cell[-1:].isalnum())
        )
        for cell, column in zip(first, columns, strict=True)
    )


def _compute_mean_word_count(column: list[str]) -> float:
    return fmean(len(cell.split()) for cell in column) if column else 0.0


def _compute_mean_text_length(column: list[str]) -> float:
    return fmean(map(len, column)) if column and not all(map(_is_numeric, column)) else 0.0


def infer_names(
    body: list[RawRow], width: int, column_specs: Sequence[ColumnSpec], text_index: int | None
) -> list[str]:
    """Return the inferred name of each column, or "" where its cells are ambiguous."""
    names = [""] * width
    if not any(column_spec.name == "text" for column_spec in column_specs):
        required = [column_spec for column_spec in column_specs if column_spec.required]
        matching_specs = next((group for group in (required, column_specs) if len(group) == width), [])
        return [column_spec.name for column_spec in matching_specs] or names
    columns = [[row[index] for _, row in body if index < len(row) and row[index].strip()] for index in range(width)]
    if text_index is None:
        text_index = _find_prose_column(columns, any(column_spec.name == "reason" for column_spec in column_specs))
    if text_index is None:
        return names
    names[text_index] = "text"
    before, after = columns[:text_index], columns[text_index + 1 :]
    expects_label = any(column_spec.name == "label" for column_spec in column_specs)
    if before and 0 < _compute_mean_word_count(before[0]) < 2:
        if expects_label and not after and len(before) == 1:
            names[0] = "" if all(map(_is_numeric, before[0])) and len(set(before[0])) == len(body) > 2 else "label"
        elif len(set(before[0])) == len(before[0]) or all(any(map(str.isdigit, cell)) for cell in before[0]):
            names[0] = "id"
    if len(before) == 2 and before[1] and all(re.fullmatch(r"\S+_\d+", cell) for cell in before[1]):
        names[1] = "sentence_clause"
    if before and names[0] != "id":
        return names
    if len(after) == 2 and _compute_mean_word_count(after[1]) > 2 and not _is_repetitive(after[1]):
        names[-2:] = ["label", "reason"]
    elif len(after) == 2 and (before or expects_label) and not any(map(_is_numeric, after[1])):
        names[-2:] = ["label", "genre"]  # the layout of the published emotion corpus
    elif len(after) == 1 and expects_label:
        names[-1] = "label"
    return names


def _is_repetitive(column: list[str]) -> bool:
    return 2 * len(set(column)) <= len(column)


def _find_prose_column(columns: list[list[str]], reason_may_follow: bool) -> int | None:
    lengths = [_compute_mean_text_length(column) for column in columns]
    prose = [index for index, column in enumerate(columns) if _compute_mean_word_count(column) > 2]
    prose = [index for index in prose if not _is_repetitive(columns[index])] or prose
    prose = prose or [
        index
        for index, column in enumerate(columns)
        if _compute_mean_word_count(column) > 1 and not _is_repetitive(column)
    ]
    if len(prose) == 1 or (reason_may_follow and len(prose) == 2 and prose[1] == prose[0] + 2):
        return prose[0]
    if len(columns) == 1:
        return 0
    if not prose and len(columns) in (4, 5) and all(lengths[-3:]) and not any(lengths[:-3]):
        return len(columns) - 3  # the published corpus's layout, with texts of one word
    longest, *rest = sorted(range(len(columns)), key=lengths.__getitem__, reverse=True)
    return longest if lengths[longest] > 2 * lengths[rest[0]] else None


def has_code_column(sample: list[RawRow]) -> bool:
    """Return whether some column holds ids or codes, which prose split at its commas never does."""
    width = get_modal_width(sample)
    rows = [cells for _, cells in sample if len(cells) == width]
    if width < 2 or len(rows) < 0.8 * len(sample):
        return False
    # Prose has a space after its commas, but for those in numbers.
    is_unspaced = [
        any(
            left and right[:1].strip() and not (left[-1].isdigit() and right[0].isdigit() and " " in left + right)
            for left, right in pairwise(row)
        )
        for row in rows
    ]
    has_codes = any(all(len(row[index].split()) <= 1 for row in rows) for index in range(width))
    return (has_codes and sum(is_unspaced) >= 0.9 * len(rows)) or (
        len(rows) > 1 and all(_is_numeric(row[0]) for row in rows)
    )
