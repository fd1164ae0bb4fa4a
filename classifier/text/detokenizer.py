"""Reverses treebank tokenization, so that a model is trained on natural text, as the encoders were."""

import re
from bisect import bisect_left

from corpus.nlp.clauses import ClauseRanges
from corpus.nlp.clauses.punctuation import QUOTE_TRANSLATION, TREEBANK_ESCAPES

_ARTEFACT_PATTERN = re.compile(
    r"(-L[RSC]B-|``) ?| ?(-R[RSC]B-|'')|(`) |\\(?=[/*])|^\s+|(?<=\s)\s"
    r"| (?=[,.;:!?%](?:\s|\Z)|n't\b|'(?:s|re|ve|ll|d|m)\b)"
)


class Detokenizer:
    def __init__(self, sentence: str) -> None:
        parts: list[str] = []
        self._origins: list[int] = []
        offset = 0
        for match in _ARTEFACT_PATTERN.finditer(sentence):
            escape = match[match.lastindex] if match.lastindex else ""
            parts += sentence[offset : match.start()], TREEBANK_ESCAPES.get(escape, escape)
            self._origins += range(offset, match.start())
            self._origins += [match.start(match.lastindex)] if match.lastindex else []
            offset = match.end()
        self._origins += range(offset, len(sentence))
        self.text = ("".join(parts) + sentence[offset:]).translate(QUOTE_TRANSLATION).rstrip()

    def convert_ranges(self, original_ranges: ClauseRanges) -> ClauseRanges:
        return tuple(
            (bisect_left(self._origins, start), bisect_left(self._origins, end)) for start, end in original_ranges
        )

    def extract_text(self, original_ranges: ClauseRanges) -> str:
        return " ".join(self.text[start:end] for start, end in self.convert_ranges(original_ranges))
