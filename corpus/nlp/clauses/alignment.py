"""Aligns the texts of custom clauses with their sentence."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from corpus.nlp.clauses.punctuation import TREEBANK_ESCAPE_PATTERN, normalize_punctuation
from corpus.nlp.clauses.ranges import ClauseRanges

MAX_RANGES_PER_CLAUSE = 3  # with more, almost any text would match a long sentence
CLITIC_PATTERN = re.compile(r"n't\b|(?<=\bcan)not\b", re.IGNORECASE)

RangeList = list[tuple[int, int]]


def locate_clauses(sentence: str, clause_texts: Sequence[str]) -> list[ClauseRanges | None]:
    """Return the ranges of each of `clause_texts` in `sentence`, in order, or None for a text that does not match.

    Whitespace, case, quote styles and treebank escapes are ignored, and punctuation is included only where it matches.
    An unused occurrence is preferred, so repeated texts match successive occurrences.
    """
    normalized_sentences = (
        _NormalizedSentence(sentence, keep_punctuation=True),
        _NormalizedSentence(sentence, keep_punctuation=False),
    )
    used_mask = bytearray(len(sentence))
    clauses: list[ClauseRanges | None] = [None] * len(clause_texts)
    # The longest go first, because a short clause may also occur inside a long one.
    longest_first = sorted(
        range(len(clause_texts)), key=lambda index: -len(_build_match_key(clause_texts[index], keep_punctuation=True))
    )
    for search in (_NormalizedSentence.find_contiguous, _NormalizedSentence.find_discontinuous):
        for index in (index for index in longest_first if clauses[index] is None):
            for normalized in (
                normalized_sentences if search is _NormalizedSentence.find_contiguous else normalized_sentences[1:]
            ):
                if ranges := search(normalized, clause_texts[index], used_mask):
                    clauses[index] = tuple(ranges)
                    for start, end in ranges:
                        used_mask[start:end] = b"\1" * (end - start)
                    break
    return clauses


def _build_character_normalizer(categories: str) -> Callable[[str], str]:
    """Return a function that reduces a character to its case-folded components in the Unicode `categories`."""

    @lru_cache(maxsize=10_000)
    def normalize_character(character: str) -> str:
        parts = unicodedata.normalize("NFKD", character.casefold().replace('"', "'"))
        return "".join(part for part in parts if unicodedata.category(part)[0] in categories and part != "\\")

    return normalize_character


_NORMALIZERS = {
    False: _build_character_normalizer("LNM"),
    True: _build_character_normalizer("LNMPS"),
}  # by `keep_punctuation`


def _build_match_key(text: str, keep_punctuation: bool) -> str:
    return "".join(map(_NORMALIZERS[keep_punctuation], normalize_punctuation(text)))


class _NormalizedSentence:
    """A sentence reduced to its match key, with the mapping back to its original offsets."""

    def __init__(self, sentence: str, keep_punctuation: bool) -> None:
        self.sentence, self.marks = sentence, keep_punctuation
        self.plain = normalize_punctuation(sentence)
        normalized_characters = list(map(_NORMALIZERS[keep_punctuation], self.plain))
        self.key = "".join(normalized_characters)
        self.positions = [position for position, parts in enumerate(normalized_characters) for _ in parts]

    def find_contiguous(self, text: str, used_mask: bytearray) -> RangeList | None:
        key = _build_match_key(text, self.marks)
        first_match = None
        for offset in self._iterate_occurrences(key):
            if self._is_word_boundary(offset) and self._is_word_boundary(offset + len(key)):
                start, end = self._convert_to_sentence_range(offset, offset + len(key))
                if used_mask.find(1, start, end) < 0:
                    return [(start, end)]
                first_match = first_match or [(start, end)]
        return first_match

    def find_discontinuous(self, text: str, used_mask: bytearray) -> RangeList | None:
        """Match the words of `text` in order, in the fewest ranges, and reusing the fewest words in `used_mask`."""
        # The best path to each offset in the key: (range count, reused word count, ranges).
        paths: dict[int, tuple[int, int, RangeList]] = {0: (0, 0, [])}
        for word in filter(None, (_build_match_key(word, self.marks) for word in text.split())):
            pending_paths = sorted(paths.items(), reverse=True)
            best_prefix, next_paths = None, {}
            for offset in self._iterate_occurrences(word):
                while pending_paths and pending_paths[-1][0] <= offset:
                    end, path = pending_paths.pop()
                    if (
                        path[0] < MAX_RANGES_PER_CLAUSE
                        and self._is_word_boundary(end)
                        and (not best_prefix or path[:2] <= best_prefix[:2])
                    ):
                        best_prefix = path
                end, overlap = offset + len(word), used_mask[self.positions[offset]]
                candidates = []
                if (path := paths.get(offset, (0, 0, [])))[2]:
                    candidates.append((path[0], path[1] + overlap, [*path[2][:-1], (path[2][-1][0], end)]))
                if best_prefix and self._is_word_boundary(offset):
                    candidates.append((best_prefix[0] + 1, best_prefix[1] + overlap, [*best_prefix[2], (offset, end)]))
                if candidates:
                    next_paths[end] = min(candidates)
            paths = next_paths
        complete_paths = [path for end, path in paths.items() if self._is_word_boundary(end)]
        return (
            [self._convert_to_sentence_range(*key_range) for key_range in min(complete_paths)[2]]
            if complete_paths
            else None
        )

    def _iterate_occurrences(self, key: str) -> Iterator[int]:
        offset = self.key.find(key) if key else -1
        while offset >= 0:
            yield offset
            offset = self.key.find(key, offset + 1)

    def _is_word_boundary(self, offset: int) -> bool:
        if offset in (0, len(self.key)):
            return True
        before, after = self.positions[offset - 1], self.positions[offset]
        pair = self.key[offset - 1 : offset + 1]
        # Scripts without case include those that put no space between words.
        in_word = after - before <= 1 and (pair.isdigit() or all(part.islower() for part in pair))
        return not in_word or bool(CLITIC_PATTERN.match(self.plain, after))

    def _convert_to_sentence_range(self, start: int, end: int) -> tuple[int, int]:
        last = self.positions[end - 1]
        escape_match = TREEBANK_ESCAPE_PATTERN.match(self.sentence, last)
        return self.positions[start], escape_match.end() if escape_match else last + 1
