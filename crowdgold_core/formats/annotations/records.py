"""Annotations as parsed from a file, before they are mapped to a scheme."""

from datetime import datetime
from typing import Literal

import msgspec
from msgspec import Struct

from crowdgold_core.schemes.answers import Range
from crowdgold_core.schemes.scheme import Scheme

LayerKind = Literal["item", "span", "link"]
WHOLE_ITEM = "item"  # the layer for labels that a file gives to a whole text
SOLE_ANNOTATOR = "annotator"
GOLD_STANDARD = "goldstandard"  # in place of an annotator's name: the adjudicated answer


class ParsedTag(Struct):
    """A mark under the file's own names."""

    layer: str
    kind: LayerKind
    ranges: tuple[Range, ...] = ()  # in code points
    ends: dict[str, int] = {}  # indexes into the document's tags
    undirected: bool = False
    values: dict[str, str | tuple[str, ...]] = {}  # chosen from a list
    texts: dict[str, str] = {}  # typed
    untold: dict[str, str] = {}  # of a type that the file does not specify
    id: str = ""
    extra: dict[str, str] = {}

    @property
    def attributes(self) -> dict[str, str | tuple[str, ...]]:
        return {**self.untold, **self.texts, **self.values}


class AnnotatedText(Struct):
    """What one annotator marked in one text."""

    place: str  # the file, and the line or task in it, for messages
    document: str
    text: str
    annotator: str
    tags: list[ParsedTag] | None  # None: nobody has annotated the text
    columns: dict[str, str] = {}
    submitted_at: datetime | None = None
    seconds: float | None = None
    revises: bool = False  # it replaces the annotator's previous one; otherwise it is a second copy of the text


class ParsedAnnotations(Struct):
    works: list[AnnotatedText]
    declared: Scheme | None = None  # from a task definition found with the files
    name: str = ""  # of the task, if the files give one
    notes: list[str] = []


def format_json_cell(value: object) -> str:
    """Return the JSON `value` as the text that a corpus column stores."""
    return "" if value is None else value if isinstance(value, str) else msgspec.json.encode(value).decode()
