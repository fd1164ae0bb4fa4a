"""Parses the XML of one annotation file. It uses expat directly, which alone reports lines and CDATA boundaries."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn
from xml.parsers import expat

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError


@dataclass
class MaeElement:
    name: str
    attributes: dict[str, str]
    line: int
    content: str = ""


@dataclass
class MaeDocument:
    task: str = ""
    text: str = ""
    elements: list[MaeElement] = field(default_factory=list)


def parse_mae_file(path: Path, name: str) -> MaeDocument:
    handler = _ExpatHandler(name)
    try:
        with path.open("rb") as file:
            handler.parser.ParseFile(file)
    except expat.ExpatError as error:
        reason = expat.ErrorString(error.code)
        raise UserError(f"{name}, line {error.lineno}, column {error.offset + 1}: broken XML, {reason}.") from None
    except (LookupError, ValueError):
        raise UserError(f"{name}, line 1: its encoding cannot be read. Save it as UTF-8.") from None
    if not handler.has_text:
        raise UserError(f"{name} has no TEXT element, so it is not a MAE annotation file.")
    return handler.parsed


class _ExpatHandler:
    def __init__(self, name: str) -> None:
        self.name = name
        self.parsed = MaeDocument()
        self.has_text = False
        self.path: list[str] = []
        self.runs: list[str] = []  # of characters in the open element
        self.length = 0
        self.cdata: list[int] = []  # indexes in `runs` at which a CDATA section begins or ends
        self.parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self.start_element
        parser.EndElementHandler = self.end_element
        parser.CharacterDataHandler = self.add_characters
        parser.StartCdataSectionHandler = parser.EndCdataSectionHandler = lambda: self.cdata.append(len(self.runs))
        # Entities can be declared only in a DOCTYPE, which MAE never writes.
        parser.StartDoctypeDeclHandler = lambda *_: self.raise_error(
            "a MAE file has no DOCTYPE, and entities are never expanded or fetched. Remove it"
        )

    def raise_error(self, reason: str) -> NoReturn:
        raise UserError(f"{self.name}, line {self.parser.CurrentLineNumber}: {reason}.")

    def start_element(self, name: str, attributes: dict[str, str]) -> None:
        match self.path:
            case []:
                self.parsed.task = name
            case [_] if name == "TEXT" and self.has_text:
                self.raise_error("there is a second TEXT element")
            case [_, "TAGS"]:
                if len(self.parsed.elements) == limits.MAX_MARKS:
                    self.raise_error(f"a file may hold {limits.MAX_MARKS:,} tags")
                self.parsed.elements.append(MaeElement(name, attributes, self.parser.CurrentLineNumber))
            case [_, "TEXT" | "TAGS", *_]:
                self.raise_error(f"{name} stands inside {self.path[-1]}, which holds no elements")
            case _ if len(self.path) == limits.MAX_NESTING_DEPTH:
                self.raise_error("elements are nested too deeply")
        self.path.append(name)
        self.runs, self.cdata, self.length = [], [], 0

    def add_characters(self, run: str) -> None:
        self.runs.append(run)
        self.length += len(run)
        if self.length > limits.MAX_TEXT_LENGTH:
            self.raise_error(f"a text may have {limits.MAX_TEXT_LENGTH:,} characters")

    def end_element(self, _: str) -> None:
        match self.path:
            case [_, "TEXT"]:
                self.parsed.text, self.has_text = self.get_content(), True
            case [_, "TAGS", _]:
                self.parsed.elements[-1].content = self.get_content()
        self.path.pop()

    def get_content(self) -> str:
        if not self.cdata:
            return "".join(self.runs)
        # Whitespace around a CDATA section is formatting, not content.
        before, after = "".join(self.runs[: self.cdata[0]]), "".join(self.runs[self.cdata[-1] :])
        inside = "".join(self.runs[self.cdata[0] : self.cdata[-1]])
        return (before if before.strip() else "") + inside + (after if after.strip() else "")
