import csv
import json

import pytest

from annotation.models import Queue
from annotation.selectors.project_status import get_project_status
from annotation.services import workers
from annotation.services.projects import update_project_settings
from crowdgold.apps.simulation.services.crowd import simulate_crowd
from crowdgold.apps.simulation.services.ground_truth import read_ground_truth
from crowdgold_core.exceptions import UserError
from tests.factories.projects import SCHEME, Annotator, assert_consistent, build_text, get_correct_label, make_project
from tests.helpers.environment import get_shared_path


def write_truth(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    return path


def write_item_truth(tmp_path, item_count):
    return write_truth(
        tmp_path / "truth.csv", [(text := build_text("item", n), get_correct_label(text)) for n in range(item_count)]
    )


def read_tsv_rows(path):
    return [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()]


@pytest.mark.sqlite
def test_cli_runs_sentence_and_clause_projects_on_real_sentences(cli, tmp_path):
    with get_shared_path("data/emotion-corpus/sentences.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    rows = rows[::35]
    with (source := tmp_path / "sentences.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    gold = write_truth(tmp_path / "gold.csv", [row[1:3] for row in rows[::8]])
    crowd_options = ("--truth", source, "--workers", "25", "--spammers", "5", "--accuracy", "0.85", "--seed", "4")

    cli("import", "bhm", source)
    cli("project", "create", "s", "--corpus", "bhm", "--scheme", "plutchik8", "--unit", "sentence")
    cli("gold", "add", "s", gold)
    assert "s is done (simulated)" in cli("simulate", "s", *crowd_options).stdout
    cli("project", "create", "c", "--corpus", "bhm", "--scheme", "plutchik8", "--unit", "clause")
    cli("gold", "add", "c", "--from-project", "s")
    assert "c is done (simulated)" in cli("simulate", "c", *crowd_options).stdout
    assert "No differences" in cli("check").stdout

    truth = {row[0]: row[2] for row in rows}
    cli("export", "s", "--format", "sbhm", "--out", tmp_path / "sbhm.txt")
    cli("export", "c", "--format", "cbhm", "--out", tmp_path / "cbhm.txt")
    sentences = [truth[external_id] == label for external_id, _, label, _ in read_tsv_rows(tmp_path / "sbhm.txt")]
    clauses = [
        truth[external_id.split("_")[0]] == label
        for _, external_id, _, label, _ in read_tsv_rows(tmp_path / "cbhm.txt")
    ]
    assert len(clauses) > len(sentences) > 0.9 * len(rows)
    assert min(sum(sentences) / len(sentences), sum(clauses) / len(clauses)) > 0.975

    cli("export", "s", "--format", "judgments", "--out", tmp_path / "judgments.csv")
    with (tmp_path / "judgments.csv").open(newline="") as file:
        judgments = list(csv.DictReader(file))
    assert {row["counted"] for row in judgments if row["tainted"] == "true"} == {"false"}
    assert {row["simulated"] for row in judgments} == {"true"}
    report = json.loads(cli("report", "s", "--json").stdout)
    assert (report["agreed"], report["judgments"]) == (len(sentences), len(judgments))


def test_simulate_rejects_real_judgments_and_incomplete_truth_file(cli, tmp_path):
    project = make_project(10, name="real")
    result = cli("simulate", "real", "--truth", write_item_truth(tmp_path, 8), check=False)
    assert (result.returncode, project.workers.count()) == (1, 0)
    assert "lacks 2 of the project's texts" in result.stderr
    Annotator(project).work(hits=1)
    assert (
        "has real judgments" in cli("simulate", "real", "--truth", write_item_truth(tmp_path, 10), check=False).stderr
    )


@pytest.mark.django_db
def test_simulate_is_deterministic_for_seed_and_reports_too_few_workers(tmp_path):
    runs = []
    for name in ("one", "two"):
        project = make_project(30, gold=20, name=name, seed=5)
        simulate_crowd(
            project,
            read_ground_truth(SCHEME, write_item_truth(tmp_path, 30)),
            workers=3,
            spammers=1,
            accuracy=0.9,
            seed=2,
        )
        runs.append(list(project.judgment_set.order_by("pk").values_list("item__text", "worker__name", "label")))
        assert get_project_status(project).name == "short of workers"
    assert runs[0] == runs[1]


@pytest.mark.django_db
@pytest.mark.parametrize("accuracy", [0.62, 0.705])
@pytest.mark.sqlite
def test_simulate_cost_is_bounded_for_crowd_near_threshold(tmp_path, accuracy):
    project = make_project(300, gold=80, crowd="public", overrun=2)
    truth = read_ground_truth(SCHEME, write_item_truth(tmp_path, 300))
    for seed in range(40):
        simulate_crowd(project, truth, workers=4, spammers=0, accuracy=accuracy, seed=seed)
        if get_project_status(project).name in ("done", "halted"):
            break
    assert get_project_status(project).name in ("done", "halted")
    assert Queue.objects.get().bought <= 2 * 900 + 4 * 4  # open HITs may still be submitted
    assert max(project.workers.values_list("checks_used", flat=True)) <= 4
    assert project.workers.filter(tainted=True).count() > project.workers.count() / 3
    assert_consistent(project)


@pytest.mark.django_db
def test_project_halts_and_reports_when_taint_exhausts_overrun():
    project = make_project(80, gold=60, crowd="public", overrun=2)
    for _ in range(7):
        worker = Annotator(project)
        outcome = worker.work()
        workers.reject_worker(worker.worker, None)
        assert_consistent(project)
    assert (outcome, Queue.objects.get().bought) == ("overrun", 480)
    assert "tainted so often" in get_project_status(project).why
    update_project_settings(project, None, overrun=3)
    assert Annotator(project).next().kind == "quiz"


@pytest.mark.django_db
def test_simulate_rejects_unknown_label_only_in_required_row(tmp_path):
    truth = read_ground_truth(SCHEME, write_truth(tmp_path / "truth.csv", [("Hooray.", "joy"), ("Hm.", "awe")]))
    crowd_options = {"workers": 3, "spammers": 0, "accuracy": 1, "seed": 1}
    simulate_crowd(project := make_project(texts=["Hooray."]), truth, **crowd_options)
    assert project.results.get().label == "joy"
    with pytest.raises(UserError, match=r"truth\.csv, line 3: 'awe' is not one of the labels"):
        simulate_crowd(other := make_project(texts=["Hooray.", "Hm."]), truth, **crowd_options)
    assert not other.workers.exists()
