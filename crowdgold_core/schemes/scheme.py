"""A scheme is data: layers, each with attributes."""

from functools import cached_property
from typing import Literal

from msgspec import Struct


class SchemePart(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, dict=True):
    name: str


class AttributeValue(SchemePart, frozen=True):
    definition: str = ""
    example: str = ""
    key: str = ""
    aliases: tuple[str, ...] = ()
    write_in: bool = False  # the annotator may add a word of their own, as for other-emotion


class Attribute(SchemePart, frozen=True):
    values: tuple[AttributeValue, ...] = ()  # none: free text
    default: str | None = None
    required: bool = True
    multiple: bool = False  # several values may be selected
    help: str = ""
    reference: bool = False  # free text that holds the id of another mark, as MAE's IDREF does

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(value.name for value in self.values)


class LinkEnd(SchemePart, frozen=True):
    layers: tuple[str, ...] = ()  # none: any span layer
    required: bool = True


class Layer(SchemePart, frozen=True):
    kind: Literal["item", "span", "link"] = "item"
    attributes: tuple[Attribute, ...] = ()
    ends: tuple[LinkEnd, ...] = ()
    discontinuous: bool = False
    anchorless: bool = False  # a span may have no range in the text
    undirected: bool = False  # a link means the same whichever end is which
    key: str = ""
    id_prefix: str = ""
    help: str = ""

    @cached_property
    def attribute(self) -> dict[str, Attribute]:
        return {attribute.name: attribute for attribute in self.attributes}

    @cached_property
    def compared_attributes(self) -> tuple[Attribute, ...]:
        """The attributes that annotators can agree on: all but optional free text, which is a comment."""
        return tuple(
            attribute for attribute in self.attributes if attribute.values or attribute.required or attribute.reference
        )


class Scheme(SchemePart, frozen=True):
    layers: tuple[Layer, ...]
    question: str = ""
    guidelines: str = ""  # Markdown
    checks: Literal["", "sentiml"] = ""  # a set of rules that answers are held to

    @cached_property
    def layer(self) -> dict[str, Layer]:
        return {layer.name: layer for layer in self.layers}

    @cached_property
    def label_attribute(self) -> Attribute | None:
        """The one question of a scheme that only labels whole items; None for any other scheme."""
        match self.layers:
            case (Layer(kind="item", attributes=(attribute,)),) if attribute.values:
                return attribute
        return None

    @cached_property
    def has_spans(self) -> bool:
        return any(layer.kind != "item" for layer in self.layers)

    @cached_property
    def has_references(self) -> bool:
        return any(attribute.reference for layer in self.layers for attribute in layer.attributes)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return self.label_attribute.names if self.label_attribute else ()
