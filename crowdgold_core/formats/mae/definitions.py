"""Reads a task definition. It looks like a DTD but is not one, so no XML library can."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.sources import read_text
from crowdgold_core.schemes.answers import normalize_label
from crowdgold_core.schemes.scheme import Attribute, AttributeValue, Layer, LinkEnd, Scheme
from crowdgold_core.schemes.scheme_validation import validate_file_scheme

IMPLICIT_ENDS = (LinkEnd("from"), LinkEnd("to"))
# An element declared as CDATA holds a fact about the whole text, such as its address.
CONTENT_ATTRIBUTE = Attribute("content", required=False)
SENTIML_TAGS = {"target", "modifier", "appraisalgroup"}

STRAIGHT_QUOTES = str.maketrans("“”„", '"""')
COMMENT_PATTERN = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
DECLARATION_PATTERN = re.compile(r'<!(ENTITY|ELEMENT|ATTLIST)\s((?:"[^"\n]*+"|\([^()]{0,50000}+\)|[^<>])*+)(>?)')
TASK_NAME_PATTERN = re.compile(r"""name\s+["']([^"']+)["']""")
ELEMENT_PATTERN = re.compile(r"([^\s(]+)\s*(.*)", re.S)
ATTLIST_PATTERN = re.compile(r"(\S+)\s+([^\s(]+)\s*(.*)", re.S)
PREFIX_PATTERN = re.compile(r'\bprefix\s*=\s*"([^"]*)"')
VALUE_LIST_PATTERN = re.compile(r"\((.*)\)", re.S)
DEFAULT_VALUE_PATTERN = re.compile(r'"([^"]*)"\s*\Z')


@dataclass
class _ElementDeclaration:
    content: str
    attributes: dict[str, Attribute] = field(default_factory=dict)
    arguments: dict[int, LinkEnd] = field(default_factory=dict)
    prefix: str = ""
    anchorless: bool = False
    continuous: bool = False


def read_definition(path: Path, notes: list[str] | None = None) -> Scheme:
    """Read any definition that MAE 0.9 or 2.x accepts. Warnings about ambiguous declarations are added to `notes`."""
    notes = [] if notes is None else notes
    name = path.stem
    elements: dict[str, _ElementDeclaration] = {}
    for line, keyword, body in _iterate_declarations(read_text(path, limits.MAX_SCHEME_BYTES), path.name):
        location = f"{path.name}, line {line}"
        if keyword == "ENTITY" and (match := TASK_NAME_PATTERN.fullmatch(body)):
            name = match[1].strip()
        elif keyword == "ENTITY":
            notes.append(f"{location}: an entity other than the task's name was left out.")
        elif keyword == "ELEMENT" and (match := ELEMENT_PATTERN.fullmatch(body)):
            elements.setdefault(match[1], _ElementDeclaration(match[2]))
        elif keyword == "ATTLIST" and (match := ATTLIST_PATTERN.fullmatch(body)):
            if match[1] not in elements:
                notes.append(f"{location}: {match[1]} is not declared, so its attribute {match[2]} was left out.")
            elif warning := _add_attribute(elements[match[1]], match[2], match[3]):
                notes.append(f"{location}: {warning}")
        else:
            raise UserError(f"{location}: this {keyword} declaration has no name.")
    if not elements:
        raise UserError(f"{path.name} declares no ELEMENT, so it is not a MAE task definition.")

    is_sentiml = {normalize_label(element_name) for element_name in elements} == SENTIML_TAGS
    layers = tuple(_build_layer(element_name, element, is_sentiml) for element_name, element in elements.items())
    return validate_file_scheme(path.name, Scheme(name, layers))


def _iterate_declarations(source: str, file_name: str) -> Iterator[tuple[int, str, str]]:
    source = COMMENT_PATTERN.sub(lambda comment: "\n" * comment[0].count("\n"), source.translate(STRAIGHT_QUOTES))
    line, scanned_offset = 1, 0
    for match in DECLARATION_PATTERN.finditer(source):
        line, scanned_offset = line + source.count("\n", scanned_offset, match.start()), match.start()
        if not match[3]:
            raise UserError(f"{file_name}, line {line}: this {match[1]} declaration has no closing >.")
        yield line, match[1], match[2].strip()


def _add_attribute(element: _ElementDeclaration, name: str, rest: str) -> str:
    """Add the attribute `name` to `element`, and return a warning or an empty string."""
    prefix = match[1].strip() if (match := PREFIX_PATTERN.search(rest)) else ""
    rest = PREFIX_PATTERN.sub("", rest).strip()
    default = match[1] if (match := DEFAULT_VALUE_PATTERN.search(rest)) else ""
    rest = DEFAULT_VALUE_PATTERN.sub("", rest)
    required = "#REQUIRED" in rest
    if name == "id":
        element.prefix = prefix
    elif name in ("start", "spans") and "#PCDATA" in element.content:
        element.anchorless = not required
        element.continuous = name == "start"
    elif name in ("end", "text") and "#PCDATA" in element.content and not VALUE_LIST_PATTERN.match(rest):
        pass  # built in
    elif name in ("fromID", "fromText", "toID", "toText") and "EMPTY" in element.content:
        pass  # built in too, though some definitions declare them
    elif re.fullmatch("arg[0-9]{1,3}", name) and rest.split()[:1] == ["IDREF"] and "EMPTY" in element.content:
        element.arguments[int(name[3:])] = LinkEnd(prefix or name, required=required)
    else:
        raw_values = match[1].split("|") if (match := VALUE_LIST_PATTERN.match(rest)) else []
        values = list(dict.fromkeys(filter(None, (" ".join(value.split()) for value in raw_values))))
        is_invalid_default = bool(values and default and default not in values)
        element.attributes[name] = Attribute(
            name,
            tuple(map(AttributeValue, values)),
            None if is_invalid_default else default or None,
            required,
            reference=rest.startswith("IDREF"),
        )
        if is_invalid_default:
            return f"the default {default!r} of {name} is not among its values, so it was dropped."
    return ""


def _build_layer(name: str, element: _ElementDeclaration, is_sentiml: bool) -> Layer:
    attributes = tuple(element.attributes.values())
    if "#PCDATA" in element.content:
        discontinuous = not (element.continuous or is_sentiml)
        return Layer(
            name,
            "span",
            attributes,
            discontinuous=discontinuous,
            anchorless=element.anchorless,
            id_prefix=element.prefix,
        )
    if "CDATA" in element.content:
        return Layer(name, "item", (CONTENT_ATTRIBUTE, *attributes))
    ends = tuple(end for _, end in sorted(element.arguments.items())) or IMPLICIT_ENDS
    # A SentiML group takes its roles from the types of its ends, whichever was clicked first.
    return Layer(name, "link", attributes, ends, undirected=is_sentiml, id_prefix=element.prefix)
