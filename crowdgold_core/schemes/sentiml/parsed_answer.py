"""The input of the guideline rules: an answer's targets, modifiers and groups, with their words and sentences."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from msgspec import Struct

from crowdgold_core.schemes.answers import Answer, Mark, Range, normalize_label
from crowdgold_core.schemes.scheme import Attribute, Layer, Scheme
from crowdgold_core.schemes.sentiml.words import DependencyNode, SentenceParser, build_dependency_tree

MAX_QUOTE_LENGTH = 60


class AttributeFix(Struct, frozen=True):
    """A value to give the note's first mark."""

    attribute: str
    value: str


class GuidelineNote(Struct, frozen=True, omit_defaults=True):
    rule: int
    grade: Literal["warn", "help"]
    message: str
    marks: tuple[int, ...] = ()  # indexes in the answer; the note concerns the first
    ranges: tuple[Range, ...] = ()  # unmarked words that it is about
    fix: AttributeFix | None = None
    patient: bool = False  # applies to every new mark, so it is deferred until the mark is deselected


@dataclass(eq=False)
class IndexedMark:
    index: int
    mark: Mark
    layer: Layer

    def _find_attribute(self, name: str) -> Attribute | None:
        # A scheme from a MAE task definition may spell the names in its own way, or lack some.
        return next((attribute for attribute in self.layer.attributes if normalize_label(attribute.name) == name), None)

    def get_attribute_value(self, name: str) -> str:
        attribute = self._find_attribute(name)
        value = attribute and self.mark.attributes.get(attribute.name, attribute.default)
        return normalize_label(value) if isinstance(value, str) else ""

    def suggest_fix(self, name: str, expected: str) -> AttributeFix | None:
        """Return the fix that sets attribute `name` to `expected`, or None if it has that value or cannot take it."""
        attribute = self._find_attribute(name)
        if attribute is None or self.get_attribute_value(name) == expected:
            return None
        matching_names = (
            option.name
            for option in attribute.values
            if expected in map(normalize_label, (option.name, *option.aliases))
        )
        return next((AttributeFix(attribute.name, value) for value in matching_names), None)


@dataclass(eq=False)
class SentimlSpan(IndexedMark):
    text: str
    sentence: int
    context: Sequence[DependencyNode]  # the words of its sentence; none without a parser

    @property
    def quoted(self) -> str:
        return f"“{self.text if len(self.text) <= MAX_QUOTE_LENGTH else self.text[:MAX_QUOTE_LENGTH] + '…'}”"

    @cached_property
    def words(self) -> list[DependencyNode]:
        return [
            word
            for word in self.context
            if any(start < word.end and word.start < end for start, end in self.mark.ranges)
        ]

    @cached_property
    def head(self) -> DependencyNode | None:
        return next((word for word in reversed(self.words) if word.head not in self.words), None)

    @property
    def pos(self) -> str:
        return self.head.token.pos if self.head else ""


@dataclass(eq=False)
class SentimlGroup(IndexedMark):
    target: SentimlSpan
    modifier: SentimlSpan

    @property
    def quoted(self) -> str:
        return f"{self.target.quoted} with {self.modifier.quoted}"


class ParsedAnswer:
    """`parse` is None for any language but English. Only sentences that have marks are parsed."""

    def __init__(
        self, scheme: Scheme, text: str, answer: Answer, sentences: Sequence[Range], parse: SentenceParser | None
    ):
        self.text = text
        self.english = parse is not None
        starts = [start for start, _ in sentences]
        parsed: dict[int, list[DependencyNode]] = {}
        roles: dict[str, dict[int, SentimlSpan]] = {"target": {}, "modifier": {}}
        for index, mark in enumerate(answer):
            if mark.ranges and normalize_label(mark.layer) in roles:
                sentence = max(bisect_right(starts, mark.ranges[0][0]) - 1, 0)
                if parse and sentences and sentence not in parsed:
                    parsed[sentence] = build_dependency_tree(parse(text[slice(*sentences[sentence])]), starts[sentence])
                covered = " ".join(text[start:end] for start, end in mark.ranges)
                span = SentimlSpan(index, mark, scheme.layer[mark.layer], covered, sentence, parsed.get(sentence, ()))
                roles[normalize_label(mark.layer)][index] = span
        self.targets, self.modifiers = (list(spans.values()) for spans in roles.values())

        self.groups = []
        for index, mark in enumerate(answer):
            # Roles go by the layers of the ends, since a MAE link only knows "from" and "to".
            targets, modifiers = (
                [spans[end_index] for end_index in mark.ends.values() if end_index in spans] for spans in roles.values()
            )
            if targets and modifiers:
                self.groups.append(SentimlGroup(index, mark, scheme.layer[mark.layer], targets[0], modifiers[0]))
