"""Trust, taint and the stop test. Credit is counted in thousandths of a gold, so every comparison is of integers."""

from collections.abc import Sequence
from math import comb

from crowdgold_core.scoring.policy_names import ADAPTIVE_POLICY, PAPER_POLICY

FULL_CREDIT = 1000
DEFAULT_THRESHOLD = 70  # percent
HIT_SIZE = 5  # also the length of the quiz and of an all-gold check
MAX_CHECKS = 4
RECENT_CREDIT_COUNT = 8  # how many of a worker's last credits `must_stop` reads

# The deficit in correct answers is the statistic of Wald's sequential test, and this is its bound. A higher bound keeps
# more careless workers; a lower one stops at two of five in the quiz, which 2.4% of workers with 85% accuracy score.
MAX_CREDIT_DEFICIT = 3 * FULL_CREDIT // 2
# A run of answers with a lower probability than this, for a worker at the threshold, is an accuracy drop.
ACCURACY_DROP_P_VALUE = 0.002


def compute_trust(credit: int, seen: int) -> float | None:
    """Return the mean grade, from 0 to 1, of a worker with total `credit` on `seen` gold, or None if `seen` is 0."""
    return credit / (seen * FULL_CREDIT) if seen else None


def compute_vote_weight(credit: int, seen: int) -> float:
    """Return the worker's trust, or 1 if `seen` is 0."""
    score = compute_trust(credit, seen)
    return 1.0 if score is None else score


def is_tainted(credit: int, seen: int, threshold: int) -> bool:
    return _compute_credit_deficit(credit, seen, threshold) > 0


def must_stop(
    policy: str, *, credit: int, seen: int, threshold: int, checks_used: int, recent: Sequence[int] = ()
) -> bool:
    """Return whether to stop a worker after a submitted HIT.

    `checks_used` excludes the quiz. `recent` has the latest credits, oldest first.
    """
    if policy == ADAPTIVE_POLICY and detect_accuracy_drop(recent, threshold):
        return True
    if not is_tainted(credit, seen, threshold):
        return False
    return (
        policy == PAPER_POLICY
        or checks_used >= MAX_CHECKS
        or _compute_credit_deficit(credit, seen, threshold) > MAX_CREDIT_DEFICIT
    )


def detect_accuracy_drop(recent: Sequence[int], threshold: int) -> bool:
    """Return whether the `recent` credits are improbably low for a worker at `threshold`, ignoring earlier ones."""
    # An error rate of 10% is tolerated even if `threshold` is higher than 90.
    accuracy = min(threshold, 90) / 100
    for length in range(HIT_SIZE, min(len(recent), RECENT_CREDIT_COUNT) + 1):
        correct_count = -(-sum(recent[-length:]) // FULL_CREDIT)
        if _compute_binomial_cdf(correct_count, length, accuracy) < ACCURACY_DROP_P_VALUE:
            return True
    return False


def _compute_credit_deficit(credit: int, seen: int, threshold: int) -> int:
    return seen * threshold * (FULL_CREDIT // 100) - credit


def _compute_binomial_cdf(successes: int, trials: int, probability: float) -> float:
    return sum(comb(trials, k) * probability**k * (1 - probability) ** (trials - k) for k in range(successes + 1))
