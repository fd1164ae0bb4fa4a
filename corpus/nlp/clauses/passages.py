"""Prepares sentences for a parser: bounded length, ASCII quotes and brackets, and no emoji or unusual whitespace."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from corpus.nlp.clauses.punctuation import normalize_punctuation
from corpus.nlp.clauses.ranges import ClauseRanges, ClauseWord, compute_clause_ranges
from corpus.nlp.sentences import find_sentence_ranges

if TYPE_CHECKING:
    from spacy.language import Language

MAX_PASSAGE_LENGTH = 500  # characters
BATCH_CHARACTERS = 20_000  # characters
PASSAGE_PATTERN = re.compile(
    rf"(?s).{{1,{MAX_PASSAGE_LENGTH}}}\Z|.{{1,{MAX_PASSAGE_LENGTH}}}[;:] |.{{1,{MAX_PASSAGE_LENGTH}}},"
    rf" |.{{1,{MAX_PASSAGE_LENGTH}}} |.{{{MAX_PASSAGE_LENGTH}}}"
)
# Parsers are trained on news, and misparse the words around symbols and long runs of punctuation.
NOISE_PATTERN = re.compile(r"""[^\w\u0300-\u036f.,;:!?'"`()\[\]{}$%&/#@+=£€—–…-]|(?<=[^\w\s]{3})[^\w\s]""")

HESITATIONS = {"uh", "um", "umm", "uhm", "erm"}
CLITICS = {"'m": "am", "'re": "are", "'ve": "have", "'ll": "will", "'d": "'d", "'s": "'s", "n't": "not"}
STEMS = {"ca": "can", "wo": "will", "sha": "shall"}


class ParserToken(NamedTuple):
    start: int
    text: str
    norm: str


class TokenizedPassage(NamedTuple):
    sentence: int
    tokens: list[ParserToken]


ClauseParser = Callable[[list[list[ParserToken]]], Iterable[list[int]]]
"""Numbers the clause of each token of each passage."""


def split_with_parser(
    parse: ClauseParser, pipeline: "Language", sentences: Iterable[str]
) -> Iterator[list[ClauseRanges]]:
    """Yield the clauses of each of `sentences`, tokenized by `pipeline` and numbered by `parse`."""
    for batch in _iterate_batches(sentences):
        passages = (
            passage
            for sentence_index, text in enumerate(batch)
            for passage in _iterate_passages(pipeline, sentence_index, text)
        )
        words: list[list[ClauseWord]] = [[] for _ in batch]
        # One sentence may be far longer than a batch.
        for _, group in groupby(passages, key=lambda passage: passage.tokens[0].start // BATCH_CHARACTERS):
            parsed = list(group)
            for (sentence, tokens), clauses in zip(parsed, parse([tokens for _, tokens in parsed]), strict=True):
                words[sentence] += (
                    ClauseWord(token.start, token.text, (tokens[0].start, clause))
                    for token, clause in zip(tokens, clauses, strict=True)
                )
        yield from map(compute_clause_ranges, batch, words)


def _iterate_batches(sentences: Iterable[str]) -> Iterator[list[str]]:
    batch, character_count = [], 0
    for sentence in sentences:
        batch.append(sentence)
        character_count += len(sentence) + 1
        if character_count >= BATCH_CHARACTERS:
            yield batch
            batch, character_count = [], 0
    if batch:
        yield batch


def _iterate_passages(pipeline: "Language", sentence_index: int, sentence: str) -> Iterator[TokenizedPassage]:
    text = NOISE_PATTERN.sub(" ", normalize_punctuation(sentence))
    for start, end in find_sentence_ranges(text, "en") if len(text) > MAX_PASSAGE_LENGTH else [(0, len(text))]:
        for match in PASSAGE_PATTERN.finditer(text, start, end):
            if tokens := _tokenize_text(pipeline, match[0], match.start()):
                yield TokenizedPassage(sentence_index, tokens)


def _tokenize_text(pipeline: "Language", text: str, offset: int) -> list[ParserToken]:
    """Tokenize `text` so that "I'm" and "I 'm" give the same tokens: spaCy recognizes only an unspaced contraction."""
    tokens: list[ParserToken] = []
    for token in pipeline.tokenizer(text):
        word, start = token.lower_, offset + token.idx
        if tokens and text[token.idx - 1] == tokens[-1].text == "'" and f"'{word}" in CLITICS:
            tokens[-1] = ParserToken(start - 1, f"'{token.text}", CLITICS[f"'{word}"])
        elif not token.is_space and word not in HESITATIONS:
            if word == "n't" and tokens and (stem := tokens[-1].text.lower()) in STEMS:
                tokens[-1] = tokens[-1]._replace(norm=STEMS[stem])
            tokens.append(ParserToken(start, token.text, CLITICS.get(word, token.norm_)))
    return tokens
