"""A lead's gold input is applied or reported, and a large change is previewed first."""

import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from annotation.services.workers import reject_worker
from crowdgold_core.schemes.answers import format_label
from quality.services.gold.changes import change_gold
from quality.services.gold.versions import build_revised_version
from tests.factories.clause_study import create_clause_study
from tests.factories.projects import SCHEME, Annotator, make_project
from tests.factories.wrong_gold import WRONG_GOLD_TEXT, create_project_with_wrong_gold

pytestmark = pytest.mark.django_db

CORRECTED_FILE = f"text,label\n{WRONG_GOLD_TEXT},joy\ngold 0 is joy,joy\n"
JOY = [{"layer": "emotion", "attributes": {"label": "joy"}}]


@pytest.fixture
def client(client, lead):
    client.force_login(lead)
    return client


def get_expected_note(gold):
    return f"(item {gold.pk}): it is fear, not joy."


def test_gold_upload_reports_conflicting_label_in_page_and_api(client, lead):
    project, gold = create_project_with_wrong_gold(lead=lead)
    upload = SimpleUploadedFile("gold.csv", CORRECTED_FILE.encode())
    page = client.post(f"/projects/{project.pk}/gold/", {"way": "file", "file": upload}, follow=True).text
    assert "1 text is gold already with a different answer" in page
    assert get_expected_note(gold) in page

    request_body = {"gold": [{"text": WRONG_GOLD_TEXT, "label": "joy"}, {"text": "gold 0 is joy", "label": "joy"}]}
    report = client.post(f"/api/projects/{project.pk}/gold/", request_body, "application/json").json()
    assert report["already_gold"] == 2
    assert report["conflicts"] == [{"item": gold.pk, "stored": gold.answers, "sent": [JOY]}]


def test_gold_add_reports_a_corrected_label(cli, transactional_db, tmp_path):
    project, gold = create_project_with_wrong_gold()
    (tmp_path / "gold.csv").write_text(CORRECTED_FILE)
    assert get_expected_note(gold) in cli("gold", "add", project.name, tmp_path / "gold.csv").stderr


def test_stale_gold_form_keeps_concurrently_saved_reason(client, lead):
    project, gold = create_project_with_wrong_gold(lead=lead)
    base = client.get(f"/projects/{project.pk}/gold/{gold.pk}/").context["base"]
    change_gold(project, gold, build_revised_version(gold, reason="From the other tab."), lead)
    form = {"base": base, "answers": json.dumps([JOY]), "reason": "It is frightening."}
    after = client.post(f"/projects/{project.pk}/gold/{gold.pk}/change/", form).context["preview"].after
    assert (format_label(SCHEME, after.right[0]), after.reason) == ("joy", "From the other tab.")


def test_gold_promotion_defaults_to_tenth_of_items_and_is_previewed(client, lead):
    project = make_project(30, lead=lead, judgments=2)
    Annotator(project).work(), Annotator(project).work()
    url = f"/projects/{project.pk}/gold/"
    [default_count] = re.findall(r'name="count" value="(\d+)"', client.get(url).text)
    assert "Make 3 of 30 items gold?" in client.post(url, {"way": "grow", "count": default_count}).text
    assert "Every item would become gold" in client.post(url, {"way": "grow", "count": 50}).text

    growth = client.post(f"/api{url}growth/", {"preview": True}, "application/json").json()
    assert (len(growth["items"]), growth["remaining_count"], growth["pool_size"]) == (3, 27, 0)
    assert not project.gold.exists()


def test_worker_rejection_requires_confirmation_only_if_gold_changes(client, lead):
    study = create_clause_study(lead=lead)
    first, second, _ = study.voters
    url = f"/projects/{study.sentences.pk}/workers/{{}}/"
    assert client.post(f"{url.format(first.worker_id)}review/", {"action": "reject"}).status_code == 302
    assert first.worker.tainted

    second_url = url.format(second.worker_id)
    assert "6 gold items retired." in client.post(f"{second_url}review/", {"action": "reject"}).text
    [effect] = client.post(f"/api{second_url}preview/", {"action": "reject"}, "application/json").json()["effects"]
    assert (effect["project"], [row["after"] for row in effect["gold"]]) == (study.clauses.pk, [[]] * 6)
    assert not second.worker.tainted

    client.post(f"{second_url}review/", {"action": "reject", "confirmed": "yes"})
    assert study.get_gold_labels() == []


def test_worker_preview_hides_details_of_unmanaged_clause_project(client, lead):
    study = create_clause_study(lead=lead)
    Annotator(study.clauses).work(lambda text: "joy")
    study.clauses.leads.clear()
    reject_worker(study.voters[0].worker, lead)
    url = f"/api/projects/{study.sentences.pk}/workers/{study.voters[1].worker_id}/preview/"
    [effect] = client.post(url, {"action": "reject"}, "application/json").json()["effects"]
    assert effect["summary"].startswith("6 gold items retired. Workers: 1 regraded")
    assert effect["gold"] == effect["regraded"] == []
