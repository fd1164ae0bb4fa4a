import random
import subprocess
import sys

import pytest

from crowdgold_core.scoring.trust import (
    FULL_CREDIT,
    HIT_SIZE,
    MAX_CHECKS,
    RECENT_CREDIT_COUNT,
    compute_trust,
    compute_vote_weight,
    detect_accuracy_drop,
    is_tainted,
    must_stop,
)

CORRECT_CREDIT, INCORRECT_CREDIT = FULL_CREDIT, 0


def simulate_worker(policy, accuracy, rng, gold_count):
    """Return whether a simulated worker is stopped within `gold_count` gold, and their number of paid check HITs."""
    credits, check_count = [], 0
    while True:
        needs_check = is_tainted(sum(credits), len(credits), 70)
        size = HIT_SIZE if needs_check or not credits else 1
        if len(credits) + size > gold_count:
            return False, check_count
        check_count += needs_check
        credits += [CORRECT_CREDIT * (rng.random() < accuracy) for _ in range(size)]
        counts = {"credit": sum(credits), "seen": len(credits), "recent": credits[-RECENT_CREDIT_COUNT:]}
        if must_stop(policy, threshold=70, checks_used=check_count, **counts):
            return True, check_count


def compute_stopped_ratio(policy, accuracy, gold_count, worker_count=4000):
    rng = random.Random(1)
    return sum(simulate_worker(policy, accuracy, rng, gold_count)[0] for _ in range(worker_count)) / worker_count


def test_is_tainted_uses_exact_threshold():
    assert not is_tainted(7 * CORRECT_CREDIT, 10, 70)
    assert is_tainted(7 * CORRECT_CREDIT - 1, 10, 70)
    assert not is_tainted(57 * CORRECT_CREDIT, 100, 57)  # 0.57 * 100 is under 57 in floating point


def test_worker_without_gold_has_no_trust_score_or_taint():
    assert compute_trust(0, 0) is None
    assert compute_vote_weight(0, 0) == 1
    assert not is_tainted(0, 0, 70)
    assert compute_vote_weight(3 * CORRECT_CREDIT + 500, 5) == compute_trust(3 * CORRECT_CREDIT + 500, 5) == 0.7


def test_default_policy_stops_inaccurate_but_not_accurate_workers():
    assert compute_stopped_ratio("default", 0.85, 60) <= 0.05
    assert compute_stopped_ratio("default", 0.50, 30) >= 0.95
    assert compute_stopped_ratio("default", 0.10, 5) >= 0.90


def test_paper_policy_stops_immediately_below_threshold():
    counts = {"credit": 4 * CORRECT_CREDIT, "seen": 6, "threshold": 70, "checks_used": 0}
    assert must_stop("paper", **counts)
    assert not must_stop("default", **counts)
    # The quiz alone stops 16.5% of workers with 85% accuracy: the probability of at most 3 correct of 5.
    assert compute_stopped_ratio("paper", 0.85, 5) == pytest.approx(0.165, abs=0.02)


def test_check_count_is_bounded_for_worker_at_threshold():
    rng = random.Random(2)
    assert max(simulate_worker("default", 0.705, rng, 300)[1] for _ in range(300)) == MAX_CHECKS


def test_must_stop_detects_accuracy_drop_only_under_adaptive_policy():
    counts = {
        "credit": 40 * CORRECT_CREDIT,
        "seen": 46,
        "threshold": 70,
        "checks_used": 0,
        "recent": [CORRECT_CREDIT] * 2 + [INCORRECT_CREDIT] * 6,
    }
    assert must_stop("adaptive", **counts)
    assert not must_stop("default", **counts)


@pytest.mark.parametrize("threshold", [0, 50, 70, 100])
def test_detect_accuracy_drop_ignores_occasional_misses(threshold):
    assert not detect_accuracy_drop(
        [
            CORRECT_CREDIT,
            INCORRECT_CREDIT,
            CORRECT_CREDIT,
            CORRECT_CREDIT,
            CORRECT_CREDIT,
            INCORRECT_CREDIT,
            CORRECT_CREDIT,
            INCORRECT_CREDIT,
        ],
        threshold,
    )
    assert not detect_accuracy_drop([], threshold)


def test_trust_module_does_not_import_numpy():
    script = "import sys, crowdgold_core.scoring.trust; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
