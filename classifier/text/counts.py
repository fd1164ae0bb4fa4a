"""The paper's features, counted: n-grams of words and of characters, part-of-speech tags, and syntax."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import FeatureHasher

from classifier.dataset import Passage
from classifier.text.detokenizer import Detokenizer
from classifier.text.parsing import PosTags

FEATURE_BLOCK_SIZE = 2**20  # hashed columns per feature type; needs no vocabulary
BLOCK_WEIGHTS = (1.0, 1.0, 0.5)  # words, characters, grammar
WORD_PATTERN = re.compile(r"\w+(?:'\w+)?|[^\w\s]")
NEGATION_PATTERN = re.compile(r"(?:not|no|never|nothing|nobody|none|neither|nor|without|hardly|barely|cannot|\w+n't)")
NEGATION_SCOPE = 4  # words
MAX_WORD_LENGTH = 40


def count_features(passages: Sequence[Passage], tags: Mapping[str, PosTags] | None) -> sparse.csr_matrix:
    """Return a row for each of `passages`, with word, character and grammar blocks.

    Without `tags` the last is empty.
    """
    detokenizers = {sentence: Detokenizer(sentence) for sentence in {passage.sentence for passage in passages}}
    texts = [detokenizers[sentence].extract_text(ranges).lower() for sentence, ranges in passages]
    words = [WORD_PATTERN.findall(text) for text in texts]
    grammar = (
        _extract_grammar_features(passage_words, tags[sentence], detokenizers[sentence].convert_ranges(ranges))
        if tags is not None
        else ()
        for passage_words, (sentence, ranges) in zip(words, passages, strict=True)
    )
    blocks = [
        _hash_features(passage_words + list(map(" ".join, pairwise(passage_words))) for passage_words in words),
        _count_character_ngrams(texts),
        _hash_features(grammar),
    ]
    return sparse.hstack(blocks, format="csr")


def _hash_features(rows: Iterable[Iterable[str]]) -> sparse.csr_matrix:
    return FeatureHasher(FEATURE_BLOCK_SIZE, input_type="string", dtype=np.float32, alternate_sign=False).transform(
        rows
    )


def _count_character_ngrams(texts: Sequence[str]) -> sparse.csr_matrix:
    """Count the character n-grams of `texts`. They stay inside a word, so each distinct word is processed once."""
    index_by_word: dict[str, int] = {"": 0}
    columns, row_ends = [], [0]
    for text in texts:
        columns += [index_by_word.setdefault(word, len(index_by_word)) for word in text.split()]
        row_ends.append(len(columns))
    word_counts = sparse.csr_matrix(
        (np.ones(len(columns), np.float32), columns, row_ends), shape=(len(texts), len(index_by_word))
    )
    return word_counts @ _hash_features(map(_extract_character_ngrams, index_by_word))


def _extract_character_ngrams(word: str) -> list[str]:
    padded = f" {word} "
    # A very long word comes from a script without spaces, whose words are short n-grams.
    sizes = range(2, 6) if len(word) <= MAX_WORD_LENGTH else range(1, 4)
    return [padded[start : start + size] for size in sizes for start in range(len(padded) - size + 1)]


def _extract_grammar_features(
    words: list[str], sentence_tags: PosTags, ranges: Sequence[tuple[int, int]]
) -> Iterator[str]:
    tags = [tag for start, end in ranges for offset, tag in sentence_tags if start <= offset < end]
    yield from tags
    yield from map(" ".join, pairwise(tags))
    for prefix, feature in (("JJ", "has an adjective"), ("RB", "has an adverb")):
        if any(tag.startswith(prefix) for tag in tags):
            yield feature
    remaining_scope = 0
    for word in words:
        if NEGATION_PATTERN.fullmatch(word):
            remaining_scope = NEGATION_SCOPE
            yield "has a negation"
        elif remaining_scope and word[0].isalnum():
            remaining_scope -= 1
            yield f"not {word}"
        else:
            remaining_scope = 0
