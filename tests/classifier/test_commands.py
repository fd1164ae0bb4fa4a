import csv
import io
import json

import pytest
from click.testing import CliRunner

from crowdgold.cli import main
from tests.factories.classifier_corpora import generate_sentences, get_keyword_label, write_table
from tests.factories.projects import Annotator, make_project


def run_command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def parse_csv(output):
    return list(csv.DictReader(io.StringIO(output)))


@pytest.mark.sqlite
def test_train_and_predict_commands_accept_project_export(cli, tmp_path):
    project = make_project(texts=[text for text, *_ in generate_sentences(80)], judgments=2)
    for _ in range(2):
        Annotator(project).work(get_keyword_label)
    cli("export", project.name, "--format", "sbhm", "--out", tmp_path / "gold.txt")
    assert "Sentences (" in cli("train", tmp_path / "gold.txt", "--out", tmp_path / "emotion.model").stdout
    (tmp_path / "new.txt").write_text("The pilot was terrified.\nThe cook was upstairs.\nAnna was delighted.\n")
    rows = parse_csv(cli("predict", tmp_path / "emotion.model", tmp_path / "new.txt").stdout)
    assert [(row["text"], row["label"]) for row in rows] == [
        ("The pilot was terrified.", "fear"),
        ("The cook was upstairs.", "noemotion"),
        ("Anna was delighted.", "joy"),
    ]
    assert list(rows[0]) == ["text", "label", "confidence"] and 0.5 < float(rows[0]["confidence"]) <= 1


def test_predictions_keep_the_input_columns(model_path, tmp_path, monkeypatch):
    monkeypatch.setattr("classifier.table_prediction.PASSAGES_PER_CHUNK", 1)
    input_rows = [("a", "She was livid", "old"), ("b", "He was happy", "older")]
    path = write_table(tmp_path / "input.csv", ["id", "text", "label"], input_rows)
    for options in ([], ["--by-clause"]):
        rows = parse_csv(run_command("predict", model_path, path, *options).stdout)
        assert list(rows[0])[:3] == ["text", "label", "confidence"]
        assert [(row["id"], row["text"], row["input_label"]) for row in rows] == input_rows


def test_predict_preserves_order_with_blank_and_duplicate_rows(model_path, tmp_path, monkeypatch):
    monkeypatch.setattr("classifier.table_prediction.PASSAGES_PER_CHUNK", 2)
    texts = ["She was livid", "", "He was happy", "She was livid", "=1+1 was scared"]
    rows = parse_csv(
        run_command("predict", model_path, write_table(tmp_path / "t.csv", ["id", "text"], enumerate(texts))).stdout
    )
    assert [row["label"] for row in rows] == ["anger", "", "joy", "anger", "fear"]
    assert rows[-1]["text"] == "'=1+1 was scared"


def test_predict_by_clause_writes_one_row_per_clause(model_path, tmp_path):
    (tmp_path / "t.txt").write_text("My aunt was afraid when the bell rang.\n")
    rows = parse_csv(run_command("predict", model_path, tmp_path / "t.txt", "--by-clause").stdout)
    assert [(row["label"], row["row"], json.loads(row["ranges"])) for row in rows] == [
        ("fear", "1", [[0, 18]]),
        ("no-emotion", "1", [[19, 38]]),
    ]


def test_predict_uses_sentence_context_of_clause_export(model_path, tmp_path):
    sentence = "My aunt was afraid when the bell rang."
    rows = [(1, sentence, "when the bell rang."), (1, sentence, "My aunt was afraid")]
    path = write_table(tmp_path / "t.csv", ["sentence_id", "sentence", "text"], rows)
    assert [row["label"] for row in parse_csv(run_command("predict", model_path, path).stdout)] == [
        "no-emotion",
        "fear",
    ]


def test_evaluate_prints_json(corpus_files):
    evaluation = json.loads(run_command("evaluate", corpus_files[0], "--seed", 2, "--json").stdout)
    assert evaluation["seed"] == 2 and evaluation["results"][-1]["system"] == "Crowdgold"


@pytest.mark.parametrize(
    ("out", "message"),
    [("missing/x.model", "is not a folder"), ("few.csv", "is the training data"), ("x.model", "Too little data")],
)
def test_train_reports_one_line_error_and_writes_no_file(tmp_path, out, message):
    path = write_table(tmp_path / "few.csv", ["text", "label"], [row[:2] for row in generate_sentences(6)])
    result = run_command("train", path, "--out", tmp_path / out)
    assert result.exit_code == 1 and message in result.stderr and result.stderr.count("\n") == 1
    assert list(tmp_path.iterdir()) == [path]


def test_predict_rejects_non_model_file(corpus_files):
    result = run_command("predict", *corpus_files)
    assert (result.exit_code, result.stdout) == (1, "") and "is not a Crowdgold model" in result.stderr
