import re
from datetime import timedelta
from urllib.parse import parse_qsl

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from crowdgold_core.scoring.metrics.tables import build_metrics_tables
from quality.dashboards import item_list
from quality.dashboards.item_list import search_items
from quality.metrics.computation import compute_project_metrics
from tests.factories.dashboards import build_project_url, create_finished_project, list_api_items
from tests.factories.projects import Annotator, make_project


@pytest.fixture(autouse=True)
def _signed_in(client, lead):
    client.force_login(lead)


def find_external_ids(project, size=1_000, **filters):
    return [row.own_id for row in search_items(project, filters, size).page]


def test_table_counts_match_their_item_filters(lead):
    project = create_finished_project(lead, items=66)
    for item in project.items.order_by("pk")[:40]:
        item.judgments.update(submitted_at=F("submitted_at") - timedelta(hours=1))
    tables = build_metrics_tables(compute_project_metrics(project))
    pairs = tables.pop("confused-labels")
    assert len(tables["agreement-over-time"].cells) > 1
    counts = [
        cell
        for table in tables.values()
        for row in table.cells
        for cell in row
        if isinstance(cell.value, int) and cell.where is not None
    ]
    assert len(counts) > 80
    for cell in counts:
        assert len(find_external_ids(project, **cell.where)) == cell.value, cell.where
    for row in tables["confusion-with-earlier"].cells[-3:]:
        for cell in row[2:-1]:
            assert round(100 * len(find_external_ids(project, **cell.where)) / row[-1].value, 1) == cell.value
    for cell in (cell for row in pairs.cells[:2] for cell in row[1:]):
        # Three votes make up to three pairs.
        assert cell.value / 3 <= len(find_external_ids(project, **cell.where)) <= cell.value


def test_item_search_treats_wildcards_literally(lead):
    project = make_project(texts=["Ein CAFÉ", "100% sure", "a_b", "aXb"], lead=lead)
    assert [find_external_ids(project, q=text) for text in ("café", "%", "a_b", "s3", "nothing")] == [
        ["s0"],
        ["s1"],
        ["s2"],
        ["s3"],
        [],
    ]


@pytest.mark.parametrize("where", [{}, {"q": "joy"}, {"earlier": "love"}, {"state": "decided", "genre": "blog"}])
def test_item_pagination_is_complete_in_both_directions_with_small_scan_steps(lead, monkeypatch, where):
    project = create_finished_project(lead, items=30)
    expected_ids = find_external_ids(project, **where)
    assert expected_ids
    monkeypatch.setattr(item_list, "MAX_SCANNED_ROWS", 7)
    monkeypatch.setattr(item_list, "MAX_COMPUTED_OUTCOMES", 5)
    for filters, link in ((where, "next_url"), (where | {"before": "end"}, "previous_url")):
        pages = [search_items(project, filters, 3).page]
        while page_url := getattr(pages[-1], link):
            pages.append(search_items(project, dict(parse_qsl(page_url[1:])), 3).page)
        ordered_pages = pages if link == "next_url" else pages[::-1]
        assert [row.own_id for page in ordered_pages for row in page] == expected_ids


def test_item_list_has_constant_query_count(client, lead):
    counts = set()
    for size in (3, 130):
        project = make_project(size, lead=lead, judgments=1)
        Annotator(project).work(hits=5)
        for where in ({}, {"before": "end"}):
            with CaptureQueriesContext(connection) as queries:
                assert client.get(build_project_url("project-items", project), where).status_code == 200
            counts.add(len(queries))
    assert len(counts) == 1
    assert len(list_api_items(client, project)) == 130


@pytest.mark.parametrize(
    "where",
    [
        {"q": "a" * 501},
        {"after": "x"},
        {"before": "9" * 30},
        {"worker": "1e99"},
        {"since": "May"},
        {"state": "x"},
    ],
)
def test_item_list_rejects_invalid_filter_by_name(client, lead, where):
    project = make_project(1, lead=lead)
    for name in ("project-items", "api-items"):
        response = client.get(build_project_url(name, project), where)
        assert response.status_code == 400
        assert re.search(f"The (filter |query parameter `){next(iter(where))}", response.text)


def test_item_detail_lists_judgments_with_counted_status(client, lead):
    project = create_finished_project(lead, items=24)
    spammer = project.workers.get(name="spammer")
    item = spammer.judgments.filter(credit=None).first().item
    judgments = client.get(build_project_url("api-item-judgments", project, item.pk)).json()["results"]
    assert [(judgment["tainted"], judgment["counted"]) for judgment in judgments] == [
        (True, False),
        *[(False, True)] * 3,
    ]
    item_detail = client.get(build_project_url("api-item", project, item.pk)).json()
    assert sum(item_detail["votes"].values()) == 3
    page = client.get(build_project_url("project-item", project, item.pk)).text
    assert (page.count(">counted<"), page.count(">tainted<")) == (3, 1)
    assert item_detail["why"] in page
    missed = list_api_items(client, project, worker=spammer.pk, missed="yes")
    assert len(missed) == spammer.gold_seen - spammer.gold_credit // 1000 > 0


def test_item_and_worker_of_another_project_return_404(client, lead):
    own_project, other = make_project(1, lead=lead), make_project(1, lead=lead)
    worker = Annotator(other)
    worker.work()
    for name in ("project-item", "api-item", "api-item-judgments"):
        assert client.get(build_project_url(name, own_project, other.items.get().pk)).status_code == 404
    for name in ("project-worker", "api-worker-record"):
        assert client.get(build_project_url(name, own_project, worker.worker_id)).status_code == 404
    assert list_api_items(client, own_project, worker=worker.worker_id) == []
