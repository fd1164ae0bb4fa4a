"""No API operation ignores a field or a query parameter."""

import json
import re
from decimal import Decimal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from drf_spectacular.generators import SchemaGenerator

from annotation.models import Project
from crowdgold_core.jobs.models import Job
from tests.factories.lead_resources import LeadResources, iterate_routes
from tests.factories.projects import Annotator, make_project

pytestmark = pytest.mark.django_db


def send_json(client, method, path, body):
    return client.generic(method, path, json.dumps(body), "application/json")


def get_error(response):
    assert response.status_code == 400, response.content
    return response.json()["detail"]


@pytest.fixture
def project(client, lead):
    client.force_login(lead)
    return make_project(12, lead=lead)


@pytest.mark.sqlite
def test_every_operation_rejects_unknown_field_and_parameter_and_writes_nothing(client, admin):
    resources = LeadResources("owner", admin)
    urls = {re.sub(r"<[^>]+>", "{}", f"/{url.route}"): url for url in iterate_routes()}
    paths = SchemaGenerator().get_schema(public=True)["paths"]
    assert len(paths) > 70
    statements = []

    def record_statement(execute, sql, *arguments):
        statements.append(sql)
        return execute(sql, *arguments)

    for template, operations in paths.items():
        path = resources.path(urls[re.sub(r"{\w+}", "{}", template)])
        client.force_login(resources.annotator if path.startswith("/api/work/") else admin)
        for method, operation in operations.items():
            media_types = operation.get("requestBody", {}).get("content", ["application/json"])
            with connection.execute_wrapper(record_statement):
                assert "`mistyped`" in get_error(client.generic(method, f"{path}?mistyped=1")), (method, path)
                if "application/json" in media_types:
                    assert "`mistyped`" in get_error(send_json(client, method, path, {"mistyped": 1})), (method, path)
                if "multipart/form-data" in media_types and method == "post":
                    assert "`mistyped`" in get_error(client.post(path, {"mistyped": 1})), path
    assert [sql for sql in statements if not sql.startswith("SELECT")] == []


def test_mistyped_budget_creates_no_project_and_gets_suggestion(client, project):
    body = {"name": "new", "corpus": project.corpus_id, "scheme": "ekman6", "budjet": "5"}
    assert get_error(send_json(client, "POST", "/api/projects/", body)) == (
        "Unknown field `budjet`. Did you mean `budget`?"
    )
    assert Project.objects.count() == 1


def test_nested_unknown_field_is_reported_with_its_location(client, project):
    path = f"/api/projects/{project.pk}/gold/"
    gold = [{"text": "One.", "label": "joy"}, {"text": "Two.", "label": "joy", "reasn": "Clear."}]
    assert get_error(send_json(client, "POST", path, {"gold": gold})) == (
        "Unknown field `gold[1].reasn`. Did you mean `reason`?"
    )
    form = {"gold[0]text": "One.", "gold[0]label": "joy"}
    assert "`gold[0]reasn`. Did you mean `reason`?" in get_error(client.post(path, form | {"gold[0]reasn": "Clear."}))
    assert not project.gold.exists()
    assert client.post(path, form).status_code == 201


def test_submit_with_unknown_field_stores_nothing(client, project):
    client.force_login(Annotator(project).user)
    hit = client.post(f"/api/work/{project.pk}/next/").json()["hit"]
    mark = {"layer": "emotion", "attributes": {"label": "joy"}}
    path, body = f"/api/work/{project.pk}/submit/", {"hit": hit["token"], "answers": [[mark]] * 5}
    assert "`note`. Did you mean `notes`?" in get_error(send_json(client, "POST", path, body | {"note": {"0": "Odd."}}))
    answers = [[mark]] * 4 + [[mark | {"writein": "glee"}]]
    assert "`answers[4][0].writein`" in get_error(send_json(client, "POST", path, body | {"answers": answers}))
    assert not project.judgment_set.exists()


def test_mistyped_or_repeated_multipart_field_starts_no_import(client, project):
    path = f"/api/corpora/{project.corpus_id}/imports/"
    upload = SimpleUploadedFile("more.csv", b"text\nMore.\n")
    assert "`file`. Did you mean `files`?" in get_error(client.post(path, {"file": upload}))
    assert "`text_column` takes one value, got 2" in get_error(client.post(path, {"text_column": ["a", "b"]}))
    assert not Job.objects.exists()


@pytest.mark.parametrize(
    ("query", "expected_error"),
    [
        ("workers/?shwo=tainted", "Unknown query parameter `shwo`. Did you mean `show`?"),
        ("workers/?show=tanited", "`show` must be one of"),
        ("gold/?show=suspcet", "`show` must be one of"),
        ("items/?label=joy&label=fear", "`label` takes one value, got 2."),
        ("history/?size=ten", "`size` must be a whole number"),
    ],
)
def test_bad_query_parameter_is_rejected(client, project, query, expected_error):
    assert expected_error in get_error(client.get(f"/api/projects/{project.pk}/{query}"))


def test_body_field_in_query_is_rejected(client, project):
    response = send_json(client, "PATCH", f"/api/projects/{project.pk}/?budget=5", {})
    assert get_error(response) == "`budget` is a field of the body, not a query parameter."


def test_item_list_applies_its_page_size(client, project):
    page = client.get(f"/api/projects/{project.pk}/items/?size=7").json()
    assert len(page["results"]) == 7
    assert len(client.get(page["next"]).json()["results"]) == 5


def test_project_patch_accepts_full_representation_during_annotation(client, project):
    path = f"/api/projects/{project.pk}/"
    representation = client.get(path).json()
    Annotator(project).work(hits=1)
    assert send_json(client, "PATCH", path, representation | {"budget": "5"}).status_code == 200
    project.refresh_from_db()
    assert project.budget == Decimal(5)
    for change in ({"unit": "clause"}, {"status": "paused"}):
        assert "is read-only" in get_error(send_json(client, "PATCH", path, representation | change))


@pytest.mark.parametrize("change", [{"unit": "clause"}, {"corpus": 0}, {"finished": 12}])
def test_changed_read_only_field_is_rejected(client, project, change):
    response = send_json(client, "PATCH", f"/api/projects/{project.pk}/", {"name": "renamed", **change})
    assert f"`{next(iter(change))}` is read-only" in get_error(response)
    assert not Project.objects.filter(name="renamed").exists()


def test_account_and_scheme_updates_accept_their_representations(client, admin, project):
    client.force_login(admin)
    path = f"/api/users/{project.leads.get().pk}/"
    account = client.get(path).json()
    assert send_json(client, "PATCH", path, account).json() == account
    assert "`email` is read-only" in get_error(send_json(client, "PATCH", path, account | {"email": "a@example.org"}))

    path = f"/api/projects/{project.pk}/scheme/"
    scheme = client.get(path).json()
    scheme["scheme"]["guidelines"] = "Mind the irony."
    assert send_json(client, "PUT", path, scheme).json()["version"] == 2
    assert "`version` is read-only" in get_error(send_json(client, "PUT", path, scheme))
