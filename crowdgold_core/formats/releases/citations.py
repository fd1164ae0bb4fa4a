"""How a release's prose names the source of each value in it, so that `verify` can ignore its wording.

A generator returns a template: wording, with a placeholder for each value. `render_template` fills them in and returns
the citations in order, which the release stores in CITATIONS_FILE.
"""

import re
from typing import Annotated, Any, NamedTuple

import msgspec

from crowdgold_core.formats.releases.facts import Facts
from crowdgold_core.formats.releases.markdown import escape_text
from crowdgold_core.formats.releases.record import StrictStruct
from crowdgold_core.formats.releases.tokens import is_number, split_tokens

CITATIONS_FILE = "prose.json"
PLACEHOLDER_PATTERN = re.compile("\0(.*?)\0")
FactPath = tuple[str | int, ...]


class Citation(StrictStruct):
    path: Annotated[FactPath, msgspec.Meta(max_length=20)]  # into the tree of crowdgold_core.formats.releases.facts
    spec: Annotated[str, msgspec.Meta(pattern=r"\A(,|\.[0-9]f|s)?\Z")] = ""  # for `format`; "s" is not escaped


class RenderedText(NamedTuple):
    text: str
    citations: list[Citation]


class Fact:
    """A node of the tree of facts. In an f-string it becomes a placeholder: `f"{project['counts']['pool']:,}"`."""

    def __init__(self, value: Any, path: FactPath = ()) -> None:
        self.value, self.path = value, path

    def __getitem__(self, key: str | int) -> "Fact":
        """A key that the record omits has the value None."""
        value = self.value.get(key) if isinstance(self.value, dict) else self.value[key]
        return Fact(value, (*self.path, key))

    def __bool__(self) -> bool:
        return bool(self.value)

    def __format__(self, spec: str) -> str:
        return f"\0{msgspec.json.encode(self.cite(spec)).decode()}\0"

    def cite(self, spec: str = "") -> Citation:
        return Citation(self.path, spec)

    def get_children(self) -> list["Fact"]:
        keys = self.value if isinstance(self.value, dict) else range(len(self.value))
        return [self[key] for key in keys]


def format_citation(citation: Citation, facts: Facts) -> str:
    """Raise LookupError, TypeError or ValueError unless `citation` names a text or a number in `facts`."""
    value: Any = facts
    for key in citation.path:
        if not isinstance(value, dict | list):
            raise LookupError(key)
        value = value[key]  # type: ignore[index]
    if not isinstance(value, str | int | float):
        raise TypeError(f"{type(value).__name__} is neither text nor a number")
    return format(value, citation.spec)


def render_template(template: str, facts: Facts) -> RenderedText:
    """Raise KeyError if the wording of `template` holds a number that is not in WORDING_NUMBERS."""
    pieces, citations = [], []
    for index, piece in enumerate(PLACEHOLDER_PATTERN.split(template)):
        if index % 2 == 0:
            numbers = filter(is_number, split_tokens(piece))
            citations += [Citation(("wording", facts["wording"][number])) for number in numbers]
            pieces.append(piece)
            continue
        citation = msgspec.json.decode(piece, type=Citation)
        value = format_citation(citation, facts)
        citations.append(citation)
        pieces.append(value if citation.spec else escape_text(value))
    return RenderedText("".join(pieces), citations)
