"""Schemes from presets, from TOML and JSON files, and from stored data."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.schemes.scheme_validation import check_scheme

PRESET_DIRECTORY = Path(__file__).parent / "presets"
DECODERS: dict[str, Callable[[str], Any]] = {".toml": msgspec.toml.decode, ".json": msgspec.json.decode}


def list_preset_names() -> list[str]:
    return sorted(path.stem for path in PRESET_DIRECTORY.glob("*.toml"))


def resolve_scheme_path(preset_name_or_path: str | Path) -> Path:
    name = str(preset_name_or_path)
    path = PRESET_DIRECTORY / f"{name}.toml" if name in list_preset_names() else Path(name)
    if not path.is_file():
        raise UserError(f"{name} is neither a scheme file nor one of the presets: {', '.join(list_preset_names())}.")
    if path.stat().st_size > limits.MAX_SCHEME_BYTES:
        raise UserError(f"{path.name} is larger than {limits.MAX_SCHEME_BYTES // 2**20} MB, the limit for a scheme.")
    return path


def load_scheme(preset_name_or_path: str | Path) -> Scheme:
    path = resolve_scheme_path(preset_name_or_path)
    decode = DECODERS.get(path.suffix.lower())
    if decode is None:
        raise UserError(f"{path.name}: a scheme file's name ends in {' or '.join(DECODERS)}.")
    try:
        return parse_scheme(decode(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError as error:
        raise UserError(f"{path.name} is not UTF-8 text (byte {error.start + 1}). Save it as UTF-8.") from error
    except RecursionError as error:
        raise UserError(f"{path.name} is nested too deeply to be a scheme.") from error
    except (msgspec.DecodeError, UserError) as error:
        raise UserError(f"{path.name}: {error}") from error


def parse_scheme(data: Mapping[str, Any]) -> Scheme:
    try:
        scheme = msgspec.convert(data, Scheme)
    except msgspec.ValidationError as error:
        raise UserError(f"This is not a scheme: {error}.") from error
    check_scheme(scheme)
    return scheme


def serialize_scheme(scheme: Scheme) -> dict[str, Any]:
    """Return `scheme` as the data that a JSON column would return. Fields at their default are omitted."""
    return msgspec.json.decode(msgspec.json.encode(scheme))
