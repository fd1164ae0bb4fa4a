"""Decides how many hidden gold items a HIT of real items contains."""

from collections.abc import Sequence
from random import Random
from statistics import NormalDist

from crowdgold_core.scoring.policy_names import ADAPTIVE_POLICY
from crowdgold_core.scoring.trust import FULL_CREDIT

MIN_GOLD_PROBABILITY = 0.2  # even a reliable worker gets gold in one HIT of five
ALWAYS_TEST_PROBABILITY = 0.4


def choose_gold_count(
    policy: str, rng: Random, *, credit: int, seen: int, threshold: int, recent: Sequence[int]
) -> int:
    """Return the gold count of a worker's next HIT under `policy`.

    The adaptive policy samples independently for each HIT, so a worker cannot predict that one has no gold.
    """
    if policy != ADAPTIVE_POLICY or not seen:
        return 1
    # A miss is followed up immediately, to detect a reliable worker who starts to guess.
    missed = [earned * 100 < threshold * FULL_CREDIT for earned in recent[-3:]]
    if sum(missed) >= 2:
        return 2
    if missed and missed[-1]:
        return 1
    return int(
        rng.random()
        < max(
            MIN_GOLD_PROBABILITY,
            _compute_probability_below_threshold(credit, seen, threshold) / ALWAYS_TEST_PROBABILITY,
        )
    )


def _compute_probability_below_threshold(credit: int, seen: int, threshold: int) -> float:
    """Return the probability that the worker's true accuracy is below `threshold`, from a uniform prior."""
    mean = (credit / FULL_CREDIT + 1) / (seen + 2)
    return NormalDist(mean, (mean * (1 - mean) / (seen + 3)) ** 0.5).cdf(threshold / 100)
