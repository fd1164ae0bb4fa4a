"""Krippendorff's unitizing alpha (Content Analysis, 2004, section 11.6), over the concatenated texts.

In a crowd the annotators differ between texts, so the k-th annotators of all texts share one continuum, or line. With
the same annotators throughout, this equals the published measure.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from crowdgold_core.schemes.answers import Range


@dataclass
class _CategoryCounts:
    differences: float = 0.0
    units: Counter[int] = field(default_factory=Counter)  # by length
    gaps: Counter[int] = field(default_factory=Counter)
    reached: Counter[int] = field(default_factory=Counter)  # on each line, where its last unit ended


class UnitizingAccumulator:
    def __init__(self) -> None:
        self.length = 0
        self._lines: Counter[int] = Counter()  # their lengths so far
        self._categories: dict[str, _CategoryCounts] = defaultdict(_CategoryCounts)

    def add_item(self, length: int, annotators: Sequence[Mapping[str, Iterable[Range]]]) -> None:
        """Add a text of `length` characters. `annotators` has the ranges of two or more annotators, by category."""
        for name in {name for ranges_by_category in annotators for name in ranges_by_category}:
            category = self._categories[name]
            units = [_merge_units(ranges_by_category.get(name, ())) for ranges_by_category in annotators]
            differences = sum(
                _compute_difference(first, second) for first, second in combinations(units, 2) if first != second
            )
            category.differences += 2 * differences / (len(annotators) - 1)
            for line, annotator_units in enumerate(units):
                for start, end in annotator_units:
                    category.units[end - start] += 1
                    category.gaps[self._lines[line] + start - category.reached[line]] += 1
                    category.reached[line] = self._lines[line] + end
        for line in range(len(annotators)):
            self._lines[line] += length
        self.length += length

    def compute_disagreement(self, name: str) -> tuple[float, float]:
        """Return the observed and expected disagreement of the category `name`."""
        category = self._categories.get(name)
        if not category or not category.units:
            return 0.0, 0.0
        total = self._lines.total()
        gaps = category.gaps + Counter(end - category.reached[line] for line, end in self._lines.items())
        remaining_gaps = sorted(gaps.items())
        fitting_gap_count = fitting_gap_length = (
            0  # the gaps that a unit of this length fits in, and their summed length
        )
        expected_sum, other_unit_count = 0, category.units.total() - 1
        for length, count in sorted(category.units.items(), reverse=True):
            while remaining_gaps and remaining_gaps[-1][0] >= length:
                gap, gap_count = remaining_gaps.pop()
                fitting_gap_count, fitting_gap_length = (
                    fitting_gap_count + gap_count,
                    fitting_gap_length + gap * gap_count,
                )
            among_units = other_unit_count * (2 * length**3 - 3 * length**2 + length) // 3
            expected_sum += count * (among_units + length**2 * (fitting_gap_length - fitting_gap_count * (length - 1)))
        pairs = total * (total - 1) - sum(count * length * (length - 1) for length, count in category.units.items())
        return category.differences / (total * self.length), 2 * expected_sum / (self.length * pairs)

    def compute_alpha(self, names: Iterable[str]) -> float | None:
        """Return alpha over the categories in `names`, or None if nothing was marked."""
        disagreements = [self.compute_disagreement(name) for name in names]
        expected = sum(category_expected for _, category_expected in disagreements)
        return 1 - sum(observed for observed, _ in disagreements) / expected if expected else None


def _merge_units(ranges: Iterable[Range]) -> list[Range]:
    """Merge overlapping `ranges`, for which the measure is undefined. Adjacent ranges stay separate."""
    units: list[Range] = []
    for start, end in sorted(ranges):
        if units and start < units[-1][1]:
            units[-1] = (units[-1][0], max(end, units[-1][1]))
        elif start < end:
            units.append((start, end))
    return units


def _compute_difference(first: Sequence[Range], second: Sequence[Range]) -> int:
    total = i = j = 0
    unmatched = ({*first}, {*second})
    while i < len(first) and j < len(second):
        first_unit, second_unit = first[i], second[j]
        if first_unit[0] < second_unit[1] and second_unit[0] < first_unit[1]:
            total += (first_unit[0] - second_unit[0]) ** 2 + (first_unit[1] - second_unit[1]) ** 2
            unmatched[0].discard(first_unit)
            unmatched[1].discard(second_unit)
        i, j = (i + 1, j) if first_unit[1] <= second_unit[1] else (i, j + 1)
    return total + sum((end - start) ** 2 for units in unmatched for start, end in units)
