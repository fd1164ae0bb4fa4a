"""Detects a file's format. Its magic bytes take precedence over its extension."""

import re
from pathlib import Path

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.tables.decoding import detect_encoding, open_decoded
from crowdgold_core.formats.tables.json_files import open_json_source
from crowdgold_core.formats.tables.source import TableSource
from crowdgold_core.formats.tables.text_files import open_text_source

_UNSUPPORTED_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file",
    b"%PDF-": "a PDF",
    b"\x1f\x8b": "a gzip archive",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"{\\rtf": "an RTF document",
}


def open_source(
    path: Path, name: str, encoding: str | None, expected_headers: set[str], max_column_number: int
) -> TableSource:
    try:
        with path.open("rb") as file:
            start = file.read(8)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {(error.strerror or 'it does not open').lower()}.") from None
    if not path.is_file():
        raise UserError(f"{name} is a pipe or a device. Save it to a file first.")
    if path.stat().st_size > limits.MAX_UPLOAD_BYTES:
        raise UserError(f"{name} is larger than {limits.MAX_UPLOAD_BYTES // 2**20} MB. Cut it into several files.")
    if start.startswith(b"PK\x03\x04"):
        from crowdgold_core.formats.tables.workbooks import open_workbook_source

        return open_workbook_source(path, name, expected_headers)
    if start.startswith(b"PAR1\x15"):
        from crowdgold_core.formats.tables.parquet_files import open_parquet_source

        return open_parquet_source(path, name)
    for magic, description in _UNSUPPORTED_FORMATS.items():
        if start.startswith(magic):
            raise UserError(f"{name} is {description}. Save it as CSV, TSV, XLSX, JSON Lines, Parquet or plain text.")
    encoding = detect_encoding(path, name, encoding)
    with open_decoded(path, name, encoding) as file:
        prefix = file.read(4096).lstrip()
    has_json_suffix = Path(name).suffix.lower() in (".jsonl", ".ndjson", ".json")
    if has_json_suffix or re.match(r'(\[\s*)?\{\s*"[^"\n]*"\s*:', prefix):
        return open_json_source(path, name, encoding, is_array=prefix.startswith("["))
    return open_text_source(path, name, encoding, expected_headers, max_column_number)
