"""Parses untrusted query and form parameters."""


def parse_unsigned_int(text: str) -> int | None:
    """Return `text` as an integer, or None unless it is 1 to 18 ASCII digits, which fit a 64-bit column."""
    return int(text) if text.isascii() and text.isdigit() and len(text) <= 18 else None
