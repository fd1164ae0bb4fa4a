"""Writes annotation.conf and .ann files that brat opens."""

import re
from collections import Counter
from collections.abc import Iterator

from crowdgold_core.formats.annotations.names import assign_unique_names
from crowdgold_core.formats.annotations.offsets import get_covered_text
from crowdgold_core.formats.annotations.schema_mapping import qualify_layer_name
from crowdgold_core.formats.brat.configuration import EVENT_SUFFIX, EXTRA_ID, NORMALISATION_SUFFIX, TRIGGER_END
from crowdgold_core.schemes.answers import REFERENCE_PATTERN, Answer, Mark, Range
from crowdgold_core.schemes.scheme import Attribute, Layer, Scheme

LINE_BREAK_PATTERN = re.compile("[\t\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")


class BratWriter:
    """Formats brat files. brat requires offsets, so an anchorless or whole-item mark becomes an empty span at 0."""

    def __init__(self, scheme: Scheme) -> None:
        self.scheme = scheme
        self.triggers = {layer.name.removesuffix(EVENT_SUFFIX) for layer in scheme.layers if self._is_event(layer)}
        self.type = assign_unique_names(
            (layer.name for layer in scheme.layers if not self._is_event(layer)), _sanitize_name
        )
        self.type |= {name + EVENT_SUFFIX: self.type[name] for name in self.triggers}
        self.type |= {
            link: self.type[name] for name in scheme.layer if (link := qualify_layer_name(name, "link")) in self.type
        }

    def format_configuration(self) -> str:
        sections: dict[str, list[str]] = {"entities": [], "relations": [], "events": [], "attributes": []}
        owners: dict[tuple[str, tuple[str, ...]], list[str]] = {}
        for layer in self.scheme.layers:
            name = self.type[layer.name]
            if layer.kind != "link":
                sections["entities"] += [] if layer.name in self.triggers else [name]
            elif self._is_event(layer) or not _is_relation(layer):
                sections["events"].append(f"{name}\t{', '.join(self._format_roles(layer, optional='?'))}")
            else:
                kind = ["<REL-TYPE>:symmetric-transitive"] if _is_equivalence(layer) else []
                sections["relations"].append(f"{name}\t{', '.join(self._format_roles(layer)[:2] + kind)}")
            for attribute in filter(lambda candidate: candidate.values, layer.attributes):
                values = () if _is_flag(attribute) else tuple(map(_replace_whitespace, attribute.names))
                owners.setdefault((_sanitize_name(attribute.name), values), []).append(name)
        sections["relations"].append("<OVERLAP>\tArg1:<ANY>, Arg2:<ANY>, <OVL-TYPE>:<ANY>")
        for (name, values), types in owners.items():
            value_clause = f", Value:{'|'.join(values)}" if values else ""
            sections["attributes"].append(f"{name}\tArg:{'|'.join(dict.fromkeys(types))}{value_clause}")
        return "\n".join(f"[{name}]\n" + "".join(f"{line}\n" for line in lines) for name, lines in sections.items())

    def format_annotation(self, text: str, answer: Answer) -> str:
        id_generator = _IdGenerator({mark.extra.get(EXTRA_ID, "") for mark in answer})
        prefixes = [self._get_id_prefix(mark) for mark in answer]
        ids = [
            imported_id
            if (imported_id := mark.extra.get(EXTRA_ID, ""))[:1] == prefix
            else id_generator.generate_id(prefix)
            for mark, prefix in zip(answer, prefixes, strict=True)
        ]
        renamed = {mark.id: name for mark, name in zip(answer, ids, strict=True) if mark.id}
        lines = []
        for mark, name in zip(answer, ids, strict=True):
            layer, kind = self.scheme.layer[mark.layer], self.type[mark.layer]
            if name[0] in "TR" and EXTRA_ID in mark.extra and not re.search(r"\s", layer.name):
                kind = layer.name  # such as GO:0005575, which an .ann file may hold and annotation.conf may not
            ends = {end.name: ids[mark.ends[end.name]] for end in layer.ends if end.name in mark.ends}
            if name[0] == "T":
                lines.append(_format_span_line(name, kind, text, mark.ranges))
            elif name[0] == "*":
                lines.append(f"*\t{kind} {' '.join(ends.values())}")
            else:
                if name[0] == "E":
                    trigger = ends.pop(TRIGGER_END, "") if self._is_event(layer) else ""
                    if not trigger:  # a link of more or fewer than two ends is an event, set on its first end
                        trigger = id_generator.generate_id("T")
                        trigger_ranges = next(
                            (answer[index].ranges for index in mark.ends.values() if answer[index].ranges), ()
                        )
                        lines.append(_format_span_line(trigger, kind, text, trigger_ranges))
                    kind = f"{kind}:{trigger}"
                arguments = [f"{_sanitize_name(role)}:{target_id}" for role, target_id in ends.items()]
                lines.append(f"{name}\t{' '.join([kind, *arguments])}")
            lines += _format_attribute_lines(layer, mark, name, id_generator, renamed)
        return "".join(f"{line}\n" for line in lines)

    def _is_event(self, layer: Layer) -> bool:
        trigger = self.scheme.layer.get(layer.name.removesuffix(EVENT_SUFFIX))
        return layer.kind == "link" and trigger is not None and trigger.kind == "span"

    def _get_id_prefix(self, mark: Mark) -> str:
        layer = self.scheme.layer[mark.layer]
        if layer.kind != "link":
            return "T"
        if imported_id := mark.extra.get(EXTRA_ID):
            return imported_id[0]
        if _is_equivalence(layer) and not mark.attributes:
            return "*"
        return "R" if _is_relation(layer) and len(mark.ends) == 2 and not self._is_event(layer) else "E"

    def _format_roles(self, layer: Layer, optional: str = "") -> list[str]:
        return [
            f"{_sanitize_name(end.name)}{'' if end.required else optional}:"
            + ("|".join(dict.fromkeys(self.type[name] for name in end.layers)) or "<ANY>")
            for end in layer.ends
            if not (end.name == TRIGGER_END and self._is_event(layer))
        ]


class _IdGenerator:
    def __init__(self, taken: set[str]) -> None:
        self.taken = taken
        self.last: Counter[str] = Counter()

    def generate_id(self, prefix: str) -> str:
        while prefix != "*":
            self.last[prefix] += 1
            if (name := f"{prefix}{self.last[prefix]}") not in self.taken:
                return name
        return prefix


def _format_span_line(name: str, kind: str, text: str, ranges: tuple[Range, ...]) -> str:
    offsets = ";".join(f"{start} {end}" for start, end in ranges or [(0, 0)])
    return f"{name}\t{kind} {offsets}\t{LINE_BREAK_PATTERN.sub(' ', get_covered_text(text, ranges))}"


def _format_attribute_lines(
    layer: Layer, mark: Mark, name: str, id_generator: _IdGenerator, renamed: dict[str, str]
) -> Iterator[str]:
    for key, value in mark.attributes.items():
        attribute = layer.attribute[key]
        for entry in filter(None, value.split("\n") if isinstance(value, str) else value):
            if attribute.values:
                value_suffix = "" if entry == key else f" {_replace_whitespace(entry)}"
                yield f"{id_generator.generate_id('A')}\t{_sanitize_name(key)} {name}{value_suffix}"
            elif key.endswith(NORMALISATION_SUFFIX):
                reference_type = _sanitize_name(key.removesuffix(NORMALISATION_SUFFIX))
                yield f"{id_generator.generate_id('N')}\t{reference_type} {name} {entry}"
            else:
                content = (
                    REFERENCE_PATTERN.sub(lambda match: renamed.get(match[0], match[0]), entry)
                    if attribute.reference
                    else entry
                )
                yield f"{id_generator.generate_id('#')}\t{_sanitize_name(key)} {name}\t{content.replace(chr(13), ' ')}"


def _is_equivalence(layer: Layer) -> bool:
    return layer.undirected and layer.ends[0].name == "Arg1"


def _is_relation(layer: Layer) -> bool:
    return len(layer.ends) == 2 or _is_equivalence(layer)


def _is_flag(attribute: Attribute) -> bool:
    return attribute.names == (attribute.name,)


def _replace_whitespace(value: str) -> str:
    return re.sub(r"\s", "_", value)


def _sanitize_name(name: str) -> str:
    return re.sub(r"[\s:,|]|^[#!<\[]", "_", name)
