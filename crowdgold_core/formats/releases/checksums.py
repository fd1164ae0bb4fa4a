"""SHA256SUMS, as `sha256sum -c` reads it."""

import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.releases.citations import CITATIONS_FILE
from crowdgold_core.formats.releases.reader import read_release_lines
from crowdgold_core.formats.releases.statement import STATEMENT_FILE, read_generated_lines

CHECKSUM_FILE = "SHA256SUMS"
# The authors edit their parts of the statement, so CHECKSUM_FILE covers the rest of it through this file.
STATEMENT_CHECKSUM_FILE = "statement-wording.sha256"
EXCLUDED_FILES = (CHECKSUM_FILE, STATEMENT_FILE)
CHECKSUM_LINE_PATTERN = re.compile(r"([0-9a-fA-F]{64}) [ *](?:\./)?(.+?)\r?\n?")


def list_release_files(root: Path) -> set[str]:
    """Return the relative paths under `root`. Hidden files are skipped, since git and other tools add them."""
    file_names: set[str] = set()
    for directory, subdirectories, files in os.walk(root):
        subdirectories[:] = [name for name in subdirectories if not name.startswith(".") and name != "__MACOSX"]
        for path in (Path(directory, name) for name in (*subdirectories, *files) if not name.startswith(".")):
            name = path.relative_to(root).as_posix()
            if path.is_symlink() or not (path.is_file() or path.is_dir()):
                raise UserError(f"{name!a} is a link or a device, and a release holds only ordinary files.")
            if name.count("/") > limits.MAX_NESTING_DEPTH or len(file_names) > limits.MAX_ARCHIVE_FILES:
                raise UserError("This folder is deeper, or holds more files, than any release.")
            file_names.update([name] * path.is_file())
    return file_names


def compute_file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def compute_statement_checksum(root: Path) -> bytes:
    """Return the content of STATEMENT_CHECKSUM_FILE."""
    generated_text = "\n".join(line for _, line in read_generated_lines(root))
    return f"{hashlib.sha256(generated_text.encode()).hexdigest()}\n".encode()


def write_checksums(root: Path) -> None:
    if (root / CITATIONS_FILE).exists() and (root / STATEMENT_FILE).exists():
        (root / STATEMENT_CHECKSUM_FILE).write_bytes(compute_statement_checksum(root))
    lines = (
        f"{compute_file_digest(root / name)}  {name}\n"
        for name in sorted(list_release_files(root))
        if name not in EXCLUDED_FILES
    )
    (root / CHECKSUM_FILE).write_text("".join(lines), encoding="utf-8", newline="")


def find_checksum_differences(root: Path, present: set[str], expected: set[str]) -> Iterator[str]:
    """Yield a message per mismatch. Only listed names in `present` are opened, which prevents path traversal."""
    if CHECKSUM_FILE not in present:
        yield f"{CHECKSUM_FILE}: it is missing"
        return
    listed_names = set()
    for number, line in enumerate(read_release_lines(root, CHECKSUM_FILE), 1):
        match = CHECKSUM_LINE_PATTERN.fullmatch(line.decode(errors="replace"))
        if not match or match[2] not in present | expected or match[2] in listed_names:
            raise UserError(f"{CHECKSUM_FILE}, line {number} is not the one checksum of a file in this release.")
        listed_names.add(match[2])
        if match[2] in present and compute_file_digest(root / match[2]) != match[1].lower():
            yield f"{match[2]}: its checksum is not the one in {CHECKSUM_FILE}, line {number}"
    for name in sorted(expected - listed_names - set(EXCLUDED_FILES)):
        yield f"{CHECKSUM_FILE}: it has no line for {name}"
    if STATEMENT_CHECKSUM_FILE in expected - present:
        yield f"{STATEMENT_CHECKSUM_FILE}: it is missing"


def is_statement_reworded(root: Path, present: set[str]) -> bool:
    """Return whether the statement, outside the authors' parts, differs from the one that was released."""
    if not {STATEMENT_FILE, STATEMENT_CHECKSUM_FILE} <= present:
        return False
    return next(read_release_lines(root, STATEMENT_CHECKSUM_FILE), b"") != compute_statement_checksum(root)
