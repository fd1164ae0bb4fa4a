"""Converts each word's clause number to ranges in the unmodified sentence."""

import re
from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import NamedTuple

ClauseRanges = tuple[tuple[int, int], ...]

COORDINATORS = frozenset({"and", "but", "or", "nor"})
CONJUNCTIONS = COORDINATORS | {"so", "yet", "that", "because", "if", "although", "though", "while", "as", "when"}
WORD_CHARACTER = re.compile(r"[^\W_]")
OPENING_PUNCTUATION_PATTERN = re.compile(r"(?<=\s)(?:[(\[{`“‘«$#@£€]|-L[RSC]B-|[\"'*_]+(?=\w))")


class ClauseWord(NamedTuple):
    start: int
    text: str
    clause: Hashable


def compute_clause_ranges(sentence: str, words: Sequence[ClauseWord]) -> list[ClauseRanges]:
    """Return the ranges of each clause of `words`.

    Punctuation and emoji join a neighbour, so only whitespace is omitted.
    """
    if not sentence.strip():
        return []
    words = _attach_conjunctions(_merge_word_parts(sentence, words))
    starts = [(len(sentence) - len(sentence.lstrip()), words[0].clause if words else None)]
    for previous_word, word in pairwise(words):
        if word.clause != previous_word.clause:
            starts.append(
                (
                    _find_clause_boundary(sentence, previous_word.start + len(previous_word.text), word.start),
                    word.clause,
                )
            )
    clauses: dict[Hashable, list[tuple[int, int]]] = {}
    for (start, clause), (end, _) in pairwise([*starts, (len(sentence), None)]):
        clauses.setdefault(clause, []).append((start, start + len(sentence[start:end].rstrip())))
    return [tuple(ranges) for ranges in clauses.values()]


def _merge_word_parts(sentence: str, tokens: Sequence[ClauseWord]) -> list[ClauseWord]:
    """Merge the `tokens` of words such as "can't" and "e-mail", whose parts a parser may put in different clauses."""
    words: list[ClauseWord] = []
    for token in (token for token in tokens if WORD_CHARACTER.search(token.text)):
        if words and sentence[words[-1].start + len(words[-1].text) : token.start] in ("", "-"):
            words[-1] = words[-1]._replace(text=sentence[words[-1].start : token.start] + token.text)
        else:
            words.append(token)
    return words


def _attach_conjunctions(words: list[ClauseWord]) -> list[ClauseWord]:
    """Move each coordinator to the clause that it introduces.

    A conjunction that would be a clause by itself is moved in the same way.
    """
    content_clauses = {word.clause for word in words if word.text.lower() not in CONJUNCTIONS}
    anchor_flags = [word.clause in content_clauses and word.text.lower() not in COORDINATORS for word in words]
    clause = next(
        (word.clause for word, is_anchor in zip(words[::-1], anchor_flags[::-1], strict=True) if is_anchor), None
    )
    attached = []
    for word, is_anchor in zip(reversed(words), reversed(anchor_flags), strict=True):
        clause = word.clause if is_anchor else clause
        attached.append(word._replace(clause=clause))
    return attached[::-1]


def _find_clause_boundary(sentence: str, gap_start: int, word_start: int) -> int:
    """Return the offset where the next clause starts.

    It gets opening quotes and brackets; the previous one gets the rest.
    """
    if opening := OPENING_PUNCTUATION_PATTERN.search(sentence, gap_start, word_start + 1):
        return min(opening.start(), word_start)
    # A straight quote that stands by itself opens when an even number of them came before.
    quote_index = sentence.rfind(' " ', gap_start, word_start) + 1
    if quote_index and sentence.count('"', max(0, quote_index - 2_000), quote_index) % 2 == 0:
        return quote_index
    return word_start
