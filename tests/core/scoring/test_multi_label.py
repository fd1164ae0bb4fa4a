"""Every aggregation method decides a multi-label scheme label by label."""

import csv
import io
from fractions import Fraction
from random import Random

import pytest
from click.testing import CliRunner

from crowdgold.cli import main
from crowdgold_core.schemes.answers import build_label_answer
from crowdgold_core.scoring.aggregation import METHODS
from crowdgold_core.scoring.aggregation.crowd_models import are_crowd_models_equal, create_estimator, learn_crowd_model
from crowdgold_core.scoring.outcome import TrustedJudgment, resolve_outcome
from tests.core.scoring.test_gold_outcomes import make_scheme

SCHEME = make_scheme("wxyz", multiple=True)


def make_votes(scheme, selections, weights=None):
    weights = weights or [1] * len(selections)
    return [
        TrustedJudgment(index, build_label_answer(scheme, *selection), float(weight), False, index)
        for index, (selection, weight) in enumerate(zip(selections, weights, strict=True))
    ]


@pytest.mark.parametrize("rule", ["majority", "trust"])
def test_multi_label_vote_matches_exact_count_per_label(rule):
    rng = Random(8)
    for _ in range(500):
        selections = [rng.sample("wxyz", rng.randint(1, 3)) for _ in range(rng.randint(1, 6))]
        trusts = [Fraction(rng.randint(7, 10), 10) for _ in selections]
        weights = trusts if rule == "trust" else [Fraction(1)] * len(selections)
        ratios = {
            label: sum(weight for selection, weight in zip(selections, weights, strict=True) if label in selection)
            / sum(weights)
            for label in "wxyz"
        }
        expected = [label for label in "wxyz" if ratios[label] > Fraction(1, 2)]
        outcome = resolve_outcome(SCHEME, make_votes(SCHEME, selections, trusts), len(selections), rule=rule)
        assert (outcome.label, outcome.needs_adjudication) == ("|".join(expected), not expected)
        if expected:
            assert outcome.confidence == pytest.approx(float(min(ratios[label] for label in expected)))


@pytest.mark.parametrize("rule", METHODS)
def test_empty_selection_is_decided_for_optional_question(rule):
    scheme = make_scheme("wxyz", multiple=True, required=False)
    votes = make_votes(scheme, ["", "", "x"])
    [posterior] = create_estimator(scheme, None)([votes], [None]) if rule == "model" else [None]
    outcome = resolve_outcome(scheme, votes, 3, rule=rule, posterior=posterior)
    assert (outcome.answer, outcome.needs_adjudication) == (build_label_answer(scheme), False)


def test_model_learns_worker_reliability_per_label():
    """Workers 0 and 1 add `y` at random and are otherwise correct. Worker 2 is always correct."""
    rng, judgments = Random(3), []
    for item in range(200):
        truth = {"x"} | {label for label in "yz" if rng.random() < 0.3}
        gold = [build_label_answer(SCHEME, *truth)] if item < 60 else []
        for worker in range(3):
            selection = truth | {"y"} if worker < 2 and rng.random() < 0.7 else truth
            judgments.append((item, worker, build_label_answer(SCHEME, *selection), gold))
    state = learn_crowd_model(SCHEME, judgments)
    cases = [["xy", "xy", "x"], ["xz", "xz", "xz"], ["xy"], ["", "", "xy"]]
    votes = [[vote for vote in make_votes(SCHEME, case) if vote.answer != build_label_answer(SCHEME)] for case in cases]
    outvoted, unanimous, noisy_worker_only, accurate_worker_only = create_estimator(SCHEME, state)(votes, [None] * 4)
    assert (outvoted.verdict.label, unanimous.verdict.label) == ("x", "x|z")
    assert min(unanimous.distribution[label] for label in "xz") > 0.95
    assert max(unanimous.distribution[label] for label in "wy") < 0.05
    assert unanimous.doubt < accurate_worker_only.doubt < noisy_worker_only.doubt
    assert are_crowd_models_equal(state, learn_crowd_model(SCHEME, reversed(judgments)))
    assert not are_crowd_models_equal(state, learn_crowd_model(SCHEME, judgments[:450]))
    assert not are_crowd_models_equal(state, learn_crowd_model(SCHEME, judgments, version=1))


def run_command(tmp_path, command, rows, *options):
    path = tmp_path / "judgments.csv"
    path.write_text("item,worker,label\n" + "".join(f"{item},{worker},{label}\n" for item, worker, label in rows))
    result = CliRunner().invoke(main, [command, str(path), *options], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return {row["item"]: row for row in csv.DictReader(io.StringIO(result.stdout))}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("command", ["aggregate", "replay"])
def test_commands_keep_every_label_that_workers_agree_on(tmp_path, command, method):
    expected = {f"i{item}": ["joy|trust", "fear", "anger|fear|joy"][item % 3] for item in range(12)}
    rows = [(item, f"w{worker}", label) for item, label in expected.items() for worker in range(3)]
    output = run_command(tmp_path, command, rows, "--method", method)
    assert {item: row["label"] for item, row in output.items()} == expected


def test_aggregate_outputs_per_label_probabilities_or_top_label(tmp_path):
    rows = [
        (item, f"w{worker}", "x|y" if item % 2 or worker == 2 else "x|z") for item in range(20) for worker in range(3)
    ]
    row = run_command(tmp_path, "aggregate", rows, "--method", "model", "--distribution")["1"]
    assert float(row["p_x"]) > 0.9 and float(row["p_y"]) > 0.9 and float(row["p_z"]) < 0.1
    assert row["confidence"] == min(row["p_x"], row["p_y"], key=float)
    row = run_command(tmp_path, "aggregate", rows, "--method", "majority")["0"]
    assert (row["label"], row["confidence"]) == ("x|z", "0.6667")
    assert run_command(tmp_path, "aggregate", rows, "--method", "majority", "--top-label")["0"]["label"] == "x"


def test_adaptive_replay_keeps_the_shared_label_and_stops_where_workers_agree(tmp_path):
    rng = Random(1)
    rows = [(item, f"w{worker}", f"x|{rng.choice('yz')}") for item in range(30) for worker in range(7)]
    output = run_command(tmp_path, "replay", rows, "--policy", "adaptive")
    assert all("x" in row["label"].split("|") for row in output.values())

    rows = [(item, f"w{worker}", ["x|y", "z", "x|z"][item % 3]) for item in range(300) for worker in range(7)]
    output = run_command(tmp_path, "replay", rows, "--policy", "adaptive", "--allowance", "7", "--sure-at", "95")
    assert all(row["label"] == ["x|y", "z", "x|z"][int(item) % 3] for item, row in output.items())
    assert sum(int(row["judgments"]) for row in output.values()) < 3 * 300
