"""A parsed English sentence, in the terms of spaCy's English pipelines."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

MAX_PHRASE_LENGTH = 4


class DependencyToken(NamedTuple):
    start: int  # in its sentence
    text: str
    lemma: str
    pos: str
    dep: str
    head: int  # the index of its head among the sentence's tokens; its own for the root
    entity: str


SentenceParser = Callable[[str], Sequence[DependencyToken]]


@dataclass(eq=False)
class DependencyNode:
    token: DependencyToken
    index: int
    start: int  # in the whole text
    head: "DependencyNode | None" = None
    children: list["DependencyNode"] = field(default_factory=list)

    @property
    def end(self) -> int:
        return self.start + len(self.token.text)

    @property
    def lower(self) -> str:
        return self.token.text.lower().replace("’", "'")

    def get_dependents(self, *deps: str) -> list["DependencyNode"]:
        return [child for child in self.children if child.token.dep in deps]

    def list_conjuncts(self) -> list["DependencyNode"]:
        """Return this word and those that are coordinated after it."""
        conjuncts = [self]
        for word in conjuncts:
            conjuncts += word.get_dependents("conj")
        return conjuncts


def build_dependency_tree(tokens: Sequence[DependencyToken], offset: int) -> list[DependencyNode]:
    words = [DependencyNode(token, index, offset + token.start) for index, token in enumerate(tokens)]
    for word in words:
        if word.token.head != word.index:
            word.head = words[word.token.head]
            word.head.children.append(word)
    return words


def join_words(words: Sequence[DependencyNode]) -> str:
    return " ".join(word.lower for word in words)


def find_phrases(words: Sequence[DependencyNode], phrases: Collection[str]) -> Iterator[Sequence[DependencyNode]]:
    for start in range(len(words)):
        for end in range(start + 1, min(start + MAX_PHRASE_LENGTH, len(words)) + 1):
            if join_words(words[start:end]) in phrases:
                yield words[start:end]
