"""A dependency parse as plain objects, with the predicates that the clause rules use."""

from collections.abc import Container, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spacy.tokens import Doc

TENSED_TAGS = frozenset({"VBD", "VBZ", "VBP", "MD"})
WH_TAGS = frozenset({"WDT", "WP", "WP$", "WRB"})
SUBJECT_RELATIONS = frozenset({"nsubj", "nsubjpass", "expl", "csubj", "csubjpass"})
AUXILIARY_RELATIONS = frozenset({"aux", "auxpass"})
NOMINATIVE_PRONOUNS = frozenset({"i", "we", "he", "she", "they"})
RANK_WORDS = frozenset({"first", "second", "third", "last", "next", "only"})


class ClauseParseNode:
    """A token, in lower case, with its treebank tag and its relation to its head. A root is its own head."""

    __slots__ = ("children", "head", "i", "relation", "tag", "word")

    def __init__(self, index: int, word: str, tag: str) -> None:
        self.i, self.word, self.tag = index, word, tag
        self.head, self.relation = self, "ROOT"
        self.children: list[ClauseParseNode] = []

    def find_child(self, relations: Container[str]) -> "ClauseParseNode | None":
        for child in self.children:
            if child.relation in relations:
                return child
        return None

    def iterate_to_root(self) -> Iterator["ClauseParseNode"]:
        node = self
        yield node
        while node.head is not node:
            node = node.head
            yield node

    def iterate_subtree(self) -> Iterator["ClauseParseNode"]:
        yield self
        for child in self.children:
            yield from child.iterate_subtree()

    @property
    def first(self) -> "ClauseParseNode":
        """The first word of the phrase that this one heads."""
        for child in self.children:
            if child.i < self.i and child.relation != "punct":
                return child.first
        return self

    @property
    def is_noun(self) -> bool:
        return self.tag[0] == "N"

    @property
    def is_rank(self) -> bool:
        return self.word in RANK_WORDS or self.tag == "JJS"

    @property
    def is_verb(self) -> bool:
        return self.tag[0] == "V" or self.tag == "MD"

    @property
    def is_tensed(self) -> bool:
        return (self.find_child(AUXILIARY_RELATIONS) or self).tag in TENSED_TAGS or (
            self.tag in TENSED_TAGS and not self.is_infinitive
        )

    @property
    def is_infinitive(self) -> bool:
        return any(child.tag == "TO" and child.i < self.i for child in self.children)

    @property
    def subject(self) -> "ClauseParseNode | None":
        return self.find_child(SUBJECT_RELATIONS)

    @property
    def subordinator(self) -> "ClauseParseNode | None":
        return self.find_child(("mark",))


def build_tree(doc: "Doc") -> list[ClauseParseNode]:
    nodes = [ClauseParseNode(token.i, token.lower_, token.tag_) for token in doc]
    for node, token in zip(nodes, doc, strict=True):
        if token.head.i != node.i:
            node.head, node.relation = nodes[token.head.i], token.dep_
            node.head.children.append(node)
    return nodes
