"""Extracts zip archives, in which a browser uploads directories of annotations."""

import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.names import reserve_unique_name, sanitize_file_name


@contextmanager
def extract_archives(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Yield `paths`, with each .zip replaced by a temporary directory of its files."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        remaining_bytes, used_names, result = limits.MAX_UNPACKED_BYTES, set[str](), []
        for path in paths:
            if path.suffix.lower() == ".zip" and path.is_file():
                output_directory = Path(
                    temporary_directory, reserve_unique_name(sanitize_file_name(path.stem), used_names)
                )
                remaining_bytes -= _extract_archive(path, output_directory, remaining_bytes)
                path = output_directory
            result.append(path)
        yield result


def _extract_archive(path: Path, output_directory: Path, remaining_bytes: int) -> int:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            # zipfile never writes more than a member's declared size, outside the directory, or a symbolic link.
            size = sum(member.file_size for member in members)
            if size > remaining_bytes or len(members) > limits.MAX_ARCHIVE_FILES:
                limit_text = f"{limits.MAX_UNPACKED_BYTES // 2**20:,} MB and {limits.MAX_ARCHIVE_FILES:,} files"
                raise UserError(f"{path.name} unpacks to more than the limit of {limit_text}.")
            for member in members:
                member.filename = member.filename.replace("\\", "/")  # as older Windows tools write them
                if member.filename.count("/") > limits.MAX_NESTING_DEPTH:
                    raise UserError(f"{path.name} has folders more than {limits.MAX_NESTING_DEPTH} deep.")
            output_directory.mkdir()
            archive.extractall(output_directory, members)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, OSError, EOFError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) and error.strerror else "it is damaged or has a password"
        raise UserError(f"{path.name} cannot be unpacked: {reason}.") from None
    return size
