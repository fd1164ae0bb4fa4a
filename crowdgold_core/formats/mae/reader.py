"""Reads annotation files of MAE 0.9 and 2.x."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.annotators import assign_annotators
from crowdgold_core.formats.annotations.offsets import OffsetConverter, get_covered_text, is_equal_ignoring_whitespace
from crowdgold_core.formats.annotations.records import LayerKind, ParsedAnnotations, ParsedTag
from crowdgold_core.formats.annotations.sources import list_input_files
from crowdgold_core.formats.mae.definitions import CONTENT_ATTRIBUTE, IMPLICIT_ENDS, read_definition
from crowdgold_core.formats.mae.xml_parser import MaeDocument, MaeElement, parse_mae_file
from crowdgold_core.schemes.answers import Range
from crowdgold_core.schemes.scheme import Layer, Scheme

FRAGMENT_SEPARATOR = " ... "  # between the pieces of a discontinuous extent
EXTRA_KEY_PREFIX = "mae:"  # before the name of an XML attribute that is kept only to be written back
RANGE_PATTERN = re.compile(r"\s*(-?[0-9]{1,10})\s*~\s*(-?[0-9]{1,10})\s*")
# MAE 0.9 writes a double quote as an apostrophe and escapes angle brackets twice.
LEGACY_SUBSTITUTIONS = (("&lt;", "<"), ("&gt;", ">"), ('"', "'"))


def read_mae(paths: Sequence[Path], scheme: Scheme | None = None) -> ParsedAnnotations:
    """Read the files or directories in `paths`. If `scheme` is None, a task definition found with them is read too."""
    input_files, explicit_paths = list_input_files(paths), set(paths)
    parsed = {
        path: parse_mae_file(path, name)
        for path, name in input_files.items()
        if _is_annotation_file(path, path in explicit_paths)
    }
    if not parsed:
        raise UserError(f"There is no MAE annotation file (.xml) in {', '.join(path.name for path in paths)}.")
    notes: list[str] = []
    task = Counter(document.task for document in parsed.values()).most_common(1)[0][0]
    declared = None if scheme else _find_definition(task, input_files, parsed, notes)
    layers = (scheme or declared or Scheme("", ())).layer
    files = [
        (path, input_files[path], document.text, _build_tags(document, input_files[path], layers, notes))
        for path, document in parsed.items()
    ]
    return ParsedAnnotations(assign_annotators(files), declared, task, notes)


def _is_annotation_file(path: Path, is_explicit: bool) -> bool:
    if path.suffix.lower() in (".xml", ".dtd", ".txt", ".md"):
        return path.suffix.lower() == ".xml"
    with path.open("rb") as file:
        return is_explicit or b"<?xml" in file.read(8)


def _find_definition(
    task: str, input_files: dict[Path, str], parsed: dict[Path, MaeDocument], notes: list[str]
) -> Scheme | None:
    explicit_paths = [path for path in input_files if path.suffix.lower() == ".dtd"]
    sibling_paths = sorted(
        {candidate for directory in {path.parent for path in parsed} for candidate in directory.glob("[!.]*.dtd")}
    )
    for path in explicit_paths or sibling_paths:
        warnings: list[str] = []
        try:
            scheme = read_definition(path, warnings)
        except UserError:
            if explicit_paths:
                raise
            continue  # nobody named it, and it may be any DTD
        if scheme.name == task or len(explicit_paths) == 1:
            notes += warnings
            return scheme
    notes.append(f"No task definition (.dtd) of {task} lies with the files, so the scheme was made from their tags.")
    return None


def _build_tags(parsed: MaeDocument, name: str, layers: dict[str, Layer], notes: list[str]) -> list[ParsedTag]:
    converter = OffsetConverter(parsed.text, utf16=True)
    index_by_id: dict[str, int] = {}
    for index, element in enumerate(parsed.elements):
        if (tag_id := element.attributes.get("id")) and index_by_id.setdefault(tag_id, index) != index:
            notes.append(f"{name}, line {element.line}: the id {tag_id} is used twice; links go to the first.")
    tags = []
    for element in parsed.elements:
        location = f"{name}, line {element.line}"
        layer = layers.get(element.name)
        attributes = dict(element.attributes)
        tag = ParsedTag(element.name, _infer_layer_kind(element, layer), id=attributes.pop("id", ""))
        if tag.kind == "link":
            for missing in _pop_link_ends(tag, attributes, layer, index_by_id):
                notes.append(
                    f"{location}: {tag.id} names {missing}, which the file lacks; it is kept without that end."
                )
        elif tag.kind == "span" or "spans" in attributes or "start" in attributes:
            tag.ranges = _pop_ranges(attributes, converter, location)
            quoted, covered_text = (
                attributes.pop("text", ""),
                get_covered_text(parsed.text, tag.ranges, FRAGMENT_SEPARATOR),
            )
            if quoted and not tag.ranges:
                tag.extra[f"{EXTRA_KEY_PREFIX}text"] = quoted
            elif quoted and not is_equal_ignoring_whitespace(
                _apply_legacy_substitutions(covered_text), _apply_legacy_substitutions(quoted)
            ):
                notes.append(
                    f"{location}: {tag.id} says {quoted!r}, but its offsets, which are kept, cover {covered_text!r}."
                )
        if element.content.strip():
            tag.texts[CONTENT_ATTRIBUTE.name] = element.content
        tag.untold = attributes
        tags.append(tag)
    return tags


def _infer_layer_kind(element: MaeElement, layer: Layer | None) -> LayerKind:
    names = element.attributes
    if "spans" in names or ("start" in names and "end" in names and not (layer and layer.kind == "link")):
        return "item" if layer and layer.kind == "item" else "span"
    if layer:
        return layer.kind
    return "link" if "id" in names and not element.content.strip() else "item"


def _pop_ranges(attributes: dict[str, str], converter: OffsetConverter, location: str) -> tuple[Range, ...]:
    if "spans" in attributes:
        offsets = attributes.pop("spans")
    else:
        offsets = f"{attributes.pop('start', '') or -1}~{attributes.pop('end', '') or -1}"
    ranges = []
    for fragment in filter(str.strip, offsets.split(",")):
        match = RANGE_PATTERN.fullmatch(fragment)
        if not match:
            raise UserError(f"{location}: {fragment[:40]!r} is not a position such as 5~9.")
        start, end = int(match[1]), int(match[2])
        if (start, end) == (-1, -1):
            continue
        if not 0 <= start <= end <= converter.length:
            raise UserError(
                f"{location}: {start}~{end} is not a range in the text, whose length is {converter.length:,}."
            )
        ranges.append(converter.convert_to_code_points(start, end))
    return tuple(ranges)


def _pop_link_ends(
    tag: ParsedTag, attributes: dict[str, str], layer: Layer | None, index_by_id: dict[str, int]
) -> list[str]:
    """Move a link's arguments from its XML `attributes` to `tag.ends`, and return the ids that name no tag."""
    declared = {end.name for end in (*IMPLICIT_ENDS, *(layer.ends if layer else ()))}
    missing = []
    for key in [key for key in attributes if key.endswith("ID") and not (layer and key in layer.attribute)]:
        end = key.removesuffix("ID")
        if end and (end in declared or f"{end}Text" in attributes):
            target, quoted = attributes.pop(key), attributes.pop(f"{end}Text", "")
            if target in index_by_id:
                tag.ends[end] = index_by_id[target]
            else:
                tag.extra |= {f"{EXTRA_KEY_PREFIX}{key}": target, f"{EXTRA_KEY_PREFIX}{end}Text": quoted}
                missing += [target] if target else []
    return missing


def _apply_legacy_substitutions(text: str) -> str:
    for old, new in LEGACY_SUBSTITUTIONS:
        text = text.replace(old, new)
    return text
