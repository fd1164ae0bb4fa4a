"""Reads doccano's JSON or JSON Lines export of a classification or sequence labelling project."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.offsets import OffsetConverter
from crowdgold_core.formats.annotations.records import (
    SOLE_ANNOTATOR,
    WHOLE_ITEM,
    AnnotatedText,
    ParsedAnnotations,
    ParsedTag,
    format_json_cell,
)
from crowdgold_core.formats.annotations.sources import (
    decode_json,
    enforce_entry_limit,
    read_json_exports,
    split_json_array,
)

FORMAT_DESCRIPTION = "a doccano export"
SpanTriple = tuple[int, int, str]


class DoccanoEntity(Struct):
    label: str
    start_offset: int
    end_offset: int
    id: int | None = None


class DoccanoRelation(Struct):
    from_id: int
    to_id: int
    type: str


class DoccanoExample(Struct):
    id: int | str | None = None
    text: str | None = None
    data: str | None = None  # the text's key in versions 1.3 to 1.6
    label: str | list[str | SpanTriple] | None = None
    labels: list[str | SpanTriple] = []
    cats: list[str] = []
    entities: list[DoccanoEntity | SpanTriple] = []
    relations: list[DoccanoRelation] = []


def read_doccano(paths: Sequence[Path]) -> ParsedAnnotations:
    """Read the exports at `paths`. doccano writes one file per annotator, named after them."""
    annotated_texts = (
        _parse_example(decode_json(entry, dict[str, Any], location, FORMAT_DESCRIPTION), path.stem, location)
        for path, name, source in read_json_exports(paths, ".jsonl", ".json")
        for location, entry in split_json_array(source, name, FORMAT_DESCRIPTION) or _iterate_lines(source, name)
    )
    return ParsedAnnotations(list(enforce_entry_limit(annotated_texts)), name="doccano")


def _iterate_lines(source: bytes, name: str) -> Iterator[tuple[str, bytes]]:
    for number, line in enumerate(source.splitlines(), 1):
        if line.decode().strip():
            yield f"{name}, line {number}", line


def _parse_example(fields: dict[str, Any], annotator: str, location: str) -> AnnotatedText:
    try:
        example = msgspec.convert(fields, DoccanoExample, strict=False)
    except msgspec.ValidationError as error:
        raise UserError(f"{location} is not {FORMAT_DESCRIPTION}: {error}.") from None
    text = example.data if example.text is None else example.text
    if text is None or not fields.keys() & {"label", "labels", "cats", "entities"}:
        raise UserError(f"{location} is not {FORMAT_DESCRIPTION}: it needs a text, and a label or entities.")
    columns = {
        key: format_json_cell(value)
        for key, value in fields.items()
        if key not in DoccanoExample.__struct_fields__ and value != []
    }
    # unknown.jsonl holds the examples that nobody annotated.
    tags = None if annotator == "unknown" else _build_tags(example, text, location)
    return AnnotatedText(
        location, format_json_cell(example.id), text, SOLE_ANNOTATOR if annotator == "all" else annotator, tags, columns
    )


def _build_tags(example: DoccanoExample, text: str, location: str) -> list[ParsedTag]:
    label_entries = [example.label] if isinstance(example.label, str) else example.label or []
    entries: list[str | SpanTriple | DoccanoEntity] = [
        *label_entries,
        *example.labels,
        *example.cats,
        *example.entities,
    ]
    entities = [
        entry if isinstance(entry, DoccanoEntity) else DoccanoEntity(entry[2], entry[0], entry[1])
        for entry in entries
        if not isinstance(entry, str)
    ]
    converter = OffsetConverter(text, utf16=True)  # its editor counts UTF-16 units
    tags = []
    for entity in entities:
        start, end = entity.start_offset, entity.end_offset
        if not 0 <= start <= end <= converter.length:
            raise UserError(
                f"{location}: {start}-{end} is not a range in the text, whose length is {converter.length:,}."
            )
        tags.append(ParsedTag(entity.label, "span", (converter.convert_to_code_points(start, end),)))
    index_by_id = {entity.id: index for index, entity in enumerate(entities)}
    for relation in example.relations:
        if relation.from_id not in index_by_id or relation.to_id not in index_by_id:
            raise UserError(f"{location}: a relation names an entity that the line lacks.")
        tags.append(
            ParsedTag(
                relation.type, "link", ends={"from": index_by_id[relation.from_id], "to": index_by_id[relation.to_id]}
            )
        )
    if labels := tuple(entry for entry in entries if isinstance(entry, str) and entry):
        tags.append(ParsedTag(WHOLE_ITEM, "item", values={"label": labels}))
    return tags
