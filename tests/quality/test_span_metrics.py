from collections import Counter
from itertools import combinations
from xml.etree import ElementTree

import pytest
from django.urls import reverse

from crowdgold.apps.imports.services.projects import import_annotations
from crowdgold_core.formats.mae.writer import MaeWriter
from quality.metrics.cache import refresh_metrics
from quality.metrics.computation import compute_project_metrics
from quality.metrics.report import format_report_lines
from tests.factories.span_answers import SENTIML, TEXT, build_answer
from tests.helpers.environment import get_shared_path

pytestmark = pytest.mark.django_db(transaction=True)
OFFER, JOKES = ("offer", "generous"), "Cruel <b> jokes"


@pytest.fixture
def project(tmp_path, lead):
    winter, jokes = ("winter", "cruel", {"orientation": "negative"}), build_answer(("jokes", "Cruel"), text=JOKES)
    annotations = {
        "a_ana": (TEXT, build_answer(OFFER, winter, ("bridge", "old"))),
        "a_omar": (TEXT, build_answer(OFFER, winter)),
        "b_ana": (JOKES, jokes),
        "b_omar": (JOKES, jokes),
    }
    for name, (text, marks) in annotations.items():
        (tmp_path / f"{name}.xml").write_text(MaeWriter(SENTIML).format_annotation(text, marks))
    return import_annotations("speech", [tmp_path], "mae", scheme=SENTIML, actor=lead).project


def test_span_report_contains_agreement_and_corpus_statistics(project):
    metrics = compute_project_metrics(project)
    (pair,) = metrics["spans"]["agreement"]["pairs"]
    assert (pair["annotators"], pair["exact_f1"], pair["link_f1"]) == (["ana", "omar"], 2 * 6 / 14, 2 * 3 / 7)
    lines = [" ".join(line.split()) for line in format_report_lines(project, metrics)]
    assert "layer attribute matched marks kappa low high alpha unset %" in lines
    assert {"group 7 0.857 1.000", "positive appreciation normal 3", "cruel modifier negative 1, positive 1"} <= {
        *lines
    }


def test_spans_page_shows_stored_metrics_and_downloads_tables(client, lead, project):
    client.force_login(lead)
    url = reverse("project-spans", args=[project.pk])
    assert "Counting" in client.get(url).text
    refresh_metrics(project.pk)
    page = client.get(url).text
    assert "0.857" in page and reverse("project-adjudicate-item", args=[project.pk, project.items.last().pk]) in page
    table = client.get(reverse("project-table", args=[project.pk, "link-agreement"]))
    assert table.text == "layer,marks,F1,F1 given both ends\ngroup,7,0.857,1.0\n"


def test_span_f1_matches_direct_count_on_real_annotations():
    directory = get_shared_path("data/mae/socceval-3-annotators")
    spans_by_annotator = [
        [(tag.tag, tag.get("spans")) for tag in ElementTree.parse(path).find("TAGS") if tag.get("spans")]
        for path in sorted(directory.glob("*.xml"))
    ]
    pairs = [
        2 * (Counter(one) & Counter(other)).total() / (len(one) + len(other))
        for one, other in combinations(spans_by_annotator, 2)
    ]
    metrics = compute_project_metrics(import_annotations("match", [directory], "mae").project)
    assert metrics["spans"]["agreement"]["spans"]["exact_f1"] == pytest.approx(sum(pairs) / 3)
