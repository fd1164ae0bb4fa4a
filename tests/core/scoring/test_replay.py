from dataclasses import replace
from random import Random

import numpy as np
import pytest

from crowdgold_core.scoring.planning import (
    Measurement,
    PlannedJob,
    compute_pair_agreement,
    estimate_mean,
    forecast_policies,
)
from crowdgold_core.scoring.policies.adaptive import AdaptivePolicy
from crowdgold_core.scoring.policies.gold import choose_gold_count
from crowdgold_core.scoring.policies.recorded_crowd import RecordedCrowd
from crowdgold_core.scoring.policies.synthetic_crowd import SyntheticCrowd
from crowdgold_core.scoring.replay import replay_policy
from crowdgold_core.scoring.trust import FULL_CREDIT, RECENT_CREDIT_COUNT, must_stop

LABEL_PROBABILITIES = [0.4, 0.3, 0.2, 0.04, 0.03, 0.03]


def simulate_judgments(seed, item_count=600, gold_count=0, accuracy_range=(0.7, 0.95), spammer_count=0):
    rng = np.random.default_rng(seed)
    truth = rng.choice(len(LABEL_PROBABILITIES), gold_count + item_count, p=LABEL_PROBABILITIES)
    accuracies = np.concatenate([np.linspace(*accuracy_range, 16), np.full(spammer_count, np.nan)])
    return SyntheticCrowd(accuracies, np.ones((6, 6)), difficulty=1).generate_judgments(
        truth, gold_count, 12, rng
    ), truth


def compute_accuracy(result, truth, gold_count=0):
    return np.mean(
        [verdict.label == str(label) for verdict, label in zip(result.verdicts, truth, strict=True)][gold_count:]
    )


@pytest.mark.parametrize("seed", range(3))
def test_adaptive_replay_respects_budget_max_judgments_and_audit_ratio(seed):
    table, _ = simulate_judgments(seed, item_count=300, accuracy_range=(0.4, 0.8))
    result = replay_policy(table, "adaptive", seed, adaptive=AdaptivePolicy(allowance=2.2, cap=4, audit_percent=10))
    assert 650 <= sum(result.bought) <= 660
    assert (min(result.bought), max(result.bought)) == (1, 4)
    assert [result.bought[item] for item in result.audit] == [3] * 30


def test_adaptive_replay_stops_at_confidence_threshold_under_budget():
    table, _ = simulate_judgments(0, item_count=300, accuracy_range=(0.97, 0.99))
    assert sum(replay_policy(table, "adaptive", 1, adaptive=AdaptivePolicy(allowance=5, sure_at=90)).bought) < 1.5 * 300


def test_adaptive_replay_matches_paper_accuracy_at_half_cost():
    table, truth = simulate_judgments(0, item_count=2500, gold_count=250, spammer_count=3)
    paper, adaptive = replay_policy(table, "paper", 1), replay_policy(table, "adaptive", 1)
    assert sum(adaptive.bought) <= sum(paper.bought) / 2
    assert compute_accuracy(adaptive, truth, 250) >= compute_accuracy(paper, truth, 250)


@pytest.mark.parametrize("policy", ["default", "paper", "adaptive", "majority"])
def test_replay_ignores_unpaid_judgments(policy, monkeypatch):
    table, _ = simulate_judgments(1, item_count=150, gold_count=40, spammer_count=2)
    paid_indexes, original_method = [], RecordedCrowd._record_paid_judgment
    monkeypatch.setattr(
        RecordedCrowd,
        "_record_paid_judgment",
        lambda *arguments: (paid_indexes.append(arguments[2]), original_method(*arguments)),
    )
    first = replay_policy(table, policy, 5)
    assert sum(first.bought) == len(set(paid_indexes)) == len(paid_indexes)
    labels = (table.judgments.label + 1) % 6
    labels[paid_indexes] = table.judgments.label[paid_indexes]
    assert replay_policy(replace(table, judgments=replace(table.judgments, label=labels)), policy, 5) == first
    assert replay_policy(table, policy, 6) != first


def test_replay_decides_items_with_target_of_one_judgment():
    table, _ = simulate_judgments(0, item_count=50)
    assert all(verdict.label for verdict in replay_policy(table, "default", 1, judgments=1).verdicts)


def test_replay_pays_for_and_replaces_tainted_judgments():
    table, _ = simulate_judgments(2, item_count=400, gold_count=150, accuracy_range=(0.75, 0.99), spammer_count=2)
    result = replay_policy(table, "paper", 1)
    assert result.tainted > 0
    assert result.stopped >= 2
    assert sum(result.bought) == 3 * 400 + result.tainted + result.on_gold


def test_adaptive_gold_rate_decreases_with_worker_accuracy():
    def compute_mean_gold(correct_count, seen, recent, policy="adaptive"):
        rng, trust_arguments = Random(0), {"credit": correct_count * FULL_CREDIT, "seen": seen, "threshold": 70}
        return np.mean(
            [
                choose_gold_count(policy, rng, recent=[n * FULL_CREDIT for n in recent], **trust_arguments)
                for _ in range(999)
            ]
        )

    assert compute_mean_gold(38, 40, [1, 1, 1]) == pytest.approx(0.2, abs=0.04)
    assert compute_mean_gold(29, 40, [1, 1, 1]) > 0.9
    assert compute_mean_gold(38, 40, [1, 1, 0]) == 1
    assert compute_mean_gold(38, 40, [0, 1, 0]) == 2
    assert compute_mean_gold(38, 40, [0, 0, 0], "default") == 1


def test_adaptive_policy_stops_late_spammers_but_not_accurate_workers():
    def count_hits_until_stopped(accuracy, rng, max_hits):
        credits = [FULL_CREDIT] * 60
        for hit in range(max_hits):
            trust_arguments = {
                "credit": sum(credits),
                "seen": len(credits),
                "threshold": 70,
                "recent": credits[-RECENT_CREDIT_COUNT:],
            }
            if must_stop("adaptive", checks_used=0, **trust_arguments):
                return hit
            credits += [
                FULL_CREDIT * (rng.random() < accuracy)
                for _ in range(choose_gold_count("adaptive", rng, **trust_arguments))
            ]
        return max_hits

    rng = Random(1)
    spammer_hit_counts = sorted(count_hits_until_stopped(0.1, rng, 200) for _ in range(300))
    assert spammer_hit_counts[150] <= 10
    assert spammer_hit_counts[285] <= 25
    assert np.mean([count_hits_until_stopped(0.85, rng, 200) < 200 for _ in range(200)]) <= 0.02


def test_forecast_intervals_cover_independent_replay():
    table, truth = simulate_judgments(3, item_count=250, gold_count=100, spammer_count=2)
    forecasts = forecast_policies(PlannedJob(250, 6, 18, has_gold=True, accuracy=Measurement(0.8, 0.05)))
    for policy, policy_forecast in forecasts.items():
        result = replay_policy(table, policy, 1)
        assert policy_forecast.accuracy.low <= compute_accuracy(result, truth, 100) <= policy_forecast.accuracy.high
        assert policy_forecast.judgments.low <= sum(result.bought) <= policy_forecast.judgments.high
    assert forecasts["adaptive"].gold.likely < forecasts["default"].gold.likely


def test_planner_estimates_pair_agreement_and_standard_error():
    assert compute_pair_agreement([2, 1]) == pytest.approx(1 / 3)
    assert estimate_mean([1.0, 0.0] * 50) == pytest.approx((0.5, 0.05), abs=0.002)
    assert estimate_mean([1.0] * 3) is None
