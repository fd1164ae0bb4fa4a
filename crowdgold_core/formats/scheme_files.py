"""A scheme from a preset's name or from any kind of file that can define one."""

from itertools import islice
from pathlib import Path

import msgspec

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.brat.configuration import read_configuration
from crowdgold_core.formats.mae.definitions import read_definition
from crowdgold_core.formats.tables import LABEL, ColumnSpec, read_table
from crowdgold_core.schemes.loading import DECODERS, load_scheme, resolve_scheme_path
from crowdgold_core.schemes.scheme import Attribute, AttributeValue, Layer, Scheme
from crowdgold_core.schemes.scheme_validation import validate_file_scheme

TASK_READERS = {".dtd": read_definition, ".conf": read_configuration}
LABEL_TABLE_COLUMNS = (
    ColumnSpec("label", (*LABEL.synonyms, "name")),
    ColumnSpec("definition", ("description", "meaning")).make_optional(),
    ColumnSpec("example", ("examples",)).make_optional(),
    ColumnSpec("key", ("shortcut", "hotkey")).make_optional(),
)


def read_scheme(preset_name_or_path: str | Path) -> Scheme:
    """Read a preset, a Crowdgold TOML or JSON file, a MAE .dtd, a brat .conf, or a table with one label per row."""
    path = resolve_scheme_path(preset_name_or_path)
    if path.suffix.lower() in DECODERS:
        return load_scheme(path)
    return validate_file_scheme(path.name, TASK_READERS.get(path.suffix.lower(), _read_label_table)(path))


def is_label_table(path: Path) -> bool:
    return path.suffix.lower() not in DECODERS.keys() | TASK_READERS.keys()


def format_scheme_json(scheme: Scheme) -> str:
    """Return `scheme` as the text of a .json file from which `read_scheme` returns an equal scheme."""
    return msgspec.json.format(msgspec.json.encode(scheme).decode(), indent=2) + "\n"


def _read_label_table(path: Path) -> Scheme:
    rows = islice(read_table(path, LABEL_TABLE_COLUMNS), limits.MAX_LABELS + 1)
    values = tuple(AttributeValue(label, definition, example, key) for _, (label, definition, example, key), _ in rows)
    if not values:
        raise UserError(f"{path.name} lists no labels.")
    if len(values) > limits.MAX_LABELS:
        raise UserError(f"{path.name} lists more than {limits.MAX_LABELS} labels, which is the limit.")
    return Scheme(path.stem.strip(), (Layer("item", attributes=(Attribute("label", values),)),))
