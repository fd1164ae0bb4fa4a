"""An end-to-end SentiML study: gold from files, a simulated crowd, and the corpus in every format."""

import json
import zipfile
from collections import Counter
from random import Random

import pytest

from annotation.selectors.project_status import get_project_status
from annotation.services.gold.creation import add_gold
from annotation.services.gold.label_files import read_gold
from crowdgold.apps.exports.services.exports.writer import export_project
from crowdgold.apps.simulation.services.crowd import simulate_crowd
from crowdgold.apps.simulation.services.ground_truth import read_ground_truth
from crowdgold.apps.system.demo import study
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.mark_cells import serialize_marks
from crowdgold_core.formats.scheme_files import read_scheme
from crowdgold_core.schemes.validation import validate_answer
from tests.factories.projects import assert_consistent, make_project
from tests.factories.span_answers import SENTIML, TEXT, build_answer

pytestmark = pytest.mark.django_db(transaction=True)


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def generate_truth_rows(count):
    """Yield `count` rows, each a concatenation of two demo sentences."""
    sentences = [json.loads(line) for line in study.SENTIML_SENTENCES_PATH.read_text(encoding="utf-8").splitlines()]
    for first, second in Random(0).sample([(a, b) for a in sentences for b in sentences if a is not b], count):
        offset, first_mark_count = len(first["text"]) + 1, len(first["marks"])
        shifted_marks = [
            mark
            | {"ranges": [[start + offset, end + offset] for start, end in mark.get("ranges", [])]}
            | {"ends": {name: index + first_mark_count for name, index in mark.get("ends", {}).items()}}
            for mark in second["marks"]
        ]
        yield {"text": f"{first['text']} {second['text']}", "marks": first["marks"] + shifted_marks}


def count_spans_and_links(rows):
    """Count the spans and the links of `rows`, keyed by text, position and attributes."""
    spans, links = Counter(), Counter()
    for row in rows:
        for mark in row["marks"]:
            ends = [row["marks"][index]["ranges"] for _, index in sorted(mark.get("ends", {}).items())]
            key = json.dumps(
                [row["text"], mark["layer"], mark.get("ranges") or ends, mark["attributes"]], sort_keys=True
            )
            (links if ends else spans)[key] += 1
    return spans, links


def test_simulated_crowd_with_spammers_recovers_true_spans(tmp_path):
    rows = list(generate_truth_rows(300))
    corpus_rows, gold = rows[:240], rows[240:]
    project = make_project(texts=[row["text"] for row in corpus_rows], scheme=SENTIML, crowd="public")
    add_gold(project, read_gold(write_jsonl(tmp_path / "gold.jsonl", gold), SENTIML)[0], None)
    truth = read_ground_truth(SENTIML, write_jsonl(tmp_path / "truth.jsonl", corpus_rows))
    simulate_crowd(project, truth, workers=20, spammers=6, accuracy=0.85, seed=1)
    assert get_project_status(project).name == "done"
    assert 4 <= project.workers.filter(tainted=True).count() <= 7
    assert_consistent(project)

    export_project(project, "jsonl", tmp_path / "corpus.jsonl")
    corpus = [json.loads(line) for line in (tmp_path / "corpus.jsonl").read_text(encoding="utf-8").splitlines()]
    # Undecided items count as misses, and a mark is correct only if all its attributes are.
    for exported_marks, expected_marks in zip(
        count_spans_and_links(corpus), count_spans_and_links(corpus_rows), strict=True
    ):
        assert 2 * (exported_marks & expected_marks).total() / (exported_marks.total() + expected_marks.total()) >= 0.95

    expected = {gold_row.text: gold_row.right for gold_row in read_gold(tmp_path / "corpus.jsonl", SENTIML)[0]}
    for name, file in {"parquet": "c.parquet", "csv": "c.csv", "mae": "m.zip", "mae-0.9": "old", "brat": "b"}.items():
        export_project(project, name, tmp_path / file)
        assert {gold_row.text: gold_row.right for gold_row in read_gold(tmp_path / file, SENTIML)[0]} == expected, name
    owners = {name.split("/")[0] for name in zipfile.ZipFile(tmp_path / "m.zip").namelist()}
    assert {"SIMULATED", "SentiML.dtd", "goldstandard"} <= owners
    assert owners.isdisjoint(project.workers.filter(tainted=True).values_list("name", flat=True))
    assert read_scheme(tmp_path / "old" / "SentiML.dtd").layer["modifier"].attribute["force"].default == "normal"


def test_simulated_answers_are_valid_and_match_requested_accuracy(tmp_path):
    correct_answer = build_answer(("offer", "generous"))
    truth = read_ground_truth(
        SENTIML, write_jsonl(tmp_path / "t.jsonl", [{"text": TEXT, "marks": serialize_marks(TEXT, correct_answer)}])
    )
    rng = Random(0)
    attempts = [
        validate_answer(SENTIML, truth.simulate_answer([correct_answer], TEXT, 0.6, rng), TEXT) for _ in range(1000)
    ]
    assert attempts.count(correct_answer) == pytest.approx(600, abs=50)
    assert correct_answer not in [validate_answer(SENTIML, truth.guess_answer(TEXT, rng), TEXT) for _ in range(100)]


def test_gold_file_with_invalid_span_is_rejected_with_line_number(tmp_path):
    rows = [{"text": TEXT, "marks": []}, {"text": "No", "marks": [{"layer": "target", "ranges": [[0, 9]]}]}]
    with pytest.raises(UserError, match=r"gold\.jsonl, line 2: Mark 1 \(target\): 0-9 is not a range"):
        read_gold(write_jsonl(tmp_path / "gold.jsonl", rows), SENTIML)


def test_demo_sentiml_project_is_finished_by_simulated_crowd(monkeypatch):
    monkeypatch.setattr(study, "SECONDS_PER_HIT", 0)
    _, project = study.create_demo(None)
    assert (project.scheme, project.gold.count(), project.items.count()) == (SENTIML, 15, 50)
    study.finish_with_simulated_crowd(project, lambda *_: None)
    assert get_project_status(project).name == "done"
    assert_consistent(project)
