import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from annotation.models import Feedback
from annotation.services import feedback
from crowdgold_core.jobs.services.queue import run_pending_tasks
from quality.metrics.cache import refresh_metrics
from tests.factories.projects import Annotator, assert_consistent, make_project
from tests.factories.wrong_gold import WRONG_GOLD_TEXT, create_project_with_wrong_gold
from tests.helpers.environment import make_user

pytestmark = pytest.mark.django_db


@pytest.fixture
def lead(client):
    client.force_login(user := make_user("lead"))
    return user


def build_upload(content):
    return SimpleUploadedFile("my gold.csv", content.encode())


def test_gold_upload_reports_invalid_line_and_adds_nothing(client, lead):
    project = make_project(5, lead=lead)
    url = f"/projects/{project.pk}/gold/"
    response = client.post(url, {"way": "file", "file": build_upload("text,label\nWe won.,joy\nUgh.,yuck\n")})
    assert (response.status_code, project.gold.count()) == (400, 0)
    assert "my gold.csv, line 3: &#x27;yuck&#x27; is not one of the labels" in response.text
    response = client.post(
        url, {"way": "file", "file": build_upload("text,label\n<b>We won.</b>,joy|trust\n")}, follow=True
    )
    assert "Added 1 gold item" in response.text
    assert "&lt;b&gt;We won." in response.text


@pytest.mark.parametrize(
    "answers", ["", "{", "[]", "7", "[[7]]", '[[{"layer": "emotion", "attributes": {"label": "x"}}]]']
)
def test_gold_form_rejects_invalid_answers_and_keeps_text(client, lead, answers):
    project = make_project(5, lead=lead)
    response = client.post(f"/projects/{project.pk}/gold/new/", {"text": "My own words", "answers": answers})
    assert (response.status_code, project.gold.count()) == (400, 0)
    assert answers == "{" or "My own words" in response.text


def test_gold_page_and_overview_report_suspect_gold(client, lead):
    project, gold = create_project_with_wrong_gold(lead=lead)
    for _ in range(4):
        Annotator(project).work(hits=1)
    refresh_metrics(project.pk)
    assert 'data-need="suspect_gold"' in client.get(f"/projects/{project.pk}/").text
    assert "1 gold item looks wrong" in client.get(f"/projects/{project.pk}/gold/").text
    [entry] = client.get(f"/projects/{project.pk}/gold/?show=suspect").context["entries"]
    assert (entry.gold, entry.record) == (gold, (4, 4, 4, 4, True))
    client.post(f"/projects/{project.pk}/gold/{gold.pk}/vouch/")
    assert "looks wrong" not in client.get(f"/projects/{project.pk}/gold/").text


def test_gold_change_with_outdated_preview_returns_conflict(client, lead):
    project, gold = create_project_with_wrong_gold(lead=lead)
    url = f"/projects/{project.pk}/gold/{gold.pk}/change/"
    assert client.get(url + "?retired=yes&stamp=x").status_code == 200
    assert client.post(url, {"retired": "yes", "stamp": "old"}).status_code == 409
    assert not project.gold_changes.exists()


def test_gold_api_finds_disputes_corrects_and_restores_wrong_gold(client, lead):
    project, gold = create_project_with_wrong_gold(lead=lead)

    def send_request(method, path, body=None):
        return client.generic(method, f"/api/projects/{project.pk}/{path}", json.dumps(body or {}), "application/json")

    annotators = [Annotator(project) for _ in range(4)]
    for entry in annotators:
        entry.work()
    first_worker = annotators[0].worker
    feedback.create_dispute(first_worker, first_worker.judgments.get(item=gold.pk).pk, "Joy, surely.")
    feedback.store_feedback(first_worker, project.items.first().pk, Feedback.Kind.NOTE, "A typo.")
    [suspect] = send_request("GET", "gold/?show=suspect").json()["results"]
    assert [suspect[name] for name in ("text", "seen", "missed", "contests")] == [WRONG_GOLD_TEXT, 3, 3, 1]

    dispute, note = sorted(send_request("GET", "feedback/").json()["results"], key=lambda entry: entry["id"])
    assert dispute["given"] == [{"layer": "emotion", "attributes": {"label": "joy"}}]
    assert send_request("POST", f"feedback/{note['id']}/uphold/").status_code == 400
    assert send_request("POST", f"feedback/{note['id']}/close/", {"reply": "Thanks."}).status_code == 204
    preview = send_request("POST", f"feedback/{dispute['id']}/uphold/", {"instead": True, "preview": True}).json()
    assert (preview["change"], [entry["after"]["trust"] for entry in preview["regraded"]]) == (None, [1, 1, 1])
    applied = send_request(
        "POST", f"feedback/{dispute['id']}/uphold/", {"instead": True, "stamp": preview["stamp"]}
    ).json()
    assert applied == preview | {"change": send_request("GET", "gold/changes/").json()["results"][0]["id"]}
    assert send_request("GET", f"gold/{gold.pk}/").json()["missed"] == 0
    assert send_request("POST", f"gold/changes/{applied['change']}/undo/").status_code == 200
    assert send_request("PATCH", f"gold/{gold.pk}/", {"retired": True}).status_code == 200
    assert [entry["text"] for entry in send_request("GET", "gold/?show=retired").json()["results"]] == [WRONG_GOLD_TEXT]
    assert_consistent(project)

    error_response = send_request(
        "POST", "gold/", {"gold": [{"text": "Fine.", "label": "joy"}, {"text": "Bad.", "label": "glee"}]}
    )
    assert error_response.json()["detail"].startswith("Gold 2: 'glee' is not")
    new_gold = [{"text": "Fine.", "label": "joy|trust"}, {"item": project.items.first().pk, "label": "anger"}]
    expected = {"added": 2, "in_corpus": 1, "already_gold": 0, "notes": [], "conflicts": []}
    assert send_request("POST", "gold/", {"gold": new_gold}).json() == expected
    upload_response = client.post(
        f"/api/projects/{project.pk}/gold/files/", {"file": build_upload("text,label\nFine.,joy\nOh!,fear\n")}
    )
    assert (upload_response.json()["added"], upload_response.json()["already_gold"]) == (1, 1)
    assert send_request("GET", "gold/audit/").json()["size"] == 7


def test_gold_promotion_runs_as_job(client, lead):
    project = make_project(12, gold=5, lead=lead)
    for _ in range(3):
        Annotator(project).work()
    assert (
        client.post(f"/projects/{project.pk}/gold/", {"way": "grow", "count": 4, "previewed_size": 5}).status_code
        == 302
    )
    run_pending_tasks()
    assert project.gold.count() == 9
    assert_consistent(project)


@pytest.mark.parametrize("added", ["9" * 30, "9" * 5_000, "²", "x"], ids=["large", "long", "superscript", "word"])
def test_gold_page_ignores_invalid_added_parameter(client, lead, added):
    project = make_project(1, lead=lead)
    item = project.items.get()
    assert client.get(f"/projects/{project.pk}/gold/{item.pk}/", {"added": added}).status_code == 200
