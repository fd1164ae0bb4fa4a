"""Validates and normalizes an answer from a browser, a script or a file before it is stored."""

from collections.abc import Iterable, Sequence

import msgspec
from msgspec.structs import replace

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.input_checks import INVALID_CHARACTER_PATTERN
from crowdgold_core.schemes.answers import Answer, Mark, Range, find_value
from crowdgold_core.schemes.scheme import Attribute, Layer, Scheme


def validate_answer(scheme: Scheme, data: object, text: str, *, lenient: bool = False) -> Answer:
    """Return `data` as an answer in canonical form, which is independent of the order of its marks.

    `lenient` is for imported files: it rejects only what cannot be stored or displayed, and normalizes nothing.
    """
    marks = _parse_marks(data)
    for number, mark in enumerate(marks, 1):
        try:
            _check_storable(scheme, mark, marks, text)
        except UserError as error:
            raise _add_mark_location(error, scheme, number, mark) from None
    if lenient:
        return marks

    present_layers = {mark.layer for mark in marks}
    marks += tuple(
        Mark(layer.name) for layer in scheme.layers if layer.kind == "item" and layer.name not in present_layers
    )
    normalized = []
    for number, mark in enumerate(marks, 1):
        try:
            normalized.append(_normalize_mark(scheme, mark, marks, text))
        except UserError as error:
            raise _add_mark_location(error, scheme, number, mark) from None
    _reject_duplicate_marks(scheme, normalized)
    return (
        reorder_marks(normalized, compute_canonical_order(scheme, normalized))
        if len(normalized) > 1
        else tuple(normalized)
    )


def compute_canonical_order(scheme: Scheme, marks: Sequence[Mark]) -> list[int]:
    """Return the indexes of `marks`: whole-item marks, then spans in text order, then links."""
    rank = {
        layer.name: (("item", "span", "link").index(layer.kind), index) for index, layer in enumerate(scheme.layers)
    }
    mark_keys = [
        (rank[mark.layer][0], mark.ranges, rank[mark.layer][1], repr(sorted(mark.attributes.items()))) for mark in marks
    ]
    ends = [sorted((mark_keys[end], name) for name, end in mark.ends.items()) for mark in marks]
    # Two identical marks on one span are ordered by their links.
    links: list[list[object]] = [[] for _ in marks]
    for index, mark in enumerate(marks):
        for end in mark.ends.values():
            links[end].append((ends[index], mark_keys[index]))
    keys = [
        (mark_keys[index][0], ends[index], mark_keys[index], sorted(map(repr, links[index])))
        for index in range(len(marks))
    ]
    return sorted(range(len(marks)), key=keys.__getitem__)


def reorder_marks(marks: Sequence[Mark], order: Sequence[int]) -> Answer:
    """Return the `marks` at the indexes in `order`, with link ends renumbered."""
    new_indexes = {old_index: new_index for new_index, old_index in enumerate(order)}
    return tuple(
        replace(mark, ends={name: new_indexes[end] for name, end in sorted(mark.ends.items())}) if mark.ends else mark
        for mark in map(marks.__getitem__, order)
    )


def merge_ranges(ranges: Iterable[Range]) -> tuple[Range, ...]:
    """Return the positions that `ranges` cover as sorted ranges that neither touch nor overlap."""
    result: list[Range] = []
    for start, end in sorted(ranges):
        if result and start <= result[-1][1]:
            result[-1] = (result[-1][0], max(end, result[-1][1]))
        else:
            result.append((start, end))
    return tuple(result)


def _parse_marks(data: object) -> Answer:
    if isinstance(data, list | tuple) and len(data) > limits.MAX_MARKS:
        raise UserError(f"An answer may hold {limits.MAX_MARKS:,} marks; this one has {len(data):,}.")
    try:
        return msgspec.convert(data, Answer)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UserError(f"An answer is a list of marks: {str(error)[: limits.MAX_NAME_LENGTH]!a}.") from None


def _add_mark_location(error: UserError, scheme: Scheme, number: int, mark: Mark) -> UserError:
    if not scheme.has_spans or mark.layer not in scheme.layer:
        return error
    return UserError(f"Mark {number} ({mark.id or mark.layer}): {error}")


def _check_storable(scheme: Scheme, mark: Mark, marks: Answer, text: str) -> None:
    layer = scheme.layer.get(mark.layer)
    if layer is None:
        raise UserError(f"The scheme {scheme.name} has no layer {mark.layer[: limits.MAX_NAME_LENGTH]!r}.")
    strings = [mark.write_in, mark.id, *mark.extra, *mark.extra.values(), *mark.ends]
    for name, value in mark.attributes.items():
        if name not in layer.attribute:
            raise UserError(f"{layer.name} has no attribute {name[: limits.MAX_NAME_LENGTH]!r}.")
        strings += [value] if isinstance(value, str) else value
    if max(len(strings), len(mark.ranges)) > limits.MAX_MARKS:
        raise UserError(f"A mark may hold {limits.MAX_MARKS:,} values or ranges.")
    for string in filter(None, strings):
        if len(string) > limits.MAX_NOTE_LENGTH:
            raise UserError(f"A value may be {limits.MAX_NOTE_LENGTH:,} characters long; this one has {len(string):,}.")
        if match := INVALID_CHARACTER_PATTERN.search(string):
            raise UserError(f"A value holds U+{ord(match[0]):04X}, which is not a character of text.")
    if mark.ranges and layer.kind != "span":
        raise UserError(f"{layer.name} is not a span, so it takes no range.")
    for start, end in mark.ranges:
        if not 0 <= start <= end <= len(text):
            raise UserError(f"{start}-{end} is not a range in the text, which has {len(text):,} characters.")
    if mark.ends and layer.kind != "link":
        raise UserError(f"{layer.name} is not a link, so it takes no ends.")
    for name, end in mark.ends.items():
        if not 0 <= end < len(marks):
            raise UserError(f"Its end {name!r} points to no mark.")


def _normalize_mark(scheme: Scheme, mark: Mark, marks: Answer, text: str) -> Mark:
    layer = scheme.layer[mark.layer]
    attributes = {
        attribute.name: value
        for attribute in layer.attributes
        if (value := _normalize_value(attribute, mark.attributes.get(attribute.name, ())))
    }
    if layer.kind == "link":
        _check_ends(scheme, layer, mark, marks)
    return Mark(
        layer.name,
        attributes,
        _trim_ranges(layer, mark.ranges, text) if layer.kind == "span" else (),
        mark.ends,
        # A word typed before the annotator changed their mind about the label is not part of the answer.
        mark.write_in.strip() if mark.write_in and _accepts_write_in(layer, attributes) else "",
        mark.id if mark.id and scheme.has_references else "",
    )


def _normalize_value(attribute: Attribute, raw_value: str | tuple[str, ...]) -> str | tuple[str, ...]:
    spellings = [
        spelling for spelling in ((raw_value,) if isinstance(raw_value, str) else raw_value) if spelling.strip()
    ]
    if not spellings and attribute.default:
        spellings = [attribute.default]
    if not spellings and attribute.required:
        raise UserError(f"{'Choose' if attribute.values else 'Give'} a value for {attribute.name}.")
    values = sorted(
        {find_value(attribute, spelling) if attribute.values else spelling.strip() for spelling in spellings}
    )
    if attribute.multiple:
        return tuple(values)
    if len(values) > 1:
        raise UserError(f"{attribute.name} takes one value, not {len(values)}.")
    return values[0] if values else ""


def _accepts_write_in(layer: Layer, attributes: dict[str, str | tuple[str, ...]]) -> bool:
    return any(
        value.write_in and value.name in ((selected,) if isinstance(selected, str) else selected)
        for name, selected in attributes.items()
        for value in layer.attribute[name].values
    )


def _trim_ranges(layer: Layer, ranges: tuple[Range, ...], text: str) -> tuple[Range, ...]:
    if not ranges and layer.anchorless:
        return ()
    trimmed_ranges = []
    for start, end in merge_ranges(ranges):
        covered = text[start:end]
        if stripped := covered.strip():
            trimmed_start = end - len(covered.lstrip())
            trimmed_ranges.append((trimmed_start, trimmed_start + len(stripped)))
    if not trimmed_ranges:
        raise UserError("It covers no text.")
    if len(trimmed_ranges) > 1 and not layer.discontinuous:
        raise UserError(f"A {layer.name} is one unbroken stretch of text; this one has {len(trimmed_ranges)} pieces.")
    return tuple(trimmed_ranges)


def _check_ends(scheme: Scheme, layer: Layer, mark: Mark, marks: Answer) -> None:
    for name in mark.ends.keys() - {end.name for end in layer.ends}:
        raise UserError(f"{layer.name} has no end {name!r}.")
    for end in layer.ends:
        if end.name not in mark.ends:
            if end.required:
                raise UserError(f"Its end {end.name!r} is missing.")
            continue
        target = marks[mark.ends[end.name]]
        is_allowed_layer = target.layer in end.layers if end.layers else scheme.layer[target.layer].kind == "span"
        if not is_allowed_layer or target is mark:
            raise UserError(
                f"Its end {end.name!r} must be a {' or '.join(end.layers) or 'span'}, not a {target.layer}."
            )
    if not mark.ends:
        raise UserError("It has no ends.")
    if len(mark.ends) > 1 and len(set(mark.ends.values())) == 1:
        raise UserError("It joins a mark to itself.")


def _reject_duplicate_marks(scheme: Scheme, marks: Sequence[Mark]) -> None:
    seen: dict[object, int] = {}
    for number, mark in enumerate(marks, 1):
        layer = scheme.layer[mark.layer]
        if layer.kind != "span":
            ends = frozenset(mark.ends.values() if layer.undirected else mark.ends.items())
            if (first := seen.setdefault((layer.name, ends), number)) != number:
                raise UserError(f"Marks {first} and {number} are the same {layer.name} twice.")
