"""Reads Label Studio's JSON export of a text project."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.offsets import (
    detect_offset_converter,
    get_covered_text,
    is_equal_ignoring_whitespace,
)
from crowdgold_core.formats.annotations.records import (
    GOLD_STANDARD,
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

FORMAT_DESCRIPTION = "a Label Studio export (choose JSON there, not JSON-MIN)"


class LabelStudioValue(Struct):
    start: int | str | None = None  # an XPath in HTML, which is rejected
    end: int | str | None = None
    text: str | list[str] | None = None
    labels: list[str] = []
    choices: list[str] = []
    taxonomy: list[list[str]] = []
    rating: int | None = None
    number: float | None = None


class LabelStudioResult(Struct):
    type: str
    id: str | int = ""
    from_name: str = "label"
    to_name: str = ""
    value: LabelStudioValue = msgspec.field(default_factory=LabelStudioValue)
    from_id: str | int = ""
    to_id: str | int = ""
    direction: str = "right"
    labels: list[str] | None = None


class LabelStudioAnnotation(Struct):
    result: list[LabelStudioResult] = []
    completed_by: int | str | dict[str, Any] | None = None
    was_cancelled: bool = False
    ground_truth: bool = False
    created_at: datetime | None = None
    lead_time: float | None = None


class LabelStudioTask(Struct):
    data: dict[str, Any]
    id: int | str | None = None
    annotations: list[LabelStudioAnnotation] = []
    completions: list[LabelStudioAnnotation] = []  # their name before version 1


def read_label_studio(paths: Sequence[Path]) -> ParsedAnnotations:
    notes: list[str] = []

    def iterate_annotated_texts() -> Iterator[AnnotatedText]:
        for _, name, source in read_json_exports(paths, ".json"):
            entries = split_json_array(source, name, FORMAT_DESCRIPTION) or [(name, msgspec.Raw(source))]
            for number, (location, entry) in enumerate(entries, 1):
                task = decode_json(entry, LabelStudioTask, location, FORMAT_DESCRIPTION)
                yield from _parse_task(task, f"{name}, task {task.id or number}", notes)

    return ParsedAnnotations(list(enforce_entry_limit(iterate_annotated_texts())), name="Label Studio", notes=notes)


def _parse_task(task: LabelStudioTask, location: str, notes: list[str]) -> list[AnnotatedText]:
    annotations = [annotation for annotation in task.annotations or task.completions if not annotation.was_cancelled]
    texts = {key: value for key, value in task.data.items() if isinstance(value, str)}
    if not texts:
        raise UserError(f"{location} has no text in its data.")
    # The export does not say which field was shown, but the tag that showed it usually has its name.
    displayed_fields = [result.to_name for annotation in annotations for result in annotation.result]
    key = next((key for key in [*displayed_fields, "text"] if key in texts), None) or max(
        texts, key=lambda key: len(texts[key])
    )
    columns = {name: format_json_cell(value) for name, value in task.data.items() if name not in (key, "id")}
    document = format_json_cell(task.data.get("id", task.id))
    annotated_texts: list[AnnotatedText] = []
    seen_annotators = set()  # one user may annotate a task twice
    for annotation in sorted(annotations, key=lambda annotation: str(annotation.created_at)):
        user = annotation.completed_by
        user = user.get("email") or user.get("id") if isinstance(user, dict) else user
        name = SOLE_ANNOTATOR if user is None else f"user-{user}" if isinstance(user, int) else str(user)
        tags = _build_tags(annotation.result, texts[key], location, notes)
        for annotator in [name, GOLD_STANDARD] if annotation.ground_truth else [name]:
            timing = annotation.created_at, annotation.lead_time
            annotated_texts.append(
                AnnotatedText(
                    location, document, texts[key], annotator, tags, columns, *timing, annotator in seen_annotators
                )
            )
            seen_annotators.add(annotator)
    return annotated_texts or [AnnotatedText(location, document, texts[key], SOLE_ANNOTATOR, None, columns)]


def _build_tags(results: list[LabelStudioResult], text: str, location: str, notes: list[str]) -> list[ParsedTag]:
    spans = [result for result in results if result.type == "labels"]
    for result in spans:
        if not isinstance(result.value.start, int) or not isinstance(result.value.end, int):
            raise UserError(f"{location}: a region has no start and end in plain text.")
    quoted_ranges = [
        ([(int(span.value.start or 0), int(span.value.end or 0))], str(span.value.text or "")) for span in spans
    ]
    converter = detect_offset_converter(text, quoted_ranges)  # older versions counted UTF-16 units
    tags: list[ParsedTag] = []
    regions: dict[str | int, int] = {}
    for result, ([(start, end)], quoted) in zip(spans, quoted_ranges, strict=True):
        if not 0 <= start <= end <= converter.length:
            raise UserError(
                f"{location}: {start}-{end} is not a range in the text, whose length is {converter.length:,}."
            )
        ranges = (converter.convert_to_code_points(start, end),)
        if quoted and not is_equal_ignoring_whitespace(
            covered_text := get_covered_text(text, ranges), quoted.replace("\\n", " ")
        ):
            notes.append(
                f"{location}: a region says {quoted!r}, but its offsets, which are kept, cover {covered_text!r}."
            )
        regions.setdefault(result.id, len(tags))
        tags += [ParsedTag(label, "span", ranges) for label in result.value.labels or [result.from_name]]

    item = ParsedTag(WHOLE_ITEM, "item")
    for result in results:
        if result.type == "relation":
            if result.from_id not in regions or result.to_id not in regions:
                raise UserError(f"{location}: a relation names a region that the annotation lacks.")
            pair = [regions[result.from_id], regions[result.to_id]]
            ends = dict(zip(("from", "to"), pair[::-1] if result.direction == "left" else pair, strict=True))
            direction_values: dict[str, str | tuple[str, ...]] = (
                {"direction": "both"} if result.direction == "bi" else {}
            )
            tags += [
                ParsedTag(label, "link", ends=ends, values=direction_values) for label in result.labels or ["relation"]
            ]
        elif result.type != "labels":
            is_region_attribute = result.value.start is not None and result.id in regions
            _add_attribute(tags[regions[result.id]] if is_region_attribute else item, result, location)
    return [*tags, item] if item.values or item.texts else tags


def _add_attribute(tag: ParsedTag, result: LabelStudioResult, location: str) -> None:
    value = result.value
    if result.type == "textarea":
        tag.texts[result.from_name] = "\n".join(value.text) if isinstance(value.text, list) else value.text or ""
    elif result.type == "number":
        tag.texts[result.from_name] = format_json_cell(value.number)
    elif result.type == "rating":
        tag.values[result.from_name] = format_json_cell(value.rating)
    elif result.type in ("choices", "taxonomy"):
        tag.values[result.from_name] = (*value.choices, *map(" > ".join, value.taxonomy))
    else:
        raise UserError(f"{location} holds {result.type[:40]!r}; only annotations of plain text can be imported.")
