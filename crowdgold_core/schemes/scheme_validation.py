"""Validates a scheme before it is used for annotation."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.input_checks import INVALID_CHARACTER_PATTERN
from crowdgold_core.schemes.answers import LABEL_SEPARATOR, normalize_label
from crowdgold_core.schemes.scheme import Attribute, AttributeValue, Layer, Scheme, SchemePart

GUIDELINES_KEY = "?"


def check_scheme(scheme: Scheme) -> None:
    _check_name(scheme.name, "The scheme")
    _check_text(scheme.question, "The question")
    _check_text(scheme.guidelines, "The text of the guidelines", limits.MAX_GUIDELINES_LENGTH)
    if not scheme.layers:
        raise UserError("A scheme needs at least one layer.")
    _check_parts(scheme.layers, "layer", "the scheme")
    _check_keys(scheme.layers, "the scheme")
    for layer in scheme.layers:
        _check_layer(scheme, layer)


def validate_file_scheme(file_name: str, scheme: Scheme) -> Scheme:
    """Validate and return `scheme`. An error message starts with `file_name`."""
    try:
        check_scheme(scheme)
    except UserError as error:
        raise UserError(f"{file_name}: {error}") from None
    return scheme


def _check_layer(scheme: Scheme, layer: Layer) -> None:
    location = f"layer {layer.name!r}"
    _check_text(layer.help, f"The help of {location}")
    _check_text(layer.id_prefix, f"The id prefix of {location}", limits.MAX_NAME_LENGTH)
    _check_parts(layer.attributes, "attribute", location)
    if layer.kind == "item" and not layer.attributes:
        raise UserError(f"The {location} asks nothing: give it an attribute.")
    if layer.kind != "span" and (layer.discontinuous or layer.anchorless):
        raise UserError(f"The {location} is not a span layer, so it cannot be discontinuous or anchorless.")
    if layer.kind == "link":
        _check_ends(scheme, layer, location)
    elif layer.ends:
        raise UserError(f"The {location} is not a link layer, so it cannot have ends.")
    for attribute in layer.attributes:
        # People type an item's labels into tables in any spelling; other tools' span files tell "A" from "a".
        _check_attribute(
            attribute, f"{attribute.name!r} of {location}", normalize_label if layer.kind == "item" else str
        )
    if layer.kind != "item":
        # While a mark is selected, the keys of all its values and of all layers are live at once.
        _check_keys(
            [*scheme.layers, *(value for attribute in layer.attributes for value in attribute.values)], location
        )


def _check_ends(scheme: Scheme, layer: Layer, location: str) -> None:
    if not layer.ends:
        raise UserError(f"The {location} is a link, so it needs ends.")
    _check_parts(layer.ends, "end", location)
    if not any(other.kind == "span" for other in scheme.layers):
        raise UserError(f"The {location} is a link, but the scheme has no span layer for it to join.")
    joinable = {other.name for other in scheme.layers if other.kind != "item"}
    for end in layer.ends:
        for name in end.layers:
            if name not in joinable:
                raise UserError(
                    f"The end {end.name!r} of {location} names {name!r}, which is not a span or link layer."
                )


def _check_attribute(attribute: Attribute, location: str, normalize: Callable[[str], str]) -> None:
    _check_text(attribute.help, f"The help of {location}")
    _check_text(attribute.default or "", f"The default of {location}")
    if attribute.multiple and not attribute.values:
        raise UserError(f"{location} allows several ticks but has no labels to tick.")
    if attribute.values and attribute.default is not None and attribute.default not in attribute.names:
        raise UserError(f"The default of {location}, {attribute.default!r}, is not one of its labels.")
    _check_parts(attribute.values, "label", location, normalize)
    _check_keys(attribute.values, location)
    owners = {normalize(value.name): value.name for value in attribute.values}
    for value in attribute.values:
        _check_text(value.definition, f"The definition of {value.name!r}")
        _check_text(value.example, f"The example of {value.name!r}")
        for spelling in (value.name, *value.aliases):
            _check_name(spelling, f"Another spelling of {value.name!r}")
            if LABEL_SEPARATOR in spelling:
                raise UserError(f"The label {spelling!r} holds {LABEL_SEPARATOR!r}, which parts labels in exports.")
            if (owner := owners.setdefault(normalize(spelling), value.name)) != value.name:
                raise UserError(f"In {location}, {spelling!r} would mean both {owner!r} and {value.name!r}.")


def _check_parts(parts: Sequence[SchemePart], noun: str, location: str, normalize: Callable[[str], str] = str) -> None:
    if len(parts) > limits.MAX_LABELS:
        raise UserError(f"There are {len(parts):,} {noun}s in {location}; the limit is {limits.MAX_LABELS}.")
    names_by_key: dict[str, str] = {}
    for number, part in enumerate(parts, 1):
        _check_name(part.name, f"{noun.capitalize()} {number} in {location}")
        if (previous_name := names_by_key.get(normalize(part.name))) is not None:
            raise UserError(f"The {noun}s {previous_name!r} and {part.name!r} in {location} count as the same name.")
        names_by_key[normalize(part.name)] = part.name


def _check_keys(parts: Iterable[Layer | AttributeValue], location: str) -> None:
    owners: dict[str, str] = {}
    for part in parts:
        if not part.key:
            continue
        if len(part.key) != 1 or not part.key.isprintable() or part.key in f" {GUIDELINES_KEY}":
            raise UserError(f"The key of {part.name!r} must be one character, and not a space or {GUIDELINES_KEY!r}.")
        if owner := owners.get(part.key.lower()):
            raise UserError(f"In {location}, {owner!r} and {part.name!r} both have the key {part.key!r}.")
        owners[part.key.lower()] = part.name


def _check_name(name: str, subject: str) -> None:
    if not name.strip():
        raise UserError(f"{subject} needs a name.")
    _check_text(name, subject, limits.MAX_NAME_LENGTH)
    if name != name.strip() or any(unicodedata.category(character) == "Cc" for character in name):
        raise UserError(f"{subject}, {name!r}, holds a line break or other control character, or a space at one end.")


def _check_text(text: str, subject: str, limit: int = limits.MAX_NOTE_LENGTH) -> None:
    if len(text) > limit:
        raise UserError(f"{subject} has {len(text):,} characters; the limit is {limit:,}.")
    if INVALID_CHARACTER_PATTERN.search(text):
        raise UserError(f"{subject} holds a NUL or half of a surrogate pair, which cannot be stored.")
