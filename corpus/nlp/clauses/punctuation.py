"""Normalizes the quotes and brackets that treebanks, typesetters and keyboards write differently."""

import re

TREEBANK_ESCAPES = {
    "-LRB-": "(",
    "-RRB-": ")",
    "-LSB-": "[",
    "-RSB-": "]",
    "-LCB-": "{",
    "-RCB-": "}",
    "``": '"',
    "''": '"',
}
TREEBANK_ESCAPE_PATTERN = re.compile("|".join(TREEBANK_ESCAPES), re.IGNORECASE)
QUOTE_TRANSLATION = str.maketrans("“”„«»‘’`´", '"""""\'\'\'\'')


def normalize_punctuation(text: str) -> str:
    """Replace treebank escapes and typographic quotes in `text`, padding with spaces to preserve offsets."""
    return TREEBANK_ESCAPE_PATTERN.sub(
        lambda match: TREEBANK_ESCAPES[match[0].upper()].ljust(len(match[0])), text
    ).translate(QUOTE_TRANSLATION)
