"""Escapes and unescapes CSV cells that a spreadsheet would evaluate as formulas, using a leading apostrophe."""

import re

# A signed number is no formula, and -1 and +1 are common labels.
_FORMULA_PREFIX = r"(?![-+][0-9]+(?:\.[0-9]+)?\Z)(?:[\t\r\n]|\s*[-=+@＝＋－＠])"
# A formula after apostrophes is escaped too, so that removing one apostrophe always restores the text.
needs_formula_escape = re.compile(f"'*{_FORMULA_PREFIX}").match
# Crowdgold's writer quotes each cell that it escapes; few others do.
has_quoted_escape = re.compile(f"\"'+{_FORMULA_PREFIX}").search
_is_unescaped_formula = re.compile(rf"(?!-[0-9.e+-]+\Z){_FORMULA_PREFIX}").match


def has_no_unescaped_formula(cells: list[str]) -> bool:
    """Return whether no cell is a formula. A file with one was not escaped, so its apostrophes are literal."""
    return not any(map(_is_unescaped_formula, cells))


def unescape_formulas(cells: list[str]) -> list[str]:
    return [cell[1:] if cell[:1] == "'" and needs_formula_escape(cell, 1) else cell for cell in cells]
