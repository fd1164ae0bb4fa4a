import numpy as np
import pytest
from sklearn import metrics

from classifier.dataset import Passage, TrainingExample
from classifier.dataset_reader import read_dataset
from classifier.evaluation.comparison import evaluate_systems
from classifier.evaluation.scores import compute_calibration_error, compute_scores
from classifier.evaluation.tables import format_evaluation_tables, format_mean_tables
from crowdgold_core.scoring.splits import assign_split
from tests.factories.classifier_corpora import write_table

LABELS = ["a", "b", "c", "never"]


def build_examples(truth, sentence_ids):
    return [
        TrainingExample("", Passage.from_sentence("x"), LABELS[label_index], "", "", str(sentence_id))
        for label_index, sentence_id in zip(truth, sentence_ids, strict=True)
    ]


@pytest.mark.parametrize("seed", range(4))
def test_scores_match_scikit_learn(seed):
    truth, predicted = np.random.default_rng(seed).choice(3, (2, 60), p=[0.7, 0.27, 0.03])
    scores = compute_scores(build_examples(truth, range(60)), predicted, LABELS)
    assert scores.accuracy.value == pytest.approx(metrics.accuracy_score(truth, predicted))
    assert scores.macro_f1.value == pytest.approx(metrics.f1_score(truth, predicted, average="macro"))
    assert scores.weighted_f1.value == pytest.approx(metrics.f1_score(truth, predicted, average="weighted"))
    assert scores.by_label["b"].precision == pytest.approx(metrics.precision_score(truth == 1, predicted == 1))
    assert scores.confusion == metrics.confusion_matrix(truth, predicted, labels=range(4)).tolist()


@pytest.mark.parametrize("clauses_a_sentence", [1, 4])
def test_confidence_interval_clusters_clauses_by_sentence(clauses_a_sentence):
    sentences = np.repeat(np.arange(400), clauses_a_sentence)
    accuracy = compute_scores(build_examples(sentences * 0, sentences), sentences % 2, LABELS).accuracy
    assert (accuracy.low, accuracy.high) == pytest.approx((0.5 - 1.96 / 40, 0.5 + 1.96 / 40), abs=0.008)


def test_calibration_error_matches_worked_example():
    confidence, is_correct = np.array([0.95, 0.95, 0.55, 0.55]), np.array([True, False, True, True])
    assert compute_calibration_error(confidence, is_correct) == pytest.approx((0.9 + 0.9) / 4)


@pytest.fixture(scope="module")
def blind(tmp_path_factory):
    """Evaluate on uninformative text. Each sentence has two joy clauses and a third with the sentence's label."""
    directory, labels = tmp_path_factory.mktemp("blind"), np.random.default_rng(0).choice(["fear", "anger"], 300)
    rows = [(n, f"the one {n} and the two and the three", label) for n, label in enumerate(labels)]
    clauses = [
        (n, *clause)
        for n, _, label in rows
        for clause in [("the one", "joy"), ("the two", "joy"), ("the three", label)]
    ]
    header = ["sentence_id", "text", "label"]
    files = write_table(directory / "s.csv", header, rows), write_table(directory / "c.csv", header, clauses)
    return rows, evaluate_systems(read_dataset(*files), seed=3)


def test_evaluate_restricts_each_system_to_declared_inputs(blind):
    rows, evaluation = blind
    results = {result.system: result for result in evaluation.results if result.level == "sentence"}
    assert {result.scores.items for result in results.values()} == {
        sum(assign_split(row[1], 3) == "test" for row in rows)
    }
    text_only = [result.scores.accuracy.value for result in results.values() if result.needs == "text only"]
    assert len(text_only) == 7 and max(text_only) < 0.75
    assert results["LIBLINEAR + scla"].scores.accuracy.value == 1
    assert results["Commonest clause label"].scores.accuracy.value == 0
    assert (results["RULEBASE"].needs, results["RULEBASE"].scores.accuracy.value) == ("sees the answer", 1)


def test_evaluation_tables_separate_system_groups(blind):
    text = "\n".join(format_evaluation_tables(blind[1]))
    order = [
        "Table 5",
        "Table 6",
        "Text only",
        "  Crowdgold",
        "Needs people's",
        "an upper bound",
        "  RULEBASE",
        "Table 7",
    ]
    assert sorted(order, key=text.index) == order
    assert "100.0 [100.0, 100.0]" in next(line for line in format_mean_tables([blind[1]] * 2) if "RULEBASE" in line)


def test_evaluate_scores_all_systems_highly_on_separable_corpus(corpus_files):
    results = evaluate_systems(read_dataset(corpus_files[0]), seed=1).results
    assert len(results) == 6 and all(result.scores.accuracy.value > 0.7 for result in results)
    assert list(results[0].by_genre) == ["diary", "news"]
