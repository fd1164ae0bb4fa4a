import csv
import io
import json

import pytest
from click.testing import CliRunner

from crowdgold.cli import main
from crowdgold_core.formats.crowdflower import read_report
from tests.core.scoring.test_agreement import FLEISS_RATINGS, KRIPPENDORFF_RATINGS
from tests.helpers.environment import get_shared_path

DISAGREEING_JUDGMENTS = (
    "item,worker,label\n007,a,joy\n007,b,joy\n007,c,fear\nx,a,joy\nx,b,fear\nx,c,anger\n007,a,anger\n"
)


@pytest.fixture
def run(tmp_path):
    def run(command, content, *options, gold=None):
        path = content
        if isinstance(content, str):
            (path := tmp_path / "judgments.csv").write_text(content)
        if gold:
            (tmp_path / "gold.csv").write_text(gold)
            options += ("--gold", str(tmp_path / "gold.csv"))
        return CliRunner().invoke(main, [command, str(path), *options], catch_exceptions=False)

    return run


def parse_output_rows(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def format_ratings_csv(ratings):
    cells = ((item, *cell) for item, item_ratings in enumerate(ratings.split()) for cell in enumerate(item_ratings))
    return "item,worker,label\n" + "".join(f"{item},{worker},{label.strip('.')}\n" for item, worker, label in cells)


def test_agreement_matches_published_values(run):
    metrics = json.loads(run("agreement", format_ratings_csv(FLEISS_RATINGS), "--json").stdout)
    assert (metrics["items"], metrics["judgments"], metrics["workers"]) == (30, 180, 6)
    assert metrics["fleiss_kappa"] == pytest.approx(0.430245, abs=1e-6)
    assert "Krippendorff's alpha  0.743" in run("agreement", format_ratings_csv(KRIPPENDORFF_RATINGS)).stdout


def test_agreement_skips_duplicate_and_counts_tie_against_acc2(run):
    result = run("agreement", DISAGREEING_JUDGMENTS, "--json")
    assert "1 row because the same worker" in result.stderr
    assert json.loads(result.stdout)["acc2"] == {"joy": 1, "anger": 0}


def test_agreement_reports_reason_when_undefined(run):
    unanimous_csv = "item,worker,label\n1,a,joy\n1,b,joy\n"
    metrics = json.loads(run("agreement", unanimous_csv, "--json").stdout)
    assert metrics["fleiss_kappa"] is metrics["krippendorff_alpha"] is None
    assert "undefined Every judgment gives the same answer" in run("agreement", unanimous_csv).stdout


def test_aggregate_leaves_acc2_tie_unlabelled_and_reports_ties(run):
    assert run("aggregate", DISAGREEING_JUDGMENTS).stdout == "item,label,confidence\n007,joy,0.6667\nx,,0.3333\n"
    assert "1 of 2 items tie" in run("aggregate", DISAGREEING_JUDGMENTS, "--method", "majority").stderr
    assert (
        parse_output_rows(run("aggregate", DISAGREEING_JUDGMENTS, "--method", "majority", "--leave-ties"))[1]["label"]
        == ""
    )


def test_aggregate_model_outputs_full_distribution(run):
    first = parse_output_rows(run("aggregate", DISAGREEING_JUDGMENTS, "--method", "model", "--distribution"))[0]
    assert (first["label"], first["confidence"]) == ("joy", first["p_joy"])
    assert sum(float(first[f"p_{label}"]) for label in ("joy", "fear", "anger")) == pytest.approx(1, abs=1e-3)


def test_aggregate_taints_workers_who_fail_gold(run):
    judgments = "item,worker,label\ng,a,no\ng,b,no\ng,c,yes\n1,a,no\n1,b,no\n1,c,yes\n"
    result = run("aggregate", judgments, "--method", "trust", gold="item,label\ng,yes\n")
    assert parse_output_rows(result)[1] == {"item": "1", "label": "yes", "confidence": "1.0"}


def test_aggregate_uses_trust_and_taint_from_judgments_export(run):
    export = "item,worker,label,gold,tainted,counted,trust\n" + "".join(
        f"{row}\n"
        for row in ("1,a,joy,false,false,true,0.75", "1,b,fear,false,false,true,1", "1,c,joy,false,true,false,0.2")
    )
    result = run("aggregate", export + "g,a,joy,true,false,false,0.75\n", "--method", "trust")
    assert parse_output_rows(result) == [{"item": "1", "label": "fear", "confidence": "0.5714"}]


def test_replay_counts_all_paid_judgments(run):
    result = run(
        "replay",
        format_ratings_csv(FLEISS_RATINGS),
        "--policy",
        "default",
        "--seed",
        "1",
        gold="item,label\n0,4\n3,5\n",
    )
    # All six workers take a quiz of the two gold items, and pass.
    assert [int(row["judgments"]) for row in parse_output_rows(result)] == [6, 3, 3, 6] + [3] * 26
    assert "Bought 96 of 180 judgments" in result.stderr


@pytest.mark.parametrize(
    ("content", "gold", "message"),
    [
        ("item,worker,label\n", None, "judgments.csv has no judgments."),
        ("item,worker,label\n1,,joy\n", None, "judgments.csv, line 2 has no worker."),
        ("item,worker,verdict\n1,a,joy\n", None, "cannot tell which column holds the label"),
        (DISAGREEING_JUDGMENTS, "item,label\n9,joy\n", "None of the items of gold.csv has a judgment."),
        (DISAGREEING_JUDGMENTS, "item,label\nx,calm\n", "No worker gave any label of gold.csv."),
        ("_unit_id,_worker_id,_trust,q\n1,2,high,a\n", None, "line 2: the trust is 'high'"),
        ("_unit_id,_worker_id,_tainted,q\n1,2,true,a\n", None, "has no untainted judgments."),
        ("item,worker,label\n" + "".join(f"1,{n},{n}\n" for n in range(501)), None, "more than 500 labels"),
    ],
    ids=range(8),
)
def test_aggregate_rejects_invalid_input_with_one_line_error(run, content, gold, message):
    result = run("aggregate", content, gold=gold)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert message in result.stderr


def test_aggregate_reproduces_crowdflower_labels_and_confidences(run):
    report = get_shared_path("data/exports/crowdflower/f505945_with_untrusted.csv")
    output_rows = parse_output_rows(run("aggregate", report, "--method", "trust"))
    with get_shared_path("data/exports/crowdflower/a505945.csv").open(newline="", encoding="utf-8") as file:
        expected_rows = {row["_unit_id"]: row for row in csv.DictReader(file)}
    assert len(output_rows) == len(expected_rows) == 1200
    for row in output_rows:
        assert float(row["confidence"]) == pytest.approx(
            float(expected_rows[row["item"]]["category:confidence"]), abs=2e-4
        )
        assert row["label"] == expected_rows[row["item"]]["category"]


def test_read_report_parses_crowdflower_row():
    first = next(iter(read_report(get_shared_path("data/exports/crowdflower/f505945_with_untrusted.csv"))))
    assert (first.golden, first.missed, first.tainted, first.trust) == (True, True, False, 0.6)
    assert (first.ticks, first.right) == (("talk_politics_mideast",), ("sci_med",))
    assert first.submitted_at.isoformat() == "2014-07-09T21:09:49+00:00"
    assert "hidden_label" in first.source


def test_commands_normalize_label_spellings(run):
    table = "item,worker,label\n1,a,JOY\n1,b,joy\n1,c, joy \n2,a,No emotion\n2,b,no-emotion\n2,c,no-emotion\n"
    table += "3,a,gêne\n3,b,ge\u0302ne\n3,c,gêne\n"
    output_rows = parse_output_rows(run("aggregate", table, "--method", "trust", gold="item,label\n1,Joy\n"))
    assert [(row["label"], row["confidence"]) for row in output_rows] == [
        (label, "1.0") for label in ("joy", "no-emotion", "gêne")
    ]
    assert json.loads(run("agreement", table, "--json").stdout)["fleiss_kappa"] == 1


def test_agreement_rejects_span_judgments(run):
    result = run("agreement", 'item,worker,label\n1,a,"[{""layer"":""target"",""ranges"":[[0,2]]}]"\n1,b,[]\n')
    assert (result.exit_code, "holds marks" in result.stderr) == (1, True)
