"""Extends a scheme, which may be empty, with the layers, attributes and values that imported files use."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.records import AnnotatedText, LayerKind, ParsedTag
from crowdgold_core.formats.annotations.schema_mapping import (
    find_attribute,
    find_layer,
    map_end_names,
    map_values,
    qualify_layer_name,
)
from crowdgold_core.formats.mae.definitions import CONTENT_ATTRIBUTE, IMPLICIT_ENDS
from crowdgold_core.schemes.answers import LABEL_SEPARATOR, normalize_label
from crowdgold_core.schemes.scheme import Attribute, AttributeValue, Layer, LinkEnd, Scheme
from crowdgold_core.schemes.scheme_validation import check_scheme

# An attribute of unspecified type is treated as categorical if its values are short and repeated.
MAX_CATEGORICAL_VALUES, MAX_CATEGORICAL_VALUE_LENGTH = 30, 40


@dataclass
class _AttributeUsage:
    """How the files use one attribute."""

    values: Counter[str] = field(default_factory=Counter)
    marks: int = 0
    listed: bool = False
    typed: bool = False
    multiple: bool = False


def extend_scheme(scheme: Scheme, annotated_texts: Iterable[AnnotatedText], *, notes: list[str]) -> Scheme:
    """Return `scheme` extended with what `annotated_texts` use.

    A description of the additions is appended to `notes`.
    """
    tags_by_type: dict[tuple[str, LayerKind], list[tuple[ParsedTag, list[ParsedTag]]]] = defaultdict(list)
    for annotated_text in annotated_texts:
        for tag in annotated_text.tags or ():
            tags_by_type[tag.layer, tag.kind].append((tag, annotated_text.tags or []))
    if len(tags_by_type) > limits.MAX_LABELS:
        raise UserError(f"The files use more than {limits.MAX_LABELS} types of tag.")
    layers = dict(scheme.layer)
    layer_names = {}
    for file_spelling, kind in sorted(tags_by_type, key=lambda key: key[1] == "link"):
        target_layer = find_layer(scheme, file_spelling, kind)
        if target_layer is None:
            name = file_spelling.strip()
            name = qualify_layer_name(name, kind) if name in layers and layers[name].kind != kind else name
            prefix = tags_by_type[file_spelling, kind][0][0].id.rstrip("0123456789")[:20]
            target_layer = layers.setdefault(name, Layer(name, kind, id_prefix=prefix))
        layer_names[file_spelling, kind] = target_layer.name

    span_layers = [name for name, layer in layers.items() if layer.kind == "span"]
    for key, occurrences in tags_by_type.items():
        layer, tags = layers[layer_names[key]], [tag for tag, _ in occurrences]
        if layer.kind == "span":
            range_counts = {len(tag.ranges) for tag in tags}
            layer = replace(layer, discontinuous=layer.discontinuous or max(range_counts) > 1)
            layer = replace(layer, anchorless=layer.anchorless or 0 in range_counts)
        elif layer.kind == "link":
            end_layers = [
                {
                    end_name: layer_names[document_tags[index].layer, document_tags[index].kind]
                    for end_name, index in tag.ends.items()
                }
                for tag, document_tags in occurrences
            ]
            undirected = layer.undirected or any(tag.undirected for tag in tags)
            layer = replace(layer, ends=_infer_ends(scheme, layer, end_layers, span_layers), undirected=undirected)
        layers[layer.name] = replace(layer, attributes=_infer_attributes(scheme, layer, tags))

    result = replace(scheme, layers=tuple(layers.values()))
    if not result.layers:
        raise UserError("The files hold no annotations to make a scheme from. Name a scheme.")
    if scheme.layers and (added := _describe_additions(scheme, result)):
        notes.append(f"The files use what the scheme lacked, so it now has: {', '.join(added)}.")
    check_scheme(result)
    return result


def _infer_ends(
    scheme: Scheme, layer: Layer, end_layers: Sequence[dict[str, str]], span_layers: Sequence[str]
) -> tuple[LinkEnd, ...]:
    layers_by_end: dict[str, list[str]] = defaultdict(list)
    for link_ends in end_layers:
        for file_spelling, name in map_end_names(scheme, layer, link_ends).items():
            layers_by_end[name].append(link_ends[file_spelling])
    ends = {end.name: end for end in layer.ends}
    for name, used_layers in layers_by_end.items():
        end = ends.get(name) or LinkEnd(name, required=not layer.ends and len(used_layers) == len(end_layers))
        if not set(used_layers) <= set(end.layers or span_layers):
            end = replace(end, layers=tuple(dict.fromkeys([*(end.layers or span_layers), *used_layers])))
        ends[name] = end
    return tuple(ends.values()) or IMPLICIT_ENDS


def _infer_attributes(scheme: Scheme, layer: Layer, tags: Sequence[ParsedTag]) -> tuple[Attribute, ...]:
    usages: dict[str, _AttributeUsage] = defaultdict(_AttributeUsage)
    for tag in tags:
        for file_spelling, raw_value in tag.attributes.items():
            existing = find_attribute(scheme, layer, file_spelling, tag)
            usage = usages[existing.name if existing else file_spelling.strip()]
            values = [value for value in map_values(scheme, existing, raw_value) if value.strip()]
            usage.values.update(values)
            usage.marks += bool(values)
            usage.listed |= file_spelling in tag.values
            usage.typed |= file_spelling in tag.texts
            usage.multiple |= len(values) > 1
    attributes = dict(layer.attribute)
    normalize = normalize_label if layer.kind == "item" else str
    for name, usage in usages.items():
        existing = attributes.get(name)
        is_categorical = (
            bool(existing.values) if existing else usage.listed or (not usage.typed and _is_categorical(usage.values))
        )
        attribute = existing or Attribute(name, required=is_categorical and usage.marks == len(tags))
        if is_categorical:
            existing_names = {
                normalize(spelling) for value in attribute.values for spelling in (value.name, *value.aliases)
            }
            new_values = {
                normalize(value): value
                for value in sorted(usage.values)
                if normalize(value) not in existing_names and _is_valid_value_name(value)
            }
            all_values = (*attribute.values, *map(AttributeValue, new_values.values()))[: limits.MAX_LABELS]
            attribute = replace(
                attribute, values=all_values, multiple=bool(all_values) and (attribute.multiple or usage.multiple)
            )
        attributes[name] = attribute
    return tuple(attributes.values()) or ((CONTENT_ATTRIBUTE,) if layer.kind == "item" else ())


def _is_categorical(values: Counter[str]) -> bool:
    are_short = all(len(value) <= MAX_CATEGORICAL_VALUE_LENGTH and _is_valid_value_name(value) for value in values)
    return are_short and 0 < len(values) <= min(MAX_CATEGORICAL_VALUES, values.total() / 2)


def _is_valid_value_name(value: str) -> bool:
    is_plain = value == value.strip() and value.isprintable() and LABEL_SEPARATOR not in value
    return is_plain and len(value) <= limits.MAX_NAME_LENGTH


def _describe_additions(before: Scheme, after: Scheme) -> list[str]:
    added = []
    for layer in after.layers:
        if not (old_layer := before.layer.get(layer.name)):
            added.append(layer.name)
            continue
        added += [f"{layer.name} end {end.name}" for end in layer.ends[len(old_layer.ends) :]]
        for attribute in layer.attributes:
            if not (old_attribute := old_layer.attribute.get(attribute.name)):
                added.append(f"{layer.name} {attribute.name}")
            elif new_values := attribute.names[len(old_attribute.names) :]:
                added.append(f"{layer.name} {attribute.name} = {' or '.join(new_values)}")
    return added
