"""Matches one annotator's marks to another's."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import prod

from crowdgold_core.schemes.answers import Range
from crowdgold_core.scoring.votes import MarkPosition, MarkVote

IndexPair = tuple[int, int]
# Marks at one position are compared pairwise; above this count they are matched in order.
MAX_MARKS_PER_POSITION = 20


def compute_overlap(first: MarkPosition, second: MarkPosition) -> float:
    """Return the Dice coefficient of the characters of `first` and `second`: 1 if equal, 0 if disjoint."""
    if first == second:
        return 1.0
    if first.layer != second.layer or [name for name, _ in first.ends] != [name for name, _ in second.ends]:
        return 0.0
    if first.ends:
        return prod(
            compute_overlap(first_end, second_end)
            for (_, first_end), (_, second_end) in zip(first.ends, second.ends, strict=True)
        )
    common_length = sum(
        max(0, min(first_range[1], second_range[1]) - max(first_range[0], second_range[0]))
        for first_range in first.ranges
        for second_range in second.ranges
    )
    return common_length and 2 * common_length / sum(end - start for start, end in first.ranges + second.ranges)


def match_exact_positions(first: Sequence[MarkVote], second: Sequence[MarkVote]) -> list[IndexPair]:
    """Match marks with equal positions one to one. Several at one position are matched by their attribute values."""
    second_by_position = group_by_position(second)
    pairs: list[IndexPair] = []
    for position, first_indexes in group_by_position(first).items():
        if second_indexes := second_by_position.get(position):
            if (
                len(first_indexes) == len(second_indexes) == 1
                or max(len(first_indexes), len(second_indexes)) > MAX_MARKS_PER_POSITION
            ):
                pairs += zip(first_indexes, second_indexes, strict=False)
            else:
                pairs += match_greedily(
                    [(count_equal_values(first[i], second[j]), i, j) for i in first_indexes for j in second_indexes]
                )
    return pairs


def iterate_overlaps(first: Sequence[MarkVote], second: Sequence[MarkVote]) -> Iterator[tuple[float, int, int]]:
    """Yield the overlap and indexes of each pair of marks from `first` and `second` that share characters."""
    sides = (first, second)
    events = sorted(
        (vote.position.layer, *_get_extent(vote.position), side, index)
        for side, votes in enumerate(sides)
        for index, vote in enumerate(votes)
    )
    active: tuple[list[tuple[str, int, int]], ...] = ([], [])
    for layer, start, end, side, index in events:
        opposite = active[1 - side]
        opposite[:] = [entry for entry in opposite if entry[0] == layer and entry[1] >= start]
        for *_, other_index in opposite:
            i, j = (other_index, index) if side else (index, other_index)
            if overlap := compute_overlap(first[i].position, second[j].position):
                yield overlap, i, j
        active[side].append((layer, end, index))


def match_overlapping_spans(first: Sequence[MarkVote], second: Sequence[MarkVote]) -> list[IndexPair]:
    """Return a maximum one-to-one matching of overlapping spans, built greedily by earliest end."""
    ends = [[_get_extent(vote.position)[1] for vote in votes] for votes in (first, second)]
    pairs = sorted((sorted((ends[0][i], ends[1][j])), i, j) for _, i, j in iterate_overlaps(first, second))
    return match_greedily([(0, i, j) for _, i, j in pairs])


def match_greedily(scored_pairs: Sequence[tuple[float, int, int]]) -> list[IndexPair]:
    """Return one-to-one pairs from `scored_pairs` by descending score. Ties keep their input order."""
    matches: dict[int, int] = {}
    matched_indexes = set()
    for _, i, j in sorted(scored_pairs, key=lambda entry: -entry[0]):
        if i not in matches and j not in matched_indexes:
            matches[i] = j
            matched_indexes.add(j)
    return list(matches.items())


def group_by_position(votes: Sequence[MarkVote]) -> dict[MarkPosition, list[int]]:
    indexes = defaultdict(list)
    for index, vote in enumerate(votes):
        indexes[vote.position].append(index)
    return indexes


def count_equal_values(first: MarkVote, second: MarkVote) -> int:
    return sum(
        first_value == second_value for first_value, second_value in zip(first.values, second.values, strict=True)
    )


def _get_extent(position: MarkPosition) -> Range:
    """Return the range from the first to the last character of a span, or of a link's first end."""
    while position.ends:
        position = position.ends[0][1]
    return (position.ranges[0][0], position.ranges[-1][1]) if position.ranges else (-1, -1)
