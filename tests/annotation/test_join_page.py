"""The join page: names, returning workers and resubmitted forms."""

import pytest
from django.test import Client

from annotation.services import workers
from annotation.services.enrollment import personal_links
from annotation.services.enrollment.join_links import create_join_link
from tests.factories.projects import Annotator, make_project
from tests.helpers.environment import make_user
from tests.helpers.participants import ProlificParticipant, create_prolific_link

pytestmark = pytest.mark.django_db


@pytest.fixture
def project():
    return make_project(20, gold=16)


@pytest.fixture
def link(project):
    return create_join_link(project, None)[1]


def join_and_work(project, link, name="", client=None):
    assert (client or Client()).post(link, {"name": name}).status_code == 302
    worker = project.workers.latest("pk")
    Annotator(project, user=worker.user).work(hits=2)
    return worker


@pytest.mark.parametrize("kind", ["invitation", "public"])
def test_join_directs_returning_worker_to_personal_link_and_accepts_distinct_name(project, kind):
    link = create_join_link(project, None, kind=kind)[1]
    worker, phone = join_and_work(project, link, "Zoë Lee"), Client()
    for typed_name in ("Zoë Lee", " zoe\u0308  LEE", "Zoë\u200d Lee"):
        response = phone.post(link, {"name": typed_name})
        assert response.status_code == 409 and "Open your personal link" in response.text
    assert project.workers.count() == 1
    assert phone.post(f"/api/work/{project.pk}/next/").status_code in (401, 403)

    phone.post(personal_links.build_personal_link(worker))
    assert phone.get(link).url == f"/work/{project.pk}/"
    assert phone.post(f"/api/work/{project.pk}/next/").json()["worker"]["hits"] == 2
    assert Client().post(link, {"name": "Zoë Lee B."}).status_code == 302
    assert project.workers.count() == 2


def test_join_requests_another_name_if_account_name_is_taken(project, link, client):
    join_and_work(project, link, "ann")
    client.force_login(make_user("ann"))
    response = client.post(link)
    assert response.status_code == 409 and 'name="name"' in response.text
    assert client.post(link, {"name": "Ann B."}).status_code == 302


def test_join_rejects_anonymized_account_under_any_name(project, link, client):
    client.force_login(make_user("ann"))
    workers.erase_worker(join_and_work(project, link, client=client), None)

    assert "cannot rejoin" in client.get(link).text
    assert "cannot rejoin" in client.post(link, {"name": "Someone new"}).text
    assert project.workers.count() == 1
    assert client.post(create_join_link(make_project(5), None)[1]).status_code == 302


def test_join_rejects_anonymized_name_only_if_it_has_judgments(project, link):
    workers.erase_worker(join_and_work(project, link, "Ann"), None)
    Client().post(link, {"name": "Bo"})
    workers.erase_worker(project.workers.get(name="Bo"), None)

    assert [Client().post(link, {"name": name}).status_code for name in ("ann", "Bo")] == [409, 302]


def test_join_accepts_anonymized_platform_id_only_if_worker_was_rejected(project):
    link = create_prolific_link(project, base_reward="1")
    for name in ("kept", "impostor"):
        participant = ProlificParticipant(project, link, name).join()
        participant.work(hits=2)
        if name == "impostor":
            workers.reject_worker(participant.get_worker(), None)
        workers.erase_worker(participant.get_worker(), None)

    returning = ProlificParticipant(project, link, "kept").open_session(link, session=2)
    assert "cc=NONE" in returning.post(returning.link).text
    assert ProlificParticipant(project, link, "impostor").join().get_worker().hits == 0


@pytest.mark.parametrize("name", ["علی\u200cرضا", "ශ්\u200dරී", "👩\u200d🔬", "x" * 200])
def test_join_stores_name_unchanged(project, link, name):
    assert Client().post(link, {"name": name}).status_code == 302
    assert project.workers.get().name == name


@pytest.mark.parametrize(
    ("name", "message"),
    [("x" * 201, "this one has 201"), ("\u200d\u200c", "Give a name"), ("a\0b", "U+0000"), ("a\u202eb", "U+202E")],
)
def test_join_rejects_invalid_name_with_reason(project, link, name, message):
    response = Client().post(link, {"name": name})
    assert response.status_code == 400 and message in response.text
    assert not project.workers.exists()


def test_join_form_resubmission_redirects_to_work_page(project, link):
    browser = Client(enforce_csrf_checks=True)
    form = {"name": "Ann", "csrfmiddlewaretoken": browser.get(link).cookies["csrftoken"].value}
    assert browser.post(link, {"name": "Ann"}).status_code == 403

    assert [browser.post(link, form).url for _ in range(2)] == [f"/work/{project.pk}/"] * 2
    assert project.workers.count() == 1


def test_name_field_has_autofocus_only_without_consent_text(project, link):
    consent_link = create_join_link(project, None, consent="Read this.")[1]
    assert ["autofocus" in Client().get(path).text for path in (link, consent_link)] == [True, False]
