"""Writes a file atomically: it is renamed to its destination when complete, so readers never see a partial file."""

import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crowdgold_core.exceptions import UserError


@contextmanager
def rename_on_success(temporary_path: Path, path: Path) -> Iterator[None]:
    """Rename the file `temporary_path` to `path` if the block succeeds, and delete it otherwise."""
    try:
        yield
        temporary_path.replace(path)
    except BaseException:
        temporary_path.unlink(missing_ok=True)
        raise


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path on the file system of `path`, and rename it to `path` if the block succeeds."""
    if not path.parent.is_dir():
        raise UserError(f"The folder {path.parent} does not exist.")
    if path.is_dir() and any(path.iterdir()):
        raise UserError(f"{path} is a folder that is not empty. Name a new path.")
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise UserError(f"{path} is not an ordinary file. Name a new path.")
    prefix = f".crowdgold-{zlib.crc32(os.fsencode(path.name)):08x}-"
    for stale_directory in path.parent.glob(f"{prefix}*.part"):  # left by a killed attempt to write this file
        shutil.rmtree(stale_directory, ignore_errors=True)
    temporary_directory = Path(tempfile.mkdtemp(prefix=prefix, suffix=".part", dir=path.parent))
    try:
        yield temporary_directory / path.name
        (temporary_directory / path.name).replace(path)
    finally:
        shutil.rmtree(temporary_directory, ignore_errors=True)
