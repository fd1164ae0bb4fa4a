"""Clause splitting by the Penn Treebank's clause labels, as ranges in the unmodified sentence."""

from collections.abc import Iterable, Iterator
from typing import Protocol

from corpus.nlp.clauses.alignment import locate_clauses
from corpus.nlp.clauses.constituents import ConstituencySplitter, find_benepar_model
from corpus.nlp.clauses.ranges import ClauseRanges
from corpus.nlp.sentences import get_primary_language
from crowdgold_core.exceptions import UserError

__all__ = ["ClauseRanges", "ClauseSplitter", "create_splitter", "locate_clauses"]


class ClauseSplitter(Protocol):
    name: str

    def split(self, sentences: Iterable[str]) -> Iterator[list[ClauseRanges]]:
        """Yield the clauses of each of `sentences` in reading order; a blank sentence has none."""


def create_splitter(language: str, name: str | None = None) -> ClauseSplitter:
    """Return the splitter `name` ("benepar" or "spacy").

    The default is benepar if its model is installed, else spaCy.
    """
    if get_primary_language(language) != "en":
        raise UserError(f"Clauses can be cut only in English, and this text's language is {language}: bring your own.")
    model = None if name == "spacy" else find_benepar_model()
    if model or name == "benepar":
        return ConstituencySplitter(model)
    from corpus.nlp.clauses.dependencies import DependencySplitter

    return DependencySplitter()
