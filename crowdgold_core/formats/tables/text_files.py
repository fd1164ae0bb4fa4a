"""Reads CSV, other delimited text, and plain text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.tables import formulas, layout, pipe_tables
from crowdgold_core.formats.tables.cells import RawRows
from crowdgold_core.formats.tables.decoding import open_decoded
from crowdgold_core.formats.tables.delimited import (
    MAX_RECORD_LENGTH,
    NO_DELIMITER,
    CsvDialect,
    detect_optional_quoting,
    split_lines,
)
from crowdgold_core.formats.tables.source import TableSource, sample_rows

DELIMITER_DESCRIPTIONS = {
    "\t": "tab-separated",
    ",": "comma-separated",
    ";": "semicolon-separated",
    "|": "pipe-separated",
}
_is_code_fence = re.compile(r"```\w*\s*").fullmatch
_match_delimiter_declaration = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*\s*', re.IGNORECASE).fullmatch


def scan_text_file(path: Path, name: str, encoding: str) -> tuple[int, bool]:
    """Return the line count of `path` and whether it has escaped formulas. An overlong line is rejected unbuffered."""
    line_count = line_length = 0
    has_escapes = False
    tail = ""
    with open_decoded(path, name, encoding) as file:
        while block := file.read(2**18):
            break_count = block.count("\n") or block.count("\r")
            line_count += break_count
            if line_count > limits.MAX_ROWS + 1:  # at once, where reading that many rows would take half a minute
                raise UserError(f"{name} has more than {limits.MAX_ROWS:,} rows or lines.")
            line_length = 0 if break_count else line_length + len(block)
            if line_length > MAX_RECORD_LENGTH:
                raise UserError(
                    f"{name}, line {line_count + 1:,} is too long: a text may have {limits.MAX_TEXT_LENGTH:,}"
                    " characters."
                )
            has_escapes = has_escapes or bool(formulas.has_quoted_escape(tail + block))
            tail = block[-64:]
    return line_count + 1, has_escapes


def open_text_source(
    path: Path, name: str, encoding: str, expected_headers: set[str], max_column_number: int
) -> TableSource:
    line_count, has_escapes = scan_text_file(path, name, encoding)
    with open_decoded(path, name, encoding) as file:
        head = file.readlines(2**18)
        head += islice(file, max(0, 5 - len(head)))
    del head[2000:]
    declared = _match_delimiter_declaration(head[0]) if head else None

    is_fenced = bool(head and _is_code_fence(head[0]))  # pasted from a chat or a Markdown page

    def blank_wrapper_lines(source: Iterable[str]) -> Iterable[str]:
        """What is no part of the table becomes an empty line, so that the others keep their numbers."""
        if is_fenced:
            return ("\n" if _is_code_fence(line) else line for line in source)
        return chain(["\n"], islice(source, 1, None)) if declared else source

    def iterate_lines() -> Iterator[str]:
        with open_decoded(path, name, encoding) as file:
            yield from blank_wrapper_lines(file)

    suffix = Path(name).suffix.lower()
    head = list(blank_wrapper_lines(head))
    if not declared and (separator_line := pipe_tables.find_separator_line(head)) is not None:
        return TableSource(
            DELIMITER_DESCRIPTIONS["|"],
            lambda: pipe_tables.split_rows(iterate_lines(), separator_line),
            line_count,
            delimiter="|",
            encoding=encoding,
        )
    dialect = _sniff_dialect(
        head,
        name,
        [declared[1]] if declared else list(DELIMITER_DESCRIPTIONS),
        expected_headers,
        suffix,
        max_column_number,
    )
    if dialect is None and declared:
        dialect = CsvDialect(declared[1])
    if dialect is None and suffix != ".csv":
        return TableSource(
            "plain text", lambda: _iterate_single_cell_rows(iterate_lines()), line_count, encoding=encoding, plain=True
        )
    effective_dialect = dialect or CsvDialect(NO_DELIMITER, 1)

    def iterate_records() -> RawRows:
        return split_lines(iterate_lines(), effective_dialect, name)

    def iterate_unescaped_records() -> RawRows:
        return ((line, formulas.unescape_formulas(cells)) for line, cells in iterate_records())

    should_unescape = (
        has_escapes
        and effective_dialect.delimiter != "\t"
        and all(formulas.has_no_unescaped_formula(cells) for _, cells in iterate_records())
    )
    kind = DELIMITER_DESCRIPTIONS.get(effective_dialect.delimiter, "separated" if dialect else "one column")
    return TableSource(
        kind,
        iterate_unescaped_records if should_unescape else iterate_records,
        line_count,
        delimiter=effective_dialect.delimiter,
        encoding=encoding,
    )


def _iterate_single_cell_rows(lines: Iterator[str]) -> RawRows:
    return ((number, [line.rstrip()]) for number, line in enumerate(lines, 1))


def _sniff_dialect(
    head: list[str], name: str, delimiters: list[str], expected_headers: set[str], suffix: str, max_column_number: int
) -> CsvDialect | None:
    """Return the dialect that yields `expected_headers`, or else uniform row widths; None for a single column."""
    best: tuple[tuple[int, float], CsvDialect] | None = None
    is_single_column = False
    for delimiter in delimiters:
        if not any(delimiter in line for line in head):
            continue
        dialect = CsvDialect(delimiter, quotes_freely=delimiter != "\t" or detect_optional_quoting(head))
        if delimiter == "\t":
            dialect = replace(
                dialect, width=layout.get_modal_width(sample_rows(enumerate(raw_line.split("\t") for raw_line in head)))
            )
        sample = sample_rows(split_lines(head, dialect, name))
        header = layout.find_header(sample, expected_headers)
        if header and len(sample[header.position][1]) == 1:
            is_single_column = True
            continue
        body = sample[header.position if header else layout.find_first_full_row(sample) :]
        width = len(body[0][1]) if header else layout.get_modal_width(body)
        if width < 2 or not (header or any(sum(bool(cell.strip()) for cell in cells) > 1 for _, cells in body)):
            continue
        uniform_ratio = sum(len(cells) == width for _, cells in body) / len(body)
        if header and (header.matches > 1 or suffix != ".txt" or delimiter == "\t" or uniform_ratio >= 0.8):
            score = (header.matches, uniform_ratio)
        elif delimiter == "\t" and uniform_ratio >= 0.6:
            score = (0, uniform_ratio + 1)
        elif layout.has_code_column(body) or (
            uniform_ratio >= 0.9
            and (1 < max_column_number <= width or _has_unspaced_delimiters(head, delimiter, suffix))
        ):
            score = (0, uniform_ratio)
        else:
            continue
        if best is None or score > best[0]:
            spaced = header is not None and all(cell.startswith(" ") for cell in body[0][1][1:])
            best = (score, replace(dialect, width=width, spaced=spaced))
    if best is None or (is_single_column and best[0][0] == 0):
        return None
    return best[1]


def _has_unspaced_delimiters(head: list[str], delimiter: str, suffix: str) -> bool:
    """Return whether `suffix` is .csv and most lines have a `delimiter` with no space after it."""
    lines = [line for line in head if delimiter in line]
    packed = re.compile(re.escape(delimiter) + r"(?!\s|\d{3}\b ?\w)").search
    return suffix == ".csv" and 2 * sum(bool(packed(line)) for line in lines) > len(lines)
