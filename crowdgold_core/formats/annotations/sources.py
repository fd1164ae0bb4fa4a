"""Resolves a user's input paths to files, and reads them within size limits."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.records import AnnotatedText
from crowdgold_core.formats.tables import open_text

# JSON exports are held in memory, at about 1 KB for each annotation and each mark. These keep an import under 1 GB.
MAX_EXPORT_BYTES = 128 * 2**20
MAX_EXPORT_ENTRIES = 500_000
SPLIT_IMPORT_HINT = "Import them in parts under the same name, or as a table of item, worker and label."


def list_input_files(paths: Sequence[Path]) -> dict[Path, str]:
    """Map each file under `paths` to its display name, a relative path that includes the annotator's directory."""
    display_names: dict[Path, str] = {}
    for path in paths:
        if path.is_file():
            display_names[path] = path.name
        elif not path.is_dir():
            raise UserError(f"There is no file or folder {path}.")
        for file in sorted(path.rglob("*")):
            name = file.relative_to(path.parent if len(paths) > 1 else path)
            if file.is_file() and not any(part.startswith((".", "__MACOSX")) for part in file.relative_to(path).parts):
                display_names[file] = name.as_posix()
    return display_names


def read_text(path: Path, max_bytes: int = limits.MAX_UPLOAD_BYTES) -> str:
    if path.stat().st_size > max_bytes:
        raise UserError(f"{path.name} is larger than {max_bytes // 10**6:,} MB, the limit for such a file.")
    with open_text(path) as file:
        return file.read()


def list_files_by_suffix(paths: Sequence[Path], *suffixes: str) -> dict[Path, str]:
    """Return the files in `paths`, and those in its directories whose name ends in one of `suffixes`."""
    explicit_paths = set(paths)
    display_names = {
        path: name
        for path, name in list_input_files(paths).items()
        if path in explicit_paths or path.suffix.lower() in suffixes
    }
    if not display_names:
        raise UserError(f"There is no {' or '.join(suffixes)} file in {', '.join(path.name for path in paths)}.")
    return display_names


def read_json_exports(paths: Sequence[Path], *suffixes: str) -> Iterator[tuple[Path, str, bytes]]:
    """Yield each file's path, name and UTF-8 bytes. As a str, one emoji would quadruple the memory use."""
    remaining_bytes = MAX_EXPORT_BYTES
    for path, name in list_files_by_suffix(paths, *suffixes).items():
        if (remaining_bytes := remaining_bytes - path.stat().st_size) < 0:
            raise UserError(
                f"{name}: the JSON files of one import may have {MAX_EXPORT_BYTES // 2**20} MB. {SPLIT_IMPORT_HINT}"
            )
        with open_text(path) as file:
            source = b"".join(block.encode() for block in iter(partial(file.read, 2**20), ""))
        yield path, name, source


def enforce_entry_limit(annotated_texts: Iterable[AnnotatedText]) -> Iterator[AnnotatedText]:
    remaining_entries = MAX_EXPORT_ENTRIES
    for annotated_text in annotated_texts:
        if (remaining_entries := remaining_entries - 1 - len(annotated_text.tags or ())) < 0:
            limit_text = f"{MAX_EXPORT_ENTRIES:,} annotations, labels, spans and relations in all"
            raise UserError(
                f"{annotated_text.place}: the JSON files of one import may hold {limit_text}. {SPLIT_IMPORT_HINT}"
            )
        yield annotated_text


def split_json_array(source: bytes, name: str, expected: str) -> Iterator[tuple[str, msgspec.Raw]] | None:
    """Return an iterator over each array entry's location and raw JSON, or None if `source` is not an array."""
    if not re.match(rb"\s*\[", source):
        return None
    entries = decode_json(source, list[msgspec.Raw], name, expected)
    return ((f"{name}, entry {number}", entry) for number, entry in enumerate(entries, 1))


def decode_json(source: str | bytes | msgspec.Raw, target_type: Any, location: str, expected: str) -> Any:
    try:
        return msgspec.json.decode(source, type=target_type, strict=False)
    except msgspec.ValidationError as error:
        raise UserError(f"{location} is not {expected}: {error}.") from None
    except msgspec.DecodeError as error:
        match = re.search(r"\(byte ([0-9]+)\)", str(error))
        data = source.encode() if isinstance(source, str) else bytes(source)
        line_count = data.count(b"\n", 0, int(match[1]) if match else None)
        error_location = f"{location}, line {line_count + 1}" if b"\n" in data else location
        raise UserError(f"{error_location}: broken JSON ({error}).") from None
    except RecursionError:
        raise UserError(f"{location} is nested too deeply to be {expected}.") from None
