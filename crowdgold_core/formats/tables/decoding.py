"""Detects a file's encoding and decodes it."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import filterfalse
from pathlib import Path
from typing import TextIO

import charset_normalizer

from crowdgold_core.exceptions import UserError

BLOCK_BYTES = 2**16
# Small, so that a later invalid byte is reported with its line number and does not change the detected encoding.
SAMPLE_BYTES = 2**11
NON_ASCII_BYTES = bytes(range(128, 256))
# With no words around it, charset-normalizer reads a Windows-1252 `café` as `cafй`.
SAMPLE_PREFIX = b"These lines were taken from a table of texts, in which the other lines are plain.\n"


def _sample_non_ascii_lines(path: Path) -> bytes:
    """Return the first non-ASCII lines of `path`, which identify the encoding wherever they occur in the file."""
    sample = bytearray(SAMPLE_PREFIX)
    with path.open("rb") as file:
        if (start := file.read(2)) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            return start
        file.seek(0)
        while block := file.read(BLOCK_BYTES) + file.readline(256 * BLOCK_BYTES):
            for line in () if block.isascii() else filterfalse(bytes.isascii, block.splitlines(keepends=True)):
                sample += line
                if len(sample) > SAMPLE_BYTES:
                    # The block may end inside a character of a very long line.
                    return bytes(sample.rstrip(NON_ASCII_BYTES))
    return bytes(sample)


def detect_encoding(path: Path, name: str, requested_encoding: str | None = None) -> str:
    """Return the canonical name of `requested_encoding`, or if it is empty, the detected encoding of `path`."""
    if requested_encoding:
        try:
            "".encode(requested_encoding)
            encoding = codecs.lookup(requested_encoding).name
        except (LookupError, ValueError):
            raise UserError(
                f"There is no encoding called {requested_encoding!r}. Try utf-8, utf-16, cp1252 or cp1251."
            ) from None
    else:
        # With no threshold, odd text (emoji, symbols) cannot make valid UTF-8 lose to a one-byte encoding.
        candidates = charset_normalizer.from_bytes(
            _sample_non_ascii_lines(path),
            cp_isolation=["utf_8", "utf_16", "cp1252", "cp1251"],
            threshold=float("inf"),
            preemptive_behaviour=False,
        )
        best = next((match for match in candidates if "utf_8" in match.could_be_from_charset), candidates.best())
        if best is None:
            raise UserError(f"{name} is not text in UTF-8, UTF-16, Windows-1252 or Windows-1251. Name its encoding.")
        encoding = "utf-8" if "utf_8" in best.could_be_from_charset else codecs.lookup(best.encoding).name
    return encoding


@contextmanager
def open_decoded(path: Path, name: str, encoding: str) -> Iterator[TextIO]:
    """Open `path` as text, without a byte order mark and without newline translation."""
    codec = "utf-8-sig" if encoding == "utf-8" else encoding
    try:
        with path.open(encoding=codec, newline="") as file:
            yield file
    except UnicodeError:
        raise UserError(
            f"{name}{_locate_decoding_error(path, codec)} is not valid {encoding}. Name its encoding."
        ) from None


def _locate_decoding_error(path: Path, codec: str) -> str:
    try:
        with path.open(encoding=codec, errors="replace", newline="") as file:
            return next((f", line {number}" for number, line in enumerate(file, 1) if "\ufffd" in line), "")
    except UnicodeError:
        return ""


@contextmanager
def open_text(path: Path | str, encoding: str | None = None, name: str | None = None) -> Iterator[TextIO]:
    """Open a text file that is not a table. Its encoding is detected unless `encoding` is given."""
    path = Path(path)
    name = name or path.name
    if not path.is_file():
        raise UserError(f"There is no file {path}.")
    with open_decoded(path, name, detect_encoding(path, name, encoding)) as file:
        yield file
