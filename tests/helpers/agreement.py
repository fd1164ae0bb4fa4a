"""A reference implementation of Krippendorff's alpha that shares no code with the product or its dependencies."""

from collections import Counter
from fractions import Fraction
from itertools import permutations


def compute_reference_alpha(counts):
    """Return nominal alpha from the coincidence matrix of `counts`, which holds each item's vote count per label."""
    coincidences = Counter()
    for label_counts in counts:
        votes = [label for label, vote_count in enumerate(label_counts) for _ in range(vote_count)]
        for pair in permutations(votes, 2):
            coincidences[pair] += Fraction(1, len(votes) - 1)
    label_totals = Counter()
    for (label, _), weight in coincidences.items():
        label_totals[label] += weight
    observed_disagreement = sum(weight for (first, second), weight in coincidences.items() if first != second)
    differing_pair_count = sum(first * second for first, second in permutations(label_totals.values(), 2))
    expected_disagreement = differing_pair_count / (label_totals.total() - 1)
    return float(1 - observed_disagreement / expected_disagreement)
