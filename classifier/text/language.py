"""Detects English text. A table does not declare its language, and English tools would silently misparse another."""

import re
from collections.abc import Sequence

UNKNOWN_LANGUAGE = "und"
SAMPLE_SIZE = 2_000
# Common in English and rare in its neighbours, which rules out a, i, in, is, was, to, me, no and so.
ENGLISH_WORDS = frozenset(
    re.findall(
        r"\w+",
        "the and of that this it with for you my but are be have has not from they she his we were what when will "
        "would about after over out up says been their there your its by at",
    )
)
MIN_ENGLISH_WORD_RATIO = 0.05  # headlines have about 0.1, and prose 0.25


def is_probably_english(texts: Sequence[str]) -> bool:
    sample = texts[:: len(texts) // SAMPLE_SIZE + 1]
    words = [word for text in sample for word in re.findall(r"[^\W\d_]+", text[:1_000].lower())]
    return sum(word in ENGLISH_WORDS for word in words) >= MIN_ENGLISH_WORD_RATIO * len(words)
