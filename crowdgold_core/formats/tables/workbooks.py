"""Reads XLSX workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.tables import layout
from crowdgold_core.formats.tables.cells import RawRows, format_cell
from crowdgold_core.formats.tables.source import TableSource, sample_rows

# calamine holds a sheet as a full rectangle, at 32 bytes a cell, and copies a shared string into each of its cells.
MAX_CELLS = 20_000_000
MAX_TEXT_BYTES = limits.MAX_UPLOAD_BYTES
_find_filled_cells = re.compile(rb"""[<:]c\s[^<>]*?\br\s*=\s*["']([A-Za-z]+)(\d+)["'][^<>]*+(?<!/)>""").findall
_find_unaddressed_cells = re.compile(rb"""<(?:\w+:)?c(?![\w:]|[^<>]*?\br\s*=)""").findall
_find_row_ends = re.compile(rb"</(?:\w+:)?row>").findall
_find_row_numbers = re.compile(rb"""[<:]row\s[^<>]*?\br\s*=\s*["'](\d{1,12})""").findall
_find_shared_string_indexes = re.compile(rb"""\bt=["']s["'][^<>]{0,200}>\s*<(?:\w+:)?v>(\d{1,9})<""").findall
_find_string_ends = re.compile(rb"</(?:\w+:)?si>").finditer


def open_workbook_source(path: Path, name: str, expected_headers: set[str]) -> TableSource:
    """Open the first sheet that has one of `expected_headers`, or else the first nonempty sheet."""
    try:
        _validate_workbook_size(path, name)
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        visible_sheets = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        ]
        selected_sheet = None
        for title in visible_sheets:
            sheet = workbook.get_sheet_by_name(title, load_merged_cells=False)
            sample = sample_rows(_iterate_sheet_rows(sheet))
            if layout.find_header(sample, expected_headers):
                selected_sheet = sheet
                break
            if sample and selected_sheet is None:
                selected_sheet = sheet
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
        raise UserError(f"{name} is not an XLSX workbook, or is damaged.") from None
    if selected_sheet is None:
        raise UserError(f"{name} is empty.")
    kind = f"XLSX, sheet {selected_sheet.name!r}" + (
        f" of {len(visible_sheets)} sheets" if len(visible_sheets) > 1 else ""
    )
    return TableSource(
        kind, partial(_iterate_sheet_rows, selected_sheet), selected_sheet.total_height + 1, row_unit="row"
    )


def _iterate_sheet_rows(sheet: CalamineSheet) -> RawRows:
    if sheet.start is None:
        return
    margin = [""] * sheet.start[1]  # so that column 2 is column B
    for number, row in enumerate(sheet.iter_rows(), 1):
        yield number, margin + [cell if type(cell) is str else format_cell(cell) for cell in row[-sheet.width :]]


def _read_blocks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """Yield blocks of `member` that end after a cell or a string.

    Reading to the end also verifies its declared size.
    """
    rest = b""
    with archive.open(member) as file:
        while block := file.read(2**20):
            block = rest + block
            split_offset = max(block.rfind(b"c>") + 2, block.rfind(b"si>") + 3, len(block) - 2**16)
            yield block[:split_offset]
            rest = block[split_offset:]
    yield rest


def _validate_workbook_size(path: Path, name: str) -> None:
    size_error = UserError(f"{name} unpacks to too much to be read as a workbook. Save the sheet as CSV.")
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if "xl/workbook.xml" not in archive.namelist():
            raise UserError(f"{name} is an archive, not an XLSX workbook. Unpack it, or save it as XLSX or CSV.")
        uncompressed_bytes = sum(member.file_size for member in members)
        if uncompressed_bytes > min(limits.MAX_UNPACKED_BYTES, 2**26 + 100 * path.stat().st_size):
            raise size_error
        lengths: list[int] = []
        text_bytes = 0
        for member in sorted(members, key=lambda member: "sharedstrings" not in member.filename.lower()):
            row_count = column_count = offset = last_end = 0
            for block in _read_blocks(archive, member):
                for end in _find_string_ends(block):
                    lengths.append(offset + end.end() - last_end)
                    last_end = offset + end.end()
                offset += len(block)
                if cells := _find_filled_cells(block):
                    letters, numbers = map(set, zip(*cells, strict=True))
                    row_count = max(row_count, *map(int, numbers))
                    column_count = max(column_count, *map(_parse_column_letters, letters))
                if _find_unaddressed_cells(block):
                    # Some programs omit a cell's address, which then follows from the preceding cells in its row.
                    row_count = max(row_count + len(_find_row_ends(block)), *map(int, _find_row_numbers(block)), 0)
                    column_count = max(
                        column_count, *(len(_find_unaddressed_cells(row)) for row in block.split(b"row>"))
                    )
                text_bytes += sum(
                    lengths[index] for index in map(int, _find_shared_string_indexes(block)) if index < len(lengths)
                )
                if column_count > limits.MAX_COLUMNS:
                    raise UserError(f"{name} has a cell beyond column {limits.MAX_COLUMNS}.")
                if row_count * column_count > MAX_CELLS or text_bytes > MAX_TEXT_BYTES:
                    raise size_error


def _parse_column_letters(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters[:9].upper())))
