"""Converts between other tools' text offsets and Crowdgold's, which count code points."""

import re
from bisect import bisect_right
from collections.abc import Sequence

from crowdgold_core.schemes.answers import Range

ASTRAL_CHARACTER_PATTERN = re.compile("[\U00010000-\U0010ffff]")
WHITESPACE_TO_SPACE = str.maketrans("\r\n\t", "   ")


class OffsetConverter:
    """Converts offsets under one convention.

    `utf16` counts an astral character as two units, `crlf_as_one` counts CRLF as one, and `without_bom` skips a leading
    byte order mark.
    """

    def __init__(self, text: str, *, utf16: bool = False, crlf_as_one: bool = False, without_bom: bool = False):
        shifts = [(match.end(), 1) for match in ASTRAL_CHARACTER_PATTERN.finditer(text)] if utf16 else []
        if crlf_as_one:
            shifts += [(match.end(), -1) for match in re.finditer("\r\n", text)]
        if without_bom and text.startswith("\ufeff"):
            shifts.append((1, -1))
        # The offsets at which the difference between the conventions changes, in each convention.
        self._points, self._units = [0], [0]
        drift = 0
        for point, shift in sorted(shifts):
            drift += shift
            self._points.append(point)
            self._units.append(point + drift)
        self.length = self.convert_to_units(len(text))

    def convert_to_units(self, point: int) -> int:
        index = bisect_right(self._points, point) - 1
        return self._units[index] + point - self._points[index]

    def convert_to_code_points(self, start: int, end: int) -> Range:
        """Return the code point range for the units `start` to `end`. It includes any surrogate pair that it splits."""
        first = self._convert_offset(start)
        return first - (self.convert_to_units(first) > start), self._convert_offset(end)

    def _convert_offset(self, unit: int) -> int:
        index = bisect_right(self._units, unit) - 1
        return self._points[index] + unit - self._units[index]


def get_covered_text(text: str, ranges: Sequence[Range], separator: str = " ") -> str:
    return separator.join(text[start:end] for start, end in ranges)


def is_equal_ignoring_whitespace(marked: str, quoted: str) -> bool:
    """Return whether `quoted`, a file's copy of the `marked` text, equals it apart from whitespace."""
    return "".join(marked.split()) == "".join(quoted.split())


def detect_offset_converter(text: str, quotes: Sequence[tuple[Sequence[Range], str]]) -> OffsetConverter:
    """Return the converter under which most ranges in `quotes` cover their quoted text. Code points win a tie."""
    best_converter, min_mismatches = OffsetConverter(text), len(quotes) + 1
    for without_bom in sorted({False, text.startswith("\ufeff")}):
        for crlf_as_one in sorted({False, "\r\n" in text}):
            for utf16 in sorted({False, bool(ASTRAL_CHARACTER_PATTERN.search(text))}):
                converter = OffsetConverter(text, utf16=utf16, crlf_as_one=crlf_as_one, without_bom=without_bom)
                covered_texts = (
                    get_covered_text(text, [converter.convert_to_code_points(*unit_range) for unit_range in ranges])
                    for ranges, _ in quotes
                )
                mismatch_count = sum(
                    covered_text.translate(WHITESPACE_TO_SPACE) != quote.translate(WHITESPACE_TO_SPACE)
                    for covered_text, (_, quote) in zip(covered_texts, quotes, strict=True)
                )
                if mismatch_count < min_mismatches:
                    best_converter, min_mismatches = converter, mismatch_count
    return best_converter
