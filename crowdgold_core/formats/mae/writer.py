"""Writes a task definition and annotation files that MAE 0.9 or 2.x opens."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal
from xml.parsers import expat
from xml.sax.saxutils import escape

from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.names import assign_unique_names
from crowdgold_core.formats.annotations.offsets import WHITESPACE_TO_SPACE, OffsetConverter, get_covered_text
from crowdgold_core.formats.mae.definitions import CONTENT_ATTRIBUTE, IMPLICIT_ENDS
from crowdgold_core.formats.mae.reader import EXTRA_KEY_PREFIX, FRAGMENT_SEPARATOR
from crowdgold_core.schemes.answers import LABEL_SEPARATOR, REFERENCE_PATTERN, Answer, Mark
from crowdgold_core.schemes.scheme import Attribute, Layer, Scheme

MaeDialect = Literal["2", "0.9"]
INVALID_XML_CHARACTERS = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
ESCAPES = {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}


class MaeWriter:
    def __init__(self, scheme: Scheme, dialect: MaeDialect = "2") -> None:
        self.scheme = scheme
        self.old = dialect == "0.9"
        self.task = _sanitize_xml_name(scheme.name)
        self.tag = assign_unique_names(scheme.layer, _sanitize_xml_name)
        self.end = {layer.name: self._map_end_names(layer) for layer in scheme.layers}
        self.attribute = {
            layer.name: assign_unique_names(layer.attribute, _sanitize_xml_name, self._list_reserved_names(layer))
            for layer in scheme.layers
        }
        self.automatic_prefix: dict[str, str] = {}
        self.prefix: dict[str, str] = {}
        for layer in scheme.layers:
            tag, taken = self.tag[layer.name], set(self.prefix.values())
            automatic = next((tag[:end] for end in range(1, len(tag) + 1) if tag[:end] not in taken), "")
            requested_prefix = _sanitize_xml_name(layer.id_prefix) if layer.id_prefix else automatic
            self.automatic_prefix[layer.name] = automatic
            self.prefix[layer.name] = (
                requested_prefix
                if requested_prefix and requested_prefix not in taken
                else automatic or f"{tag}{len(taken)}_"
            )

    def format_definition(self) -> str:
        blocks = ["\n".join(self._format_declarations(layer)) for layer in self.scheme.layers]
        return "\n\n".join([f'<!ENTITY name "{self.task}">', *blocks]) + "\n"

    def format_annotation(self, text: str, answer: Answer) -> str:
        # An XML parser normalizes every line break to one line feed, and MAE's offsets count the result.
        converter = OffsetConverter(text, utf16=True, crlf_as_one=True)
        normalized_text = INVALID_XML_CHARACTERS.sub(" ", text.replace("\r\n", "\n").replace("\r", "\n"))
        ids = self._assign_ids(answer)
        renamed = {mark.id: new_id for mark, new_id in zip(answer, ids, strict=True) if mark.id and mark.id != new_id}
        quotes = [
            get_covered_text(text, mark.ranges, FRAGMENT_SEPARATOR).replace("\r\n", " ").translate(WHITESPACE_TO_SPACE)
            for mark in answer
        ]
        lines = []
        for index, mark in enumerate(answer):
            layer = self.scheme.layer[mark.layer]
            fields = {"id": ids[index]} if mark.id or not _is_metadata(layer) else {}
            if layer.kind == "link":
                for name, xml_name in self.end[layer.name].items():
                    if (end := mark.ends.get(name)) is not None or self.old:
                        target, quote = ("", "") if end is None else (ids[end], quotes[end])
                        fields |= self._build_argument_fields(xml_name, target, quote)
            elif not _is_metadata(layer):
                fields |= {**self._build_offset_fields(mark, converter, quotes[index]), "text": quotes[index]}
            fields |= {
                key.removeprefix(EXTRA_KEY_PREFIX): value
                for key, value in mark.extra.items()
                if key.startswith(EXTRA_KEY_PREFIX)
            }
            fields |= self._build_attribute_fields(layer, mark, renamed)
            content = fields.pop(CONTENT_ATTRIBUTE.name, "") if _is_metadata(layer) else ""
            lines.append((layer.kind == "link", _format_element(self.tag[layer.name], fields, content)))
        tags = "".join(line for _, line in sorted(lines, key=lambda entry: entry[0]))
        return (
            f'<?xml version="1.0" encoding="UTF-8" ?>\n<{self.task}>\n'
            f"<TEXT>{_format_cdata(normalized_text)}</TEXT>\n<TAGS>\n{tags}</TAGS>\n</{self.task}>\n"
        )

    def _map_end_names(self, layer: Layer) -> dict[str, str]:
        ends = [end.name for end in layer.ends]
        if not self.old:
            return assign_unique_names(ends, _sanitize_xml_name)
        # 0.9 knows only from and to. Further ends become IDREF attributes, as projects of its day wrote them.
        implicit = [end.name for end in IMPLICIT_ENDS]
        ends.sort(key=lambda name: implicit.index(name) if set(implicit) <= set(ends) and name in implicit else 2)
        return dict(zip(ends, implicit, strict=False)) | assign_unique_names(
            ends[2:], _sanitize_xml_name, ["id", *implicit]
        )

    def _build_argument_fields(self, name: str, target: str, quote: str) -> dict[str, str]:
        if self.old and name not in ("from", "to"):
            return {name: target}
        return {f"{name}ID": target, f"{name}Text": quote}

    def _list_reserved_names(self, layer: Layer) -> list[str]:
        if layer.kind == "link":
            return [
                "id",
                *(key for name in self.end[layer.name].values() for key in self._build_argument_fields(name, "", "")),
            ]
        return ["id", "text", "spans", *(["start", "end"] if self.old else [])]

    def _format_declarations(self, layer: Layer) -> Iterator[str]:
        tag = self.tag[layer.name]
        content = "EMPTY" if layer.kind == "link" else "CDATA" if _is_metadata(layer) else "( #PCDATA )"
        yield f"<!ELEMENT {tag} {content} >"
        if self.prefix[layer.name] != self.automatic_prefix[layer.name]:
            yield f'<!ATTLIST {tag} id ID prefix="{self.prefix[layer.name]}" #REQUIRED >'
        if layer.anchorless or (layer.kind == "item" and not _is_metadata(layer)):
            yield f"<!ATTLIST {tag} {'start' if self.old else 'spans'} #IMPLIED >"
        if self.old:
            yield from (f"<!ATTLIST {tag} {name} IDREF #IMPLIED >" for name in [*self.end[layer.name].values()][2:])
        elif layer.ends != IMPLICIT_ENDS:
            for number, end in enumerate(layer.ends):
                name = self.end[layer.name][end.name]
                prefix = "" if name == f"arg{number}" else f' prefix="{name}"'
                yield f"<!ATTLIST {tag} arg{number} IDREF{prefix} {_get_presence_keyword(end.required)} >"
        for attribute in layer.attributes[_is_metadata(layer) :]:
            default = f' "{attribute.default}"' if re.fullmatch(r'[^"“”„\n<>]+', attribute.default or "") else ""
            name = self.attribute[layer.name][attribute.name]
            yield (
                f"<!ATTLIST {tag} {name} {_format_attribute_type(attribute)}"
                f" {_get_presence_keyword(attribute.required)}{default} >"
            )

    def _assign_ids(self, answer: Answer) -> list[str]:
        """Return an id for each mark of `answer`. Imported ids are kept; the others are numbered as MAE would."""
        ids = [mark.id if mark.id[:1] not in ("", "#") else "" for mark in answer]
        taken = set(ids)
        numbers: Counter[str] = Counter()
        for index, mark in enumerate(answer):
            while not ids[index]:
                candidate = f"{self.prefix[mark.layer]}{numbers[mark.layer]}"
                numbers[mark.layer] += 1
                if candidate not in taken:
                    ids[index] = candidate
                    taken.add(candidate)
        return ids

    def _build_offset_fields(self, mark: Mark, converter: OffsetConverter, quote: str) -> dict[str, str]:
        ranges = [
            (converter.convert_to_units(start), converter.convert_to_units(end)) for start, end in mark.ranges
        ] or [(-1, -1)]
        if not self.old:
            return {"spans": ",".join(f"{start}~{end}" for start, end in ranges)}
        if len(ranges) > 1:
            raise UserError(f"MAE 0.9 cannot hold the discontinuous span {quote[:80]!r}. Choose the 2.x dialect.")
        return {"start": str(ranges[0][0]), "end": str(ranges[0][1])}

    def _build_attribute_fields(self, layer: Layer, mark: Mark, renamed: dict[str, str]) -> dict[str, str]:
        # 0.9 expects every declared attribute, empty if unset.
        values = (dict.fromkeys(layer.attribute, "") if self.old else {}) | mark.attributes
        fields = {}
        for name, value in values.items():
            text = value if isinstance(value, str) else LABEL_SEPARATOR.join(value)
            if layer.attribute[name].reference:
                text = REFERENCE_PATTERN.sub(lambda match: renamed.get(match[0], match[0]), text)
            fields[self.attribute[layer.name][name]] = text
        return fields


def _is_metadata(layer: Layer) -> bool:
    return layer.kind == "item" and layer.attributes[0] == CONTENT_ATTRIBUTE


def _format_attribute_type(attribute: Attribute) -> str:
    # MAE has no single-value list, no multi-label list, and no way to escape a value.
    if len(attribute.values) > 1 and not attribute.multiple and not re.search('[()"“”„]|<!', "".join(attribute.names)):
        return f"( {' | '.join(attribute.names)} )"
    return "IDREF" if attribute.reference else "CDATA"


def _get_presence_keyword(required: bool) -> str:
    return "#REQUIRED" if required else "#IMPLIED"


def _format_element(name: str, fields: dict[str, str], content: str) -> str:
    attribute_text = "".join(
        f' {key}="{escape(INVALID_XML_CHARACTERS.sub(" ", value), ESCAPES)}"' for key, value in fields.items()
    )
    if content:
        return f"<{name}{attribute_text}>{_format_cdata(INVALID_XML_CHARACTERS.sub(' ', content))}</{name}>\n"
    return f"<{name}{attribute_text} />\n"


def _format_cdata(text: str) -> str:
    return f"<![CDATA[{text.replace(']]>', ']]]]><![CDATA[>')}]]>"


def _sanitize_xml_name(name: str) -> str:
    sanitized = re.sub(r"[^\w.:-]|(?<!^xml):", "_", name)
    for candidate in (sanitized, f"_{sanitized}"):
        try:
            expat.ParserCreate().Parse(f"<{candidate}/>", True)
        except expat.ExpatError:
            continue
        return candidate
    return "_" + re.sub(r"[^A-Za-z0-9.-]", "_", name)
