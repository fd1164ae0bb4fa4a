"""Tracks the marks accepted from suggestions through the reordering that validation performs."""

from collections.abc import Collection

import msgspec

from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.answers import Answer, Mark


def remap_accepted_indexes(submitted: object, indexes: Collection[int], validated: Answer) -> list[int]:
    """Return the indexes in `validated` of the marks at `indexes` in the `submitted` answer."""
    if not indexes:
        return []
    marks = msgspec.convert(submitted, Answer)
    if not all(0 <= index < len(marks) for index in indexes):
        raise UserError("An accepted suggestion points to no mark of the answer.")
    indexes_by_key: dict[object, list[int]] = {}
    for index, mark in enumerate(validated):
        indexes_by_key.setdefault(_get_mark_key(mark, validated), []).append(index)
    candidates = (indexes_by_key.get(_get_mark_key(marks[index], marks)) for index in set(indexes))
    return sorted(matches.pop(0) for matches in candidates if matches)


def _get_mark_key(mark: Mark, answer: Answer) -> object:
    ends = frozenset((name, answer[end].ranges) for name, end in mark.ends.items())
    return mark.layer, mark.ranges, frozenset(mark.attributes.items()), ends
