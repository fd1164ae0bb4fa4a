"""Converts an answer to votes: positions with attribute values, independent of mark ids and order."""

from typing import NamedTuple

from crowdgold_core import limits
from crowdgold_core.schemes.answers import REFERENCE_PATTERN, Answer, Range
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.schemes.validation import merge_ranges


class MarkPosition(NamedTuple):
    """A whole item is its layer alone, a span adds its ranges, and a link the positions of its ends."""

    layer: str
    ranges: tuple[Range, ...] = ()
    ends: tuple[tuple[str, "MarkPosition"], ...] = ()


# One value, a multi-label selection, the positions of the referenced marks, or None if unset.
VoteValue = str | frozenset[str] | tuple[MarkPosition | str, ...] | None


class MarkVote(NamedTuple):
    position: MarkPosition
    values: tuple[VoteValue, ...]  # one for each of the layer's compared attributes


def extract_votes(scheme: Scheme, answer: Answer) -> tuple[MarkVote, ...]:
    """Return one vote per mark of `answer`, in the same order."""
    positions = _compute_positions(scheme, answer)
    by_id = {mark.id: position for mark, position in zip(answer, positions, strict=True) if mark.id}
    votes = []
    for mark, position in zip(answer, positions, strict=True):
        values: list[VoteValue] = []
        for attribute in scheme.layer[mark.layer].compared_attributes:
            value = mark.attributes.get(attribute.name)
            if not value:
                values.append(None)
            elif not isinstance(value, str):
                values.append(frozenset(value))
            elif attribute.multiple:
                values.append(frozenset([value]))
            elif attribute.reference:
                values.append(tuple(by_id.get(name, name) for name in REFERENCE_PATTERN.findall(value)))
            else:
                values.append(value)
        votes.append(MarkVote(position, tuple(values)))
    return tuple(votes)


def _compute_positions(scheme: Scheme, answer: Answer) -> list[MarkPosition]:
    positions = [
        MarkPosition(mark.layer, merge_ranges(mark.ranges) if len(mark.ranges) > 1 else mark.ranges) for mark in answer
    ]
    sizes = [1] * len(answer)
    pending = {index for index, mark in enumerate(answer) if mark.ends}
    # Imported links may join links. One in a cycle, or nested too deeply to compare, is identified only by its layer.
    for _ in range(limits.MAX_NESTING_DEPTH):
        ready = [index for index in pending if pending.isdisjoint(answer[index].ends.values())]
        if not ready:
            break
        for index in ready:
            mark = answer[index]
            size = 1 + sum(sizes[end] for end in mark.ends.values())
            if size <= limits.MAX_LABELS:
                undirected = scheme.layer[mark.layer].undirected
                ends = sorted(("" if undirected else name, positions[end]) for name, end in mark.ends.items())
                positions[index], sizes[index] = MarkPosition(mark.layer, (), tuple(ends)), size
        pending.difference_update(ready)
    return positions
