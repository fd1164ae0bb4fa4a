"""Reads annotation.conf, and names the layers and attributes that stand for brat's kinds of annotation."""

import re
from collections.abc import Iterable
from pathlib import Path

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.sources import read_text
from crowdgold_core.schemes.scheme import Attribute, AttributeValue, Layer, LinkEnd, Scheme
from crowdgold_core.schemes.scheme_validation import validate_file_scheme

# An event is a span, its trigger, and a link of this name that joins the trigger to the arguments.
EVENT_SUFFIX = " event"
TRIGGER_END = "trigger"
NORMALISATION_SUFFIX = (
    " normalisation"  # a free-text attribute with a line for each entry: database, colon, id, tab, name
)
EXTRA_ID = "brat:id"

ROLE_PATTERN = re.compile(r"(.*?)([?*+]|\{([0-9]{1,2})(?:-([0-9]{1,2}))?\})?")
# brat sets no bound on a repeated argument; a scheme needs one, and an import adds any more that it meets.
MAX_ARGUMENT_REPEATS = 3
SectionEntries = dict[str, list[tuple[str, list[str]]]]  # for each type, its arguments: a role and what may fill it


def read_configuration(path: Path) -> Scheme:
    sections = _parse_sections(path)
    entities, events, attributes = (sections.get(name, {}) for name in ("entities", "events", "attributes"))
    entities = {**sections.get("spans", {}), **entities}
    relations = {name: entry for name, entry in sections.get("relations", {}).items() if not _is_overlap_rule(name)}
    groups = {"<ENTITY>": list(entities), "<EVENT>": [name + EVENT_SUFFIX for name in events]}
    groups["<RELATION>"] = list(relations)
    groups["<ANY>"] = groups["<ENTITY>"] + groups["<EVENT>"]

    def resolve_layers(types: Iterable[str]) -> tuple[str, ...]:
        layer_groups = (groups.get(entry) or [entry + EVENT_SUFFIX if entry in events else entry] for entry in types)
        known = {*groups["<ANY>"], *relations}
        return tuple(dict.fromkeys(layer for layers in layer_groups for layer in layers if layer in known))

    attributes_by_layer: dict[str, list[Attribute]] = {}
    for name, arguments in attributes.items():
        value_names = dict.fromkeys(value for role, values in arguments if role == "Value" for value in values)
        # A yes-or-no attribute has one value, its own name.
        attribute = Attribute(name, tuple(map(AttributeValue, value_names or [name])), required=False)
        for layer in resolve_layers(entry for role, types in arguments if role == "Arg" for entry in types):
            attributes_by_layer.setdefault(layer, []).append(attribute)

    def build_link_layer(
        name: str, arguments: list[tuple[str, list[str]]], leading_ends: tuple[LinkEnd, ...] = ()
    ) -> Layer:
        roles: dict[str, list[str]] = {}
        for role, types in arguments:
            roles.setdefault(role, []).extend(types)
        is_equivalence = any("transitive" in kind for kind in roles.pop("<REL-TYPE>", []))
        ends = {end.name: end for role, types in roles.items() for end in _expand_role(role, resolve_layers(types))}
        return Layer(
            name,
            "link",
            tuple(attributes_by_layer.get(name, ())),
            (*leading_ends, *ends.values()),
            undirected=is_equivalence,
        )

    layers = [
        Layer(name, "span", tuple(attributes_by_layer.get(name, ())), discontinuous=True) for name in entities | events
    ]
    layers += [
        build_link_layer(name + EVENT_SUFFIX, arguments, (LinkEnd(TRIGGER_END, (name,)),))
        for name, arguments in events.items()
    ]
    layers += [
        build_link_layer(name, arguments) for name, arguments in relations.items() if name not in entities | events
    ]
    if not layers:
        raise UserError(f"{path.name} has no [entities] or [events], so it is not a brat configuration.")
    return validate_file_scheme(path.name, Scheme("brat", tuple(layers)))


def _is_overlap_rule(name: str) -> bool:
    return name in ("<OVERLAP>", "ENTITY-NESTING")


def _parse_sections(path: Path) -> dict[str, SectionEntries]:
    sections: dict[str, SectionEntries] = {}
    entries: SectionEntries = {}
    macros: dict[str, list[str]] = {}

    def expand_macros(expression: str) -> list[str]:
        type_names = (
            name
            for alternative in expression.split("|")
            for name in macros.get(alternative.strip(), [alternative.strip()])
        )
        return list(dict.fromkeys(filter(None, type_names)))[: limits.MAX_LABELS + 1]

    for line in map(str.strip, read_text(path, limits.MAX_SCHEME_BYTES).splitlines()):
        if match := re.fullmatch(r"\[(\w+)\]", line):
            entries = sections.setdefault(match[1], {})
        elif match := re.fullmatch(r"(<[\w-]+>)\s*=(.*)", line):
            macros[match[1]] = expand_macros(match[2])
        elif line and not line.startswith(("#", "!")) and line.strip("-"):  # not a comment, a heading or a rule
            name, *rest = line.split(None, 1)
            arguments = (argument.strip().rpartition(":") for argument in "".join(rest).split(","))
            entries.setdefault(name, []).extend((role, expand_macros(types)) for role, _, types in arguments if role)
    return sections


def _expand_role(role: str, layers: tuple[str, ...]) -> list[LinkEnd]:
    """Return the link ends of `role`. brat numbers a repeated role from its second use: Theme, Theme2, Theme3."""
    match = ROLE_PATTERN.fullmatch(role)
    if not match or role.startswith("<"):
        return []
    name, repeat, min_repeats, max_repeats = match.groups()
    counts = {None: (1, 1), "?": (0, 1), "*": (0, MAX_ARGUMENT_REPEATS), "+": (1, MAX_ARGUMENT_REPEATS)}
    required_count, allowed_count = (
        (int(min_repeats), int(max_repeats or min_repeats)) if min_repeats else counts[repeat]
    )
    return [
        LinkEnd(f"{name}{index + 1 if index else ''}", layers, index < required_count) for index in range(allowed_count)
    ]
