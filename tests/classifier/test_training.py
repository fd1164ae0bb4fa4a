import random
import subprocess
import sys

import numpy as np
import pytest

from classifier import training
from classifier.dataset_reader import read_dataset
from classifier.learning.stacking import fit_calibrator
from classifier.text import parsing
from classifier.text.cache import CACHE_DIRECTORY_VARIABLE
from classifier.training import train_model
from crowdgold_core.exceptions import UserError
from crowdgold_core.scoring.splits import assign_split
from tests.factories.classifier_corpora import generate_sentences, write_table


def build_dataset(tmp_path, rows, **options):
    return read_dataset(write_table(tmp_path / "data.csv", ["text", "label"], [row[:2] for row in rows]), **options)


def test_model_annotates_unseen_sentences_and_clauses(trained):
    first, second = trained.model.annotate("The pilot was furious when the engine stopped. Anna is happy.")
    assert [(clause.text, clause.label) for clause in first.clauses] == [
        ("The pilot was furious", "anger"),
        ("when the engine stopped.", "no-emotion"),
    ]
    assert (first.label, second.label) == ("anger", "joy")
    assert sum(first.probabilities.values()) == pytest.approx(1, abs=0.001)


def test_train_reports_scores_of_returned_model(tmp_path):
    rng = random.Random(1)
    rows = [(text, label if rng.random() < 0.6 else "joy") for text, label, _ in generate_sentences(400)]
    model = train_model(build_dataset(tmp_path, rows), curve=False).model
    test_rows = [(text, label) for text, label in rows if assign_split(text, 1) == "test"]
    is_correct = [
        prediction.label == label
        for prediction, (_, label) in zip(model.predict(text for text, _ in test_rows), test_rows, strict=True)
    ]
    assert model.card.levels["sentence"].test.items == len(test_rows)
    assert model.card.levels["sentence"].test.accuracy.value == pytest.approx(np.mean(is_correct))
    assert np.mean(is_correct) < 0.9


def test_train_ignores_test_split_labels(tmp_path):
    rows = generate_sentences(120)
    relabelled_rows = [(text, "joy" if assign_split(text, 1) == "test" else label) for text, label, _ in rows]
    original_model, relabelled_model = (
        train_model(build_dataset(tmp_path, data), curve=False).model for data in (rows, relabelled_rows)
    )
    assert original_model.predict(["She was scared on Monday."]) == relabelled_model.predict(
        ["She was scared on Monday."]
    )


def test_train_has_no_leakage_through_duplicates_or_clauses(tmp_path):
    rng = random.Random(2)
    words = ["".join(rng.choices("abcdefghijklmnop", k=9)) for _ in range(400)]
    rows = [(word, rng.choice(["red", "blue"])) for word in words]
    copies = [
        (f"{n}{copy}", text, label)
        for n, (word, label) in enumerate(rows)
        for copy, text in enumerate([word, word.upper() + "!"])
    ]
    files = [write_table(tmp_path / name, ["sentence_id", "text", "label"], copies) for name in ("s.csv", "c.csv")]
    trained = train_model(read_dataset(*files, language="xx"), curve=False)
    assert all(report.test.accuracy.value < 0.7 for report in trained.model.card.levels.values())
    assert max(prediction.confidence for prediction in trained.model.predict(["ponmlk", "abcdef"])) < 0.65


def test_train_reports_mislabelled_item_as_label_error(tmp_path):
    rows = generate_sentences(160)
    mislabelled_text = next(text for text, label, _ in rows if label == "fear" and assign_split(text, 1) == "train")
    label_errors = train_model(
        build_dataset(tmp_path, [(text, "joy" if text == mislabelled_text else label) for text, label, _ in rows])
    ).doubts
    assert [(label_error.sentence, label_error.label, label_error.predicted) for label_error in label_errors] == [
        (mislabelled_text, "joy", "fear")
    ]


def test_learning_curve_accuracy_increases(trained):
    points = trained.model.card.levels["sentence"].curve.points
    assert [point.items for point in points] == sorted(point.items for point in points)
    assert points[0].accuracy.value < points[-1].accuracy.value == 1


def test_stacking_calibrates_overconfident_scores():
    rng = np.random.default_rng(0)
    truth = rng.dirichlet([1, 1, 1], 4_000)
    labels = (truth.cumsum(axis=1) < rng.random((4_000, 1))).sum(axis=1)
    scores = [5 * np.log(truth) + [0, 3, 0], rng.normal(size=truth.shape)]
    assert np.abs(fit_calibrator(scores, labels).compute_probabilities(scores) - truth).mean() < 0.02


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (generate_sentences(8), "Too little data: 8 different labelled sentences"),
        (generate_sentences(4) * 30, "Too little data: 4 different"),
        ([(text, "joy") for text, *_ in generate_sentences(40)], "Every sentence has the label joy"),
        ([(text, text) for text, *_ in generate_sentences(40)], "too few of each"),
        ([row for row in generate_sentences(40) if assign_split(row[0], 1) != "test"], "no sentence to test on"),
    ],
)
def test_train_rejects_insufficient_data(tmp_path, rows, message):
    with pytest.raises(UserError, match=message):
        train_model(build_dataset(tmp_path, rows))


def test_train_handles_two_labels_and_singleton_label(tmp_path):
    rows = [row for row in generate_sentences(100) if row[1] in ("joy", "fear")] + [
        ("Well, that was a twist.", "surprise")
    ]
    model = train_model(build_dataset(tmp_path, rows)).model
    assert [prediction.label for prediction in model.predict(["I was so happy", "I was terrified", " "])] == [
        "joy",
        "fear",
        "",
    ]
    assert "too few to learn, have the label surprise" in model.card.notes[-1]


def test_train_uses_only_ngrams_for_non_english_text(tmp_path):
    words = {"радость": "счастлив", "страх": "напуган"}
    rows = [(f"Сосед номер {n} очень {word}", label) for n in range(30) for label, word in words.items()]
    model = train_model(build_dataset(tmp_path, rows)).model
    assert model.card.features.names == ["word and character n-grams"]
    assert [(prediction.label, prediction.clauses) for prediction in model.annotate("Я напуган.")] == [("страх", [])]


def test_train_falls_back_to_ngrams_without_parser(tmp_path, monkeypatch):
    def raise_offline_error():
        raise UserError("No network.")

    monkeypatch.setattr(training, "load_english_pipeline", raise_offline_error)
    card = train_model(build_dataset(tmp_path, generate_sentences(60))).model.card
    assert not card.features.grammar and "Trained without part-of-speech tags" in card.notes[0]


def test_train_accepts_clause_only_dataset(tmp_path):
    rows = [(n, f"{n}_{k}", *clause) for n, row in enumerate(generate_sentences(80)) for k, clause in enumerate(row[2])]
    model = train_model(
        read_dataset(write_table(tmp_path / "c.csv", ["sentence_id", "clause_id", "text", "label"], rows))
    ).model
    assert list(model.card.levels) == ["clause"]
    assert model.predict("The cook was livid")[0].label == "anger"


def test_parse_cache_reuses_tags_and_tolerates_corruption(tmp_path, monkeypatch):
    monkeypatch.setenv(CACHE_DIRECTORY_VARIABLE, str(tmp_path))
    progress_calls = []

    def get_tags():
        return parsing.get_pos_tags(["The dog barked."], lambda *step: progress_calls.append(step), use_cache=True)

    assert get_tags() == get_tags() and get_tags()[0][0] == (0, "DT")
    assert len(progress_calls) == 1
    (tmp_path / "classifier.sqlite3").write_bytes(b"not a database" * 100)
    assert get_tags()[0][0] == (0, "DT") and len(progress_calls) == 2


def test_predict_function_does_not_import_django(model_path):
    program = (
        "import sys, classifier; print(classifier.predict(sys.argv[1], 'My aunt was thrilled.')[0].label);"
        "assert 'django' not in sys.modules and 'transformers' not in sys.modules"
    )
    assert subprocess.check_output([sys.executable, "-c", program, model_path], text=True) == "joy\n"
