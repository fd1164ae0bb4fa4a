"""Maps the tags of an imported file to marks with a scheme's names."""

import re
from collections.abc import Iterable, Mapping, Sequence

from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.records import AnnotatedText, LayerKind, ParsedTag
from crowdgold_core.schemes.answers import LABEL_SEPARATOR, Answer, Mark, normalize_label
from crowdgold_core.schemes.scheme import Attribute, Layer, Scheme
from crowdgold_core.schemes.validation import validate_answer


def map_tags_to_answer(scheme: Scheme, annotated_text: AnnotatedText) -> Answer:
    """Convert the tags of `annotated_text` to an answer, changing only names.

    A label is validated against `scheme`; other marks stay exactly as in the file.
    """
    tags = annotated_text.tags or []
    try:
        layers = [find_layer(scheme, tag.layer, tag.kind) for tag in tags]
        marks = []
        for tag, layer in zip(tags, layers, strict=True):
            if layer is None:
                raise UserError(f"The scheme {scheme.name} has no {tag.kind} layer {tag.layer!r}.")
            end_layers = {name: end.name if (end := layers[index]) else "" for name, index in tag.ends.items()}
            ends = {
                name: tag.ends[file_spelling]
                for file_spelling, name in map_end_names(scheme, layer, end_layers).items()
            }
            if unknown_ends := ends.keys() - {end.name for end in layer.ends}:
                raise UserError(f"{layer.name} has no end {min(unknown_ends)!r}.")
            ranges = tag.ranges if layer.kind == "span" else ()
            marks.append(
                Mark(layer.name, _map_attributes(scheme, layer, tag), ranges, ends, id=tag.id, extra=tag.extra)
            )
        return validate_answer(scheme, marks, annotated_text.text, lenient=not scheme.label_attribute)
    except UserError as error:
        raise UserError(f"{annotated_text.place}: {error}") from None


def match_name(scheme: Scheme, file_spelling: str, names: Iterable[str]) -> str | None:
    """Return the element of `names` that `file_spelling` denotes, or None.

    Label and SentiML schemes match any spelling. In others `LOC` and `Loc` must stay distinct, so only the underscores
    that an export wrote for spaces are ignored.
    """
    if file_spelling in (names := list(names)):
        return file_spelling
    key = normalize_label if scheme.label_attribute or scheme.checks else _replace_separators
    return next((name for name in names if key(name) == key(file_spelling)), None)


def _replace_separators(name: str) -> str:
    return re.sub(r"[\s:]", "_", name.strip())


def qualify_layer_name(name: str, kind: LayerKind) -> str:
    """Return the name for a layer of `kind` whose `name` a layer of another kind has, as brat allows."""
    return f"{name} {kind}"


def find_layer(scheme: Scheme, file_spelling: str, kind: LayerKind) -> Layer | None:
    if (layer := scheme.layer.get(file_spelling)) and layer.kind == kind:
        return layer
    names = [layer.name for layer in scheme.layers if layer.kind == kind]
    name = match_name(scheme, file_spelling, names) or match_name(
        scheme, qualify_layer_name(file_spelling, kind), names
    )
    is_sentiml_group = scheme.checks and kind == "link" and "group" in normalize_label(file_spelling)
    if not name and names and (scheme.label_attribute or is_sentiml_group):
        name = names[0]  # files have their own names for the one question, and for SentiML's group
    return scheme.layer[name] if name else None


def map_end_names(scheme: Scheme, layer: Layer, end_layers: Mapping[str, str]) -> dict[str, str]:
    """Map each key of `end_layers`, a link end's name in the file, to its name in `layer`."""
    scheme_ends = [end.name for end in layer.ends]
    names = {
        file_spelling: match_name(scheme, file_spelling, scheme_ends) or file_spelling for file_spelling in end_layers
    }
    if (
        len(scheme_ends) != 2
        or set(end_layers) not in ({"from", "to"}, {"Arg1", "Arg2"})
        or set(names.values()) & set(scheme_ends)
    ):
        return names
    # The tool used its default end names. Match the ends by layer, or else by order.
    first, second = sorted(end_layers)
    if end_layers[first] not in layer.ends[0].layers and end_layers[second] in layer.ends[0].layers:
        first, second = second, first
    return {first: scheme_ends[0], second: scheme_ends[1]}


def find_attribute(scheme: Scheme, layer: Layer, file_spelling: str, tag: ParsedTag) -> Attribute | None:
    if scheme.label_attribute and list(tag.values) == [file_spelling]:
        return scheme.label_attribute
    return layer.attribute.get(file_spelling) or layer.attribute.get(
        match_name(scheme, file_spelling, layer.attribute) or ""
    )


def map_values(scheme: Scheme, attribute: Attribute | None, raw_value: str | tuple[str, ...]) -> Sequence[str]:
    if isinstance(raw_value, str):
        raw_value = (
            tuple(filter(None, raw_value.split(LABEL_SEPARATOR))) if attribute and attribute.multiple else (raw_value,)
        )
    return [match_name(scheme, value, attribute.names) or value for value in raw_value] if attribute else raw_value


def _map_attributes(scheme: Scheme, layer: Layer, tag: ParsedTag) -> dict[str, str | tuple[str, ...]]:
    attributes: dict[str, str | tuple[str, ...]] = {}
    for file_spelling, raw_value in tag.attributes.items():
        attribute = find_attribute(scheme, layer, file_spelling, tag)
        if attribute is None:
            raise UserError(f"{layer.name} has no attribute {file_spelling!r}.")
        values = tuple(map_values(scheme, attribute, raw_value))
        attributes[attribute.name] = values[0] if len(values) == 1 and not attribute.multiple else values
    return attributes
