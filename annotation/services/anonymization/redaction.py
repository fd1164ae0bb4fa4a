"""Replaces a person's name or id where it occurs in free text."""

import json
import re
from collections.abc import Iterable
from typing import Any

MIN_NAME_LENGTH = 3
MIN_NUMERIC_ID_LENGTH = 6
MIN_CASE_INSENSITIVE_LENGTH = 8  # a shorter name in another case is likely an ordinary word: "Will", "will"


class Redactor:
    """Replaces `identifiers` with `replacement`.

    An identifier that occurs in `vocabulary` is skipped: it is a label or an ordinary word there.
    """

    def __init__(self, identifiers: Iterable[str], replacement: str, vocabulary: str = "") -> None:
        longest_first = sorted(filter(_is_distinctive, set(identifiers)), key=len, reverse=True)
        patterns = map(_build_pattern, longest_first)
        patterns_outside_vocabulary = [pattern for pattern in patterns if not re.search(pattern, vocabulary, re.I)]
        self.pattern = re.compile("|".join(patterns_outside_vocabulary) or "(?!)")
        self.replacement = replacement

    def redact_text(self, text: str) -> str:
        return self.pattern.sub(lambda _: self.replacement, text)

    def redact_json(self, json_text: str) -> str:
        """Redact the string values of `json_text`, which is returned as it is if none matches."""
        if "\\" not in json_text and not self.pattern.search(json_text):
            return json_text
        value = json.loads(json_text)
        redacted_value = self.redact_value(value)
        return json_text if redacted_value == value else json.dumps(redacted_value, separators=(",", ":"))

    def redact_value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.redact_text(value)
        if isinstance(value, list):
            return [self.redact_value(element) for element in value]
        if isinstance(value, dict):
            return {key: self.redact_value(element) for key, element in value.items()}
        return value


def _is_uncased_script(identifier: str) -> bool:
    """Return whether `identifier` is in a script such as Chinese or Thai, which has no spaces between words."""
    return identifier.isalpha() and identifier.lower() == identifier.upper()


def _is_distinctive(identifier: str) -> bool:
    if _is_uncased_script(identifier):
        return len(identifier) > 1
    return len(identifier) >= (MIN_NUMERIC_ID_LENGTH if identifier.isdecimal() else MIN_NAME_LENGTH)


def _build_pattern(identifier: str) -> str:
    escaped = re.escape(identifier)
    if _is_uncased_script(identifier):
        return escaped
    flags = "i" if len(identifier) >= MIN_CASE_INSENSITIVE_LENGTH else ""
    return rf"(?<![^\W_])(?{flags}:{escaped})(?![^\W_])"
