"""Sanitizes and deduplicates names for file formats and file systems."""

import re
from collections.abc import Callable, Iterable


def assign_unique_names(
    names: Iterable[str], sanitize: Callable[[str], str], reserved: Iterable[str] = ()
) -> dict[str, str]:
    """Map each of `names` to `sanitize(name)`, with a numeric suffix if that is a duplicate or in `reserved`."""
    used = set(reserved)
    result = {}
    for name in names:
        if name not in result:
            result[name] = reserve_unique_name(sanitize(name), used, str)
    return result


def reserve_unique_name(name: str, used: set[str], key: Callable[[str], str] = str.casefold) -> str:
    """Return `name`, with a numeric suffix if it is in `used`, and add it to `used`. By default case is ignored."""
    candidate = name
    number = 1
    while key(candidate) in used:
        # Counting up from 2 each time would be quadratic when thousands share a name.
        number = number + 1 if number < 20 else max(number + 1, len(used))
        candidate = f"{name}-{number}"
    used.add(key(candidate))
    return candidate


def sanitize_file_name(name: str) -> str:
    """Return `name` as a portable, non-hidden file name, short enough for a number and an extension to be added."""
    sanitized = re.sub(r"[^\w .@()+,'-]", "_", name).encode()[:180].decode(errors="ignore").strip(". ")
    return f"_{sanitized}" if re.fullmatch(r"(?i)|(con|prn|aux|nul|com\d|lpt\d)(\..*)?", sanitized) else sanitized
