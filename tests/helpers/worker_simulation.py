"""Simulates one worker's HITs under the trust rules, with no database."""

from dataclasses import dataclass
from math import inf

from crowdgold_core.scoring import trust
from crowdgold_core.scoring.screening import (
    ScreenedJudgment,
    ScreeningFinding,
    ScreeningRules,
    compute_guess_accuracy,
    screen_worker,
)

THRESHOLD = 70


@dataclass
class WorkerSimulationResult:
    stopped: bool = False
    random_hits: int = 0
    counted_random_hits: int = 0


def simulate_worker(policy, label_count, accuracy, gold_count, rng, good_hits=inf, random_hits=0):
    """Simulate a worker until they are stopped, exhaust `gold_count` gold, or do `random_hits` random HITs after
    `good_hits` work HITs.
    """
    rules = ScreeningRules(policy, THRESHOLD, compute_guess_accuracy(label_count))
    result, judgments, finding = WorkerSimulationResult(), [], ScreeningFinding.CLEAR
    credit = gold_seen = checks_used = work_hits = 0
    is_tainted = False
    while not result.stopped:
        hit_kind = (
            "quiz"
            if not gold_seen
            else "check"
            if is_tainted
            else "work"
            if finding == ScreeningFinding.CLEAR
            else "probe"
        )
        gold_in_hit = 1 if hit_kind == "work" else trust.HIT_SIZE
        is_guessing = work_hits >= good_hits
        if gold_seen + gold_in_hit > gold_count or (is_guessing and result.random_hits == random_hits):
            break
        for index in range(trust.HIT_SIZE):
            true_label = rng.randrange(label_count)
            is_correct = rng.random() < (1 / label_count if is_guessing else accuracy)
            label = true_label if is_correct else (true_label + rng.randrange(1, label_count)) % label_count
            earned = trust.FULL_CREDIT * is_correct if index < gold_in_hit else None
            judgments.append(ScreenedJudgment(label, earned, hit_kind))
            credit += earned or 0
        gold_seen += gold_in_hit
        checks_used += hit_kind == "check"
        work_hits += hit_kind == "work"
        result.random_hits += is_guessing
        result.counted_random_hits += is_guessing and hit_kind == "work"

        finding = screen_worker(rules, judgments, credit, gold_seen)
        is_tainted = trust.is_tainted(credit, gold_seen, THRESHOLD) or finding.taints
        fails_threshold = trust.must_stop(
            policy, credit=credit, seen=gold_seen, threshold=THRESHOLD, checks_used=checks_used
        )
        result.stopped = fails_threshold or finding.must_stop(checks_used)
    if is_tainted:
        result.counted_random_hits = 0
    return result
