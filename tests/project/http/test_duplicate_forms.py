"""A reload or a double click gives one result."""

import threading
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import pytest
from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from annotation.models import Project
from annotation.services.enrollment import personal_links
from annotation.services.enrollment.join_links import create_join_link
from crowdgold.http import duplicate_forms
from crowdgold_core.accounts.models import ApiToken, AuditEvent, FormResult
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.services.queue import run_pending_tasks
from quality.models import Pilot
from tests.factories.projects import Annotator, make_project
from tests.helpers.environment import PASSWORD
from tests.helpers.form_client import FormClient, get_displayed_secret

pytestmark = pytest.mark.django_db


@pytest.fixture
def project(admin):
    project = make_project(8, lead=admin)
    for name in ("Ana", "Ben", "Cem"):
        Annotator(project, name).work()
    return project


def get_secret_forms(project):
    worker, join_link = project.workers.get(name="Ana"), create_join_link(project, None)[0]
    join_link_fields = {"kind": "invitation", "base_reward": 0, "screen_out_reward": 0, "fee_percent": 0}
    return {
        "token": ("/account/", {"form": "token", "name": "script"}),
        "user invitation": ("/users/", {"role": "lead"}),
        "password link": (f"/users/{worker.user_id}/", {"password-link": ""}),
        "entrance": (f"/projects/{project.pk}/invite/", {"create": "1", **join_link_fields}),
        "replaced entrance": (f"/projects/{project.pk}/invite/", {"renew": join_link.pk}),
        "personal link": (f"/projects/{project.pk}/workers/{worker.pk}/act/", {"action": "link"}),
    }


def test_reloading_a_secret_page_shows_the_same_secret_and_stores_none(admin, project):
    browser = FormClient(admin)
    for name, (path, fields) in get_secret_forms(project).items():
        data, event_count = browser.fill_form("/account/", **fields), AuditEvent.objects.count()

        secret = get_displayed_secret(browser.post(path, data))

        assert get_displayed_secret(browser.post(path, data)) == secret, name
        assert AuditEvent.objects.count() == event_count + 1, name
        if name == "token":
            assert FormClient().get("/api/me/", headers={"Authorization": f"Bearer {secret}"}).status_code == 200
        else:
            assert FormClient().get(secret).status_code == 200, name
        secret_suffix = secret.rstrip("/")[-20:]
        stored_text = str([*FormResult.objects.values(), *(row.get_decoded() for row in Session.objects.all())])
        assert secret_suffix not in stored_text and secret_suffix.encode().hex() not in stored_text
        assert data["csrfmiddlewaretoken"] not in stored_text
        assert get_displayed_secret(browser.post(path, browser.fill_form("/account/", **fields))) != secret, name


def test_rejected_secret_form_can_be_resubmitted(admin, lead):
    browser, path = FormClient(admin), f"/users/{lead.pk}/"
    data = browser.fill_form(path, **{"password-link": ""})
    type(lead).objects.filter(pk=lead.pk).update(is_active=False)
    assert browser.post(path, data).status_code == 400

    type(lead).objects.filter(pk=lead.pk).update(is_active=True)

    assert FormClient().get(get_displayed_secret(browser.post(path, data))).status_code == 200


def test_double_click_creates_one_object_and_one_job(admin, project):
    browser, corpus_id = FormClient(admin), project.corpus_id
    project_fields = {"unit": "sentence", "crowd": "team", "judgments": 3, "policy": "paper", "pay": "0.1"}
    pilot_fields = {"size": 4, "target_kappa": 0.7, "names": "Ana\nBen", "first": "ekman6"}
    forms = {
        f"/projects/{project.pk}/export/": {"format": "csv"},
        f"/projects/{project.pk}/release/": {"seed": "1"},
        f"/projects/{project.pk}/models/": {"name": "model"},
        "/projects/new/": {"name": "new", "corpus": corpus_id, "scheme": "ekman6", **project_fields},
        "/pilots/": {"name": "trial", "corpus": corpus_id, **pilot_fields},
    }
    for path, fields in forms.items():
        data, job_count = browser.fill_form("/account/", **fields), Job.objects.count()

        responses = [browser.post(path, data), browser.post(path, data)]

        assert [response.status_code for response in responses] == [302, 302], path
        assert {response.url for response in responses} == {f"/jobs/{Job.objects.latest('pk').pk}/"}
        assert Job.objects.count() == job_count + 1
    assert (Project.objects.filter(name="new").count(), Pilot.objects.count()) == (1, 1)


def test_upload_is_a_duplicate_only_if_its_content_is_equal(admin):
    browser, path = FormClient(admin), "/corpora/upload/"
    data = browser.fill_form(path)

    def upload_file(content):
        return browser.post(path, data | {"files": SimpleUploadedFile("texts.txt", content)}).url

    preview_url = upload_file(b"One text.\n")

    assert upload_file(b"One text.\n") == preview_url
    assert "One text." in browser.get(preview_url).text
    assert upload_file(b"Two text.\n") != preview_url
    assert len(list((settings.FILES / "incoming").iterdir())) == 2


def test_deliberate_repetition_is_applied(admin, project, monkeypatch):
    browser, path = FormClient(admin), f"/projects/{project.pk}/export/"
    data = browser.fill_form(path)

    for export_format in ("csv", "jsonl", "csv"):
        browser.post(path, data | {"format": export_format})
    browser.submit_form(path, format="csv")
    monkeypatch.setattr(duplicate_forms, "DUPLICATE_WINDOW_SECONDS", -1)
    browser.post(path, data | {"format": "csv"})

    assert Job.objects.count() == 5
    Job.objects.all().delete()
    run_pending_tasks(include_slow=False)
    assert list(duplicate_forms.get_results_directory().glob("*.json")) == []


def test_sign_in_form_resubmission_passes_csrf_check(admin, project):
    link = personal_links.build_personal_link(project.workers.get(name="Ana"))
    forms = {
        "/login/": {"username": "admin", "password": PASSWORD},
        create_join_link(project, None)[1]: {"name": "Dee"},
        link: {},
    }
    for path, fields in forms.items():
        browser = FormClient()
        data = browser.fill_form(path, **fields)
        location = browser.post(path, data).url

        assert browser.post(path, data).url == location
        other_browser = FormClient()
        other_browser.get("/login/")
        assert other_browser.post(path, data).status_code == 403


def test_double_click_renews_personal_link_once(project):
    worker = project.workers.get(name="Ana")
    browser, path = FormClient().open_link(personal_links.build_personal_link(worker)), f"/work/{project.pk}/me/"
    data = browser.fill_form(path, renew="1")

    browser.post(path, data)
    browser.post(path, data)

    assert project.workers.get(name="Ana").link_version == 2
    assert browser.can_work(project)


@pytest.mark.django_db(transaction=True)
def test_concurrent_duplicates_give_one_result(admin, project):
    browser, barrier = FormClient(admin), threading.Barrier(4)

    def post_concurrently(path, data):
        def post_form(_):
            duplicate_browser = FormClient()
            duplicate_browser.cookies = deepcopy(browser.cookies)
            barrier.wait()
            try:
                return duplicate_browser.post(path, data)
            finally:
                connection.close()

        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(post_form, range(4)))

    token_pages = post_concurrently("/account/", browser.fill_form("/account/", form="token", name="script"))
    redirects = post_concurrently(f"/projects/{project.pk}/export/", browser.fill_form("/account/", format="csv"))

    assert len(set(map(get_displayed_secret, token_pages))) == ApiToken.objects.count() == 1
    assert len({response.url for response in redirects}) == Job.objects.count() == 1
