"""Compares the values in a Markdown file with the expected ones, whatever wording lies between them."""

import re
from collections.abc import Iterable, Iterator

NUMBER_REGEX = r"(?:(?<![^\W_])[-−]?\.?)?\d+(?:[.,]\d+)*"
TOKEN_PATTERN = re.compile(rf"{NUMBER_REGEX}|[^\W_]+|\S")
MAX_EXCERPT_LENGTH = 40
is_number = re.compile(NUMBER_REGEX).fullmatch


def split_tokens(text: str) -> Iterator[str]:
    """Yield numbers, words and single symbols. Escapes and thousands separators are left out."""
    for match in TOKEN_PATTERN.finditer(text.replace("\\", "").replace("&lt;", "<")):
        yield match[0].replace(",", "") or ","


def find_value_differences(lines: Iterable[tuple[int, str]], values: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Yield (line number, message) unless `lines` hold `values` in order, and no other number."""
    expected_tokens = (token for value in values for token in split_tokens(value))
    expected, last_match_line_number = next(expected_tokens, None), 1
    for line_number, line in lines:
        for token in split_tokens(line):
            if token == expected:
                expected, last_match_line_number = next(expected_tokens, None), line_number
            elif is_number(token):
                # Only the first difference is certain, since a dropped or added value shifts all that follow.
                yield line_number, _describe_difference(token, expected)
                return
    if expected is not None:
        yield last_match_line_number, f"{_quote_token(expected)}, which the record gives, is missing from here on"


def _describe_difference(number: str, expected: str | None) -> str:
    if expected is None:
        return f"it has {_quote_token(number)}, but the record gives no further number"
    if is_number(expected):
        return f"it has {_quote_token(number)}, but the record gives {_quote_token(expected)}"
    return f"{_quote_token(expected)}, which the record gives, is missing before {_quote_token(number)}"


def _quote_token(token: str) -> str:
    return repr(token[:MAX_EXCERPT_LENGTH])
