import csv
import json
from collections import Counter, defaultdict
from decimal import Decimal

import pytest

from annotation.models import Hit
from quality.metrics.computation import compute_project_metrics
from tests.factories.dashboards import create_finished_project
from tests.factories.projects import SCHEME, Annotator, make_project
from tests.helpers.agreement import compute_reference_alpha


def test_report_matches_exports(cli, lead, tmp_path):
    project = create_finished_project(lead)
    report = json.loads(cli("report", "crowded", "--json").stdout)
    for name in ("judgments", "csv"):
        cli("export", "crowded", "--format", name, "--out", tmp_path / f"{name}.csv")
    judgments, corpus = (
        list(csv.DictReader((tmp_path / f"{name}.csv").read_text("utf-8-sig").splitlines()))
        for name in ("judgments", "csv")
    )
    votes = defaultdict(Counter)
    for row in judgments:
        if row["counted"] == "true":
            votes[row["item"]][row["label"]] += 1
    counts = [[label_counts[label] for label in SCHEME.labels] for label_counts in votes.values()]
    observed_agreement = sum(n * (n - 1) for row in counts for n in row) / (6 * len(counts))
    expected_agreement = sum((sum(column) / (3 * len(counts))) ** 2 for column in zip(*counts, strict=True))

    assert (report["items"], report["agreed"], report["judgments"]) == (48, len(corpus), len(judgments))
    assert +Counter(report["labels"]) == Counter(row["label"] for row in corpus)
    assert report["work"]["tainted"] == sum(row["tainted"] == "true" for row in judgments) > 0
    assert Decimal(report["work"]["cost"]) == Decimal("0.07") * project.hits.filter(state=Hit.State.SUBMITTED).count()
    assert report["fleiss_kappa"] == pytest.approx(
        (observed_agreement - expected_agreement) / (1 - expected_agreement), abs=1e-6
    )
    assert report["krippendorff_alpha"] == pytest.approx(compute_reference_alpha(counts), abs=1e-6)
    assert report["simulated"] is False


@pytest.mark.sqlite
def test_report_explains_undefined_metric_and_marks_simulated_work(cli):
    project = make_project(texts=["one is joy", "two is joy"], name="same", judgments=2, simulated=True)
    Annotator(project).work()
    Annotator(project).work()
    report = json.loads(cli("report", "same", "--json").stdout)
    assert (report["fleiss_kappa"], report["krippendorff_alpha"], report["simulated"]) == (None, None, True)
    text = cli("report", "same").stdout
    assert f"undefined. {report['undefined']['fleiss_kappa']}" in text
    assert "simulated work" in text


def test_timeline_sums_to_all_judgments_and_pay(lead):
    project = create_finished_project(lead, items=12)
    for days, judgment in enumerate(project.judgment_set.all()[:9]):
        judgment.submitted_at = judgment.submitted_at.replace(year=2020 + days // 3, day=1 + days)
        judgment.save()
    work = compute_project_metrics(project)["work"]
    assert len(work["timeline"]) <= 61
    for kind in ("votes", "gold", "tainted"):
        assert sum(step[kind] for step in work["timeline"]) == work[kind]
    assert sum(Decimal(step["cost"]) for step in work["timeline"]) == Decimal(work["cost"])
