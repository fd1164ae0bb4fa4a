"""Checks that apply to input from any source: invalid characters, and the nesting depth of decoded JSON."""

import re
from collections.abc import Callable
from typing import Any

from crowdgold_core import limits

# PostgreSQL cannot store NUL, and UTF-8 cannot encode a lone surrogate.
INVALID_CHARACTER_PATTERN = re.compile("[\0\ud800-\udfff]")


def exceeds_nesting_limit(value: Any, validate_level: Callable[[list[Any]], None] | None = None) -> bool:
    """Return whether the lists and dicts in `value` are nested more than `limits.MAX_NESTING_DEPTH` deep.

    `validate_level` is called with the lists and dicts at each permitted depth, outermost first.
    """
    level = [value] if isinstance(value, list | dict) else []
    for _ in range(limits.MAX_NESTING_DEPTH):
        if not level:
            return False
        if validate_level:
            validate_level(level)
        children = (child for parent in level for child in (parent.values() if isinstance(parent, dict) else parent))
        level = [child for child in children if isinstance(child, list | dict)]
    return bool(level)
