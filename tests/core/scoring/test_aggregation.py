import numpy as np
import pytest

from crowdgold_core.formats.judgments import read_judgments
from crowdgold_core.formats.tables import ITEM, LABEL, read_table
from crowdgold_core.schemes.answers import build_label_answer
from crowdgold_core.schemes.loading import load_scheme
from crowdgold_core.scoring.aggregation import dawid_skene
from crowdgold_core.scoring.aggregation.encoded_judgments import UNKNOWN, EncodedJudgments
from crowdgold_core.scoring.aggregation.posteriors import (
    PosteriorEstimator,
    are_model_states_equal,
    learn_single_label_model,
)
from crowdgold_core.scoring.aggregation.table_labels import (
    aggregate_by_vote,
    compute_model_distribution,
    select_most_likely_labels,
)
from crowdgold_core.scoring.aggregation.voting import aggregate_votes
from crowdgold_core.scoring.outcome import TrustedJudgment
from crowdgold_core.scoring.policies.synthetic_crowd import SyntheticCrowd
from tests.helpers.environment import get_shared_path

SCHEME = load_scheme("ekman6")
# From data/crowd-judgments/SOURCE.md, measured with crowd-kit.
MAJORITY_ACCURACIES = {
    **{"CF": 0.880, "CF_amt": 0.847, "MS": 0.707, "SP_amt": 0.944, "ZenCrowd_all": 0.824, "adult": 0.760},
    **{"bluebird": 0.759, "dog": 0.812, "product": 0.897, "relevance": 0.538, "rte": 0.875, "web": 0.688},
}


def build_weighted_answers(*weighted_labels):
    return [(build_label_answer(SCHEME, label), weight) for label, weight in weighted_labels]


def simulate_heterogeneous_crowd(seed, item_count=600, label_count=4, gold_count=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(0, label_count, item_count)
    crowd = SyntheticCrowd(np.linspace(0.3, 0.95, 15), np.ones((label_count, label_count)), difficulty=1, lure=0.5)
    return crowd.generate_judgments(truth, gold_count, 5, rng), truth


def test_weighted_vote_differs_from_majority_when_trust_outweighs_count():
    weighted_answers = build_weighted_answers(("joy", 0.3), ("joy", 0.3), ("fear", 0.9))
    assert aggregate_votes(SCHEME, weighted_answers, weighted=False) == ("joy", pytest.approx(2 / 3), False)
    assert aggregate_votes(SCHEME, weighted_answers, weighted=True) == ("fear", pytest.approx(0.6), False)


def test_vote_reports_tie():
    assert aggregate_votes(SCHEME, build_weighted_answers(("joy", 0.8), ("fear", 0.9)), weighted=False).tied
    assert aggregate_votes(
        SCHEME, build_weighted_answers(("joy", 0.1), ("joy", 0.2), ("fear", 0.3)), weighted=True
    ).tied
    assert aggregate_votes(SCHEME, build_weighted_answers(("joy", 0), ("joy", 0), ("fear", 0)), weighted=True) == (
        "joy",
        2 / 3,
        False,
    )
    assert aggregate_votes(SCHEME, [], weighted=True).label == ""


def test_model_beats_dawid_skene_and_matches_majority_on_real_crowds():
    accuracies, calibration_gaps = {}, []
    for name in MAJORITY_ACCURACIES:
        table, _ = read_judgments(get_shared_path(f"data/crowd-judgments/{name}/judgments.csv"))
        truth = dict(
            row for _, row, _ in read_table(get_shared_path(f"data/crowd-judgments/{name}/truth.csv"), [ITEM, LABEL])
        )
        verdicts = dict(
            zip(
                table.items,
                select_most_likely_labels(compute_model_distribution(table, table.judgments), table.labels),
                strict=True,
            )
        )
        accuracies[name] = np.mean([verdicts[item].label == label for item, label in truth.items()])
        calibration_gaps.append(np.mean([verdicts[item].confidence for item in truth]) - accuracies[name])
    assert np.mean(list(accuracies.values())) >= 0.840
    assert [name for name in MAJORITY_ACCURACIES if accuracies[name] < MAJORITY_ACCURACIES[name] - 0.01] == []
    assert abs(np.mean(calibration_gaps)) < 0.03


@pytest.mark.parametrize("seed", range(3))
def test_model_beats_majority_and_ranks_errors_on_heterogeneous_crowd(seed):
    table, truth = simulate_heterogeneous_crowd(seed)
    probabilities = compute_model_distribution(table, table.judgments)
    is_correct = probabilities.argmax(axis=1) == truth
    majority = [int(verdict.label) for verdict in aggregate_by_vote("majority", table, table.judgments, {})]
    assert is_correct.mean() > np.mean(majority == truth) + 0.01
    assert probabilities.sum(axis=1) == pytest.approx(1, abs=1e-5)
    by_confidence = is_correct[np.argsort(probabilities.max(axis=1))]
    assert by_confidence[-200:].mean() > 0.93 > 0.7 > by_confidence[:200].mean()


def simulate_independent_crowd(item_count, judgments_per_item, worker_count, label_count, accuracy_range):
    """Draw each worker's accuracy from `accuracy_range`. If `worker_count` is 0, every judgment has its own worker."""
    rng = np.random.default_rng(1)
    truth, item = rng.integers(0, label_count, item_count), np.repeat(np.arange(item_count), judgments_per_item)
    worker = (
        rng.random((item_count, worker_count)).argsort()[:, :judgments_per_item].ravel()
        if worker_count
        else np.arange(len(item))
    )
    is_correct = rng.random(len(item)) < rng.uniform(*accuracy_range, len(item))[worker]
    label = np.where(is_correct, truth[item], (truth[item] + rng.integers(1, label_count, len(item))) % label_count)
    return EncodedJudgments(item, worker, label, item_count, label_count), truth


@pytest.mark.parametrize("shape", [(1500, 5, 100, 2, (0.7, 0.7)), (400, 30, 40, 4, (0.25, 0.5))])
def test_model_does_not_overfit_worker_accuracy(shape):
    judgments, truth = simulate_independent_crowd(*shape)
    majority = np.array([np.bincount(row).argmax() for row in judgments.label.reshape(len(truth), -1)])
    predicted = dawid_skene.fit_crowd_model(judgments).assess_items(judgments).distribution.argmax(axis=1)
    assert np.mean(predicted == truth) > np.mean(majority == truth) - 0.01


def test_model_is_confident_on_unanimous_single_judgment_workers():
    judgments, _ = simulate_independent_crowd(500, 5, 0, 4, (0.8, 0.8))
    unanimous = np.ptp(judgments.label.reshape(-1, 5), axis=1) == 0
    assert (
        dawid_skene.fit_crowd_model(judgments).assess_items(judgments).distribution.max(axis=1)[unanimous].min() > 0.9
    )


def test_model_uses_gold_to_identify_accurate_worker():
    # Two workers always contradict the third, so only gold can show that the third is correct.
    truth = np.random.default_rng(0).integers(0, 2, 200)
    item, worker = np.repeat(np.arange(200), 3), np.tile([0, 1, 2], 200)
    judgments = EncodedJudgments(item, worker, truth[item] ^ (worker > 0), 200, 2)
    gold = np.where(np.arange(200) < 150, truth, UNKNOWN)
    assert (dawid_skene.fit_crowd_model(judgments).assess_items(judgments).distribution.argmax(axis=1) != truth).all()
    assert (
        dawid_skene.fit_crowd_model(judgments, gold).assess_items(judgments).distribution.argmax(axis=1) == truth
    ).all()


def test_model_is_invariant_to_row_order_and_block_size(monkeypatch):
    table, _ = simulate_heterogeneous_crowd(4, gold_count=20)
    expected = compute_model_distribution(table, table.judgments)
    monkeypatch.setattr(dawid_skene, "CELLS_PER_BLOCK", 100)
    shuffled = table.judgments.select_rows(np.random.default_rng(0).permutation(len(table.judgments)))
    assert compute_model_distribution(table, shuffled) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("labels", [1, 2, 50])
def test_model_returns_label_of_only_judgment(labels):
    judgments = EncodedJudgments(np.array([0]), np.array([7]), np.array([labels - 1]), 1, labels)
    [probabilities] = dawid_skene.fit_crowd_model(judgments).assess_items(judgments).distribution
    assert probabilities.argmax() == labels - 1
    assert probabilities.sum() == pytest.approx(1)


def test_stored_model_supports_renamed_workers_and_priors():
    rng = np.random.default_rng(0)
    answer = {label: build_label_answer(SCHEME, label) for label in SCHEME.labels}
    rows = [
        (item, worker, answer[rng.choice(SCHEME.labels) if worker == "clicker" else label], ())
        for item, label in enumerate(rng.choice(SCHEME.labels, 200))
        for worker in ("ann", "bo", "clicker")
    ]
    stored = learn_single_label_model(SCHEME, rows)
    assert are_model_states_equal(stored, learn_single_label_model(SCHEME, reversed(rows)))
    assert not are_model_states_equal(stored, learn_single_label_model(SCHEME, rows[:500]))

    def build_tied_judgments(first, second):
        return [
            TrustedJudgment(1, answer["fear"], 1, False, first),
            TrustedJudgment(2, answer["joy"], 1, False, second),
        ]

    estimator = PosteriorEstimator(SCHEME, stored | {"workers": ["w1", "w2", "w3"]})
    fear_prior = dict.fromkeys(SCHEME.labels, 0.02) | {"fear": 0.86}
    known, unjudged, assisted = estimator.estimate_posteriors(
        [build_tied_judgments("w3", "w1"), [], build_tied_judgments("new", "newer")], [None, fear_prior, fear_prior]
    )
    assert (known.verdict.label, known.assisted, unjudged) == ("joy", False, None)
    assert (assisted.verdict.label, assisted.assisted) == ("fear", True)
    assert PosteriorEstimator(SCHEME, None).estimate_posteriors([build_tied_judgments("w3", "w1")])[0].verdict.tied
