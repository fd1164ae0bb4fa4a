"""Validates and compares the names that workers type."""

import unicodedata

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError

# Embeddings, overrides and isolates would reorder the text around a name. Joiners and direction marks do not.
DIRECTION_CONTROLS = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def validate_name(typed_name: str) -> str:
    """Return `typed_name` with its white space collapsed, or raise `UserError`."""
    name = " ".join(typed_name.split())
    if len(name) > limits.MAX_NAME_LENGTH:
        raise UserError(f"A name may have at most {limits.MAX_NAME_LENGTH} characters, and this one has {len(name):,}.")
    for character in name:
        if unicodedata.category(character) in ("Cc", "Cs") or character in DIRECTION_CONTROLS:
            raise UserError(f"A name cannot hold the control character U+{ord(character):04X}.")
    if not any(unicodedata.category(character)[0] in "LNPS" for character in name):
        raise UserError("Give a name that the study's lead will know you by.")
    return name


def normalize_name(name: str) -> str:
    """Return a key that is equal for names that differ only in case, spacing, Unicode form or invisible characters."""
    normalized = unicodedata.normalize("NFKC", name).casefold()
    if not normalized.isascii():
        normalized = "".join(character for character in normalized if unicodedata.category(character) != "Cf")
    return "".join(normalized.split())
