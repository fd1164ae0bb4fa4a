import csv
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from annotation.services.projects import create_items, create_project, find_project
from corpus.services.corpora import create_corpus
from corpus.services.imports import add_texts
from crowdgold.apps.imports.services.projects import import_annotations
from quality.dashboards.downloads import DOWNLOADABLE_TABLES
from quality.metrics.cache import get_cached_metrics, refresh_metrics
from quality.services.gold.clause_gold import derive_clause_gold
from tests.factories.dashboards import build_project_url, create_finished_project, list_api_items
from tests.factories.projects import SCHEME, Annotator, get_correct_label, get_wrong_label, make_project
from tests.helpers.environment import get_shared_path

PAGES = ("project", "project-labels", "project-agreement", "project-earlier", "project-throughput", "project-items")


@pytest.fixture(autouse=True)
def _signed_in(client, admin):
    client.force_login(admin)


def fetch_dashboard_pages(client, project):
    pages = {
        name: client.get(build_project_url(name, project), follow=True) for name in (*PAGES, "api-figures", "api-needs")
    }
    assert {name: page.status_code for name, page in pages.items()} == dict.fromkeys(pages, 200)
    return {name: page.text for name, page in pages.items()}


def download_table(client, project, name):
    return list(
        csv.reader(client.get(build_project_url("project-table", project, name)).text.lstrip("\ufeff").splitlines())
    )


def test_dashboards_render_without_metrics_without_work_and_with_one_label(client):
    project = make_project(texts=["one is joy"], judgments=2)
    assert "Counting" in fetch_dashboard_pages(client, project)["project-labels"]
    assert client.get(build_project_url("project-table", project, "acc2-by-label")).status_code == 400
    refresh_metrics(project.pk)
    pages = fetch_dashboard_pages(client, project)
    assert "No judgments yet" in pages["project-agreement"]
    assert "Get started" in pages["project"]
    Annotator(project).work()
    Annotator(project).work()
    refresh_metrics(project.pk)
    pages = fetch_dashboard_pages(client, project)
    assert "Every judgment gives the same answer" in pages["project"]
    assert "unit=clause" in pages["project"]
    for name in DOWNLOADABLE_TABLES:
        assert client.get(build_project_url("api-table", project, name)).status_code == 200


def test_dashboards_read_no_judgments_and_have_constant_query_count(client):
    counts = []
    for size in (4, 60):
        project = make_project(size, judgments=2)
        for _ in range(2):
            Annotator(project).work()
        refresh_metrics(project.pk)
        with CaptureQueriesContext(connection) as queries:
            fetch_dashboard_pages(client, project)
        assert not [query for query in queries if "annotation_judgment" in query["sql"]]
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_reference_annotation_is_detected_and_can_be_changed(client, lead):
    project = create_finished_project(lead, items=12)
    assert client.get(build_project_url("api-earlier", project)).json() == {"column": "old", "scores": {}}
    assert "love" in [row[1] for row in download_table(client, project, "confusion-with-earlier")]
    client.post(build_project_url("project-earlier", project), {"source": ""})
    assert not get_cached_metrics(project).current
    refresh_metrics(project.pk)
    assert "No earlier annotation is chosen" in fetch_dashboard_pages(client, project)["project-earlier"]
    for invalid_body in ({"column": "nope"}, {"scores": {"love": "old"}}, {"column": "old", "scores": {"joy": "old"}}):
        assert (
            client.put(build_project_url("api-earlier", project), invalid_body, "application/json").status_code == 400
        )
    assert (
        client.put(build_project_url("api-earlier", project), {"column": "old"}, "application/json").status_code == 200
    )
    refresh_metrics(project.pk)
    assert "Table 4" in fetch_dashboard_pages(client, project)["project-earlier"]


def test_dashboards_escape_user_text(client, lead):
    markup, corpus = "=1+1<script>", create_corpus("evil")
    add_texts(
        corpus,
        [(f"{markup}{n}", f"{markup} is joy", [markup, "items"][n], {markup: "joy", "items": markup}) for n in (0, 1)],
    )
    corpus.refresh_from_db()
    project = create_project("evil", corpus, SCHEME, "sentence", judgments=2, simulated=True)
    create_items(project)
    workers = [Annotator(project, markup), Annotator(project)]
    for worker in workers:
        worker.work()
    refresh_metrics(project.pk)
    pages = [text for name, text in fetch_dashboard_pages(client, project).items() if name in PAGES]
    pages += [client.get(build_project_url("project-item", project, project.items.first().pk)).text]
    pages += [client.get(build_project_url("project-worker", project, workers[0].worker_id)).text]
    assert not [page for page in pages if "1<script>" in page]
    header, first, *_ = download_table(client, project, "labels-by-genre")
    assert not first[0].startswith("=")
    assert (header[-1], first[-1]) == ("simulated", "true")


def test_clause_table_compares_clause_and_sentence_labels(client):
    sentences = make_project(texts=["We won the cup, but I fear that it is joy", "I am joy"], judgments=2)
    for _ in range(2):
        Annotator(sentences).work()
    clauses = create_project("clauses", sentences.corpus, SCHEME, "clause", judgments=2)
    create_items(clauses)
    derive_clause_gold(clauses, sentences, None)
    clauses.refresh_from_db()
    for _ in range(2):
        Annotator(clauses).work(lambda text: "joy" if "I am" in text else "fear")
    refresh_metrics(clauses.pk)
    judged_count = len(list_api_items(client, clauses, sentence="joy", label="fear"))
    header, row = download_table(client, clauses, "sentences-against-clauses")
    assert judged_count >= 2
    assert (row[0], row[header.index("fear")], row[-1]) == ("joy", "100.0", str(judged_count))


def test_worker_record_reports_trust_misses_timing_and_bias(client):
    project = make_project(8, gold=7, judgments=2)
    Annotator(project).work()
    worker = Annotator(project)
    worker.work(hits=1)
    worker.work(lambda text: get_wrong_label(text) if text.startswith("gold") else "joy", hits=1)
    worker.work(lambda text: get_correct_label(text) if text.startswith("gold") else "joy")
    worker.worker.judgments.update(started_at=F("submitted_at") - timedelta(seconds=40))
    record = client.get(build_project_url("api-worker-record", project, worker.worker_id)).json()
    assert [step["trust"] for step in record["trust"]] == pytest.approx([1, 1, 1, 1, 1, 5 / 6, 6 / 7])
    assert [(miss["said"], miss["right"]) for miss in record["misses"]] == [
        (get_wrong_label(record["misses"][0]["text"]), [get_correct_label(record["misses"][0]["text"])])
    ]
    assert (record["median_seconds"], record["shared_items"], record["agreement"]) == (8, 8, 1 / 8)
    assert record["bias"][0] == {"label": "joy", "own": 1, "others": 1 / 8}
    assert "+87.5 points" in client.get(build_project_url("project-worker", project, worker.worker_id)).text
    for name, rows in (("trust", 7), ("seconds", 3), ("bias", 8)):
        assert (
            len(
                client.get(build_project_url("project-worker-table", project, worker.worker_id, name)).text.splitlines()
            )
            == rows + 1
        )


@pytest.mark.parametrize(
    ("path", "kind"),
    [("data/exports/crowdflower/f505945_with_untrusted.csv", "crowdflower"), ("data/mae/socceval-3-annotators", "mae")],
)
def test_dashboards_render_for_imported_annotations(client, path, kind):
    import_annotations("imported", [get_shared_path(path)], kind)
    project = find_project("imported")
    refresh_metrics(project.pk)
    fetch_dashboard_pages(client, project)
    judgment = project.judgment_set.first()
    assert judgment.worker.name in client.get(build_project_url("project-item", project, judgment.item_id)).text
    assert client.get(build_project_url("project-worker", project, judgment.worker_id)).status_code == 200
    for label, count in list(get_cached_metrics(project).figures["labels"].items())[:8]:
        assert len(list_api_items(client, project, label=label)) == count
