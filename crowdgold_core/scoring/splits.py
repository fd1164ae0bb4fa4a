"""The seeded 80/10/10 split by sentence.

A sentence's split depends only on its words and the seed. So duplicates and clauses never cross splits, two projects on
one corpus agree, and adding to a corpus never moves a test sentence into training. As a consequence, the ratios hold in
expectation, not exactly.
"""

import hashlib
import re
import unicodedata
from typing import Literal

SplitName = Literal["train", "dev", "test"]
SPLIT_NAMES: tuple[SplitName, ...] = ("train", "dev", "test")
DEFAULT_SEED = 1
MAX_SEED = 2**31 - 1

_NON_WORD_PATTERN = re.compile(r"-[lr][rsc]b-|[\W_]")


def assign_split(sentence: str, seed: int) -> SplitName:
    """Return the split of `sentence` under `seed`. For a clause, pass the text of its sentence."""
    hash_value = hash_sentence(sentence, seed)
    return "train" if hash_value < 0.8 else "dev" if hash_value < 0.9 else "test"


def hash_sentence(sentence: str, seed: int) -> float:
    """Return a number in [0, 1) that is the same for all duplicates of `sentence`."""
    digest = hashlib.blake2b(f"{seed}:{compute_duplicate_key(sentence)}".encode(), digest_size=6).digest()
    return int.from_bytes(digest) / 2**48


def compute_duplicate_key(sentence: str) -> str:
    """Return a key that ignores the case, spacing, punctuation and Penn Treebank tokenisation of `sentence`."""
    normalized = unicodedata.normalize("NFKC", sentence).casefold()
    return _NON_WORD_PATTERN.sub("", normalized) or "".join(normalized.split())
