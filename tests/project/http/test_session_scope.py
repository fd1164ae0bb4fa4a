"""The access scope of a personal link and its session, and session invalidation."""

import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotation.services.enrollment import personal_links
from annotation.services.enrollment.join_links import create_join_link
from annotation.services.workers import join_project
from corpus.services.corpora import create_corpus
from corpus.services.imports import add_texts
from crowdgold.apps.pilots.services import pilots
from crowdgold.apps.pilots.tasks.pilots import start_main_job, start_pilot
from crowdgold_core.accounts.services import invitations, tokens
from crowdgold_core.accounts.services.users import update_user_access
from crowdgold_core.exceptions import UserError
from crowdgold_core.jobs.services.queue import run_pending_tasks
from tests.factories.lead_resources import iterate_routes
from tests.factories.projects import SCHEME, Annotator, make_project
from tests.helpers.environment import PASSWORD, make_user
from tests.helpers.form_client import FormClient, get_displayed_secret

pytestmark = pytest.mark.django_db


@pytest.fixture
def project(lead):
    return make_project(8, lead=lead)


@pytest.fixture
def other_project(db):
    return make_project(8, lead=make_user("other"), name="another study")


def get_personal_link(project):
    return personal_links.build_personal_link(project.workers.get())


def create_pilot(lead, name="pilot"):
    corpus = create_corpus(name, owner=lead)
    add_texts(corpus, [("", f"text {number} is joy", "blog", {}) for number in range(8)])
    corpus.refresh_from_db()
    pilot, _ = start_pilot(lead, name=name, corpus=corpus, schemes=[SCHEME], annotators=["Ana", "Ben"], size=4)
    run_pending_tasks()
    first_round = pilot.rounds.get().project
    for user in pilot.annotators.all():
        Annotator(first_round, user=user).work()
    return pilot, first_round.workers.get(name="Ana")


def test_personal_link_grants_no_route_of_project_joined_later(project, other_project, lead):
    worker_browser = FormClient().join_project(project)
    link = personal_links.renew_personal_link(project.workers.get(), lead)
    lead_browser = FormClient().open_link(link)
    worker_browser.open_link(link).join_project(other_project)

    assert worker_browser.can_work(project) and worker_browser.can_work(other_project)
    assert lead_browser.can_work(project)
    assert "another study" in worker_browser.get("/").text
    assert "another study" not in lead_browser.get("/").text
    routes = [url.route for url in iterate_routes() if "work/<int:project_id>" in url.route]
    assert len(routes) >= 10
    headers = {"X-CSRFToken": lead_browser.cookies["csrftoken"].value}
    for route in routes:
        path = "/" + re.sub("<.*?>", "1", route.replace("<int:project_id>", str(other_project.pk)))
        for method in ("GET", "POST"):
            assert "not signed in to that project" in lead_browser.generic(method, path, headers=headers).text
    assert lead_browser.submit_form("/account/", form="token", name="script").status_code == 403


def test_invitation_does_not_give_a_link_session_an_existing_worker(project, other_project):
    FormClient().join_project(project).join_project(other_project)
    link_browser = FormClient().open_link(get_personal_link(project))
    invitation = create_join_link(other_project, None)[1]

    assert link_browser.get(invitation).status_code == 409
    assert link_browser.post(invitation, link_browser.fill_form("/", name="Someone")).status_code == 409
    assert not link_browser.can_work(other_project)
    assert other_project.workers.count() == 1


def test_session_accumulates_projects_of_each_link_and_invitation(project, other_project, lead):
    third_project = make_project(8, lead=lead)
    FormClient().join_project(project).join_project(other_project)
    phone = FormClient().open_link(get_personal_link(project))
    second_phone = FormClient().open_link(get_personal_link(project))

    phone.open_link(get_personal_link(other_project)).join_project(third_project)

    assert all(map(phone.can_work, [project, other_project, third_project]))
    assert third_project.workers.get().user == project.workers.get().user
    assert not second_phone.can_work(third_project)


def test_session_without_grants_keeps_its_projects_and_gains_none_from_another_browser(project, other_project):
    """Earlier versions stored no grants, whether a link or a join opened the session."""
    worker_browser = FormClient().join_project(project)
    old_browser = FormClient(project.workers.get().user)
    old_browser.get("/")

    worker_browser.join_project(other_project)

    assert old_browser.can_work(project)
    assert not old_browser.can_work(other_project)


def test_pilot_link_grants_later_rounds_and_main_job_but_no_other_pilot(lead):
    pilot, worker = create_pilot(lead)
    other_pilot, _ = create_pilot(lead, "other pilot")
    other_pilot.annotators.add(worker.user)
    browser = FormClient().open_link(personal_links.build_personal_link(worker))
    main, _ = start_main_job(pilot, 1, "main", lead)
    run_pending_tasks()
    main_link = personal_links.build_personal_link(join_project(main, worker.user))
    second_round = pilots.start_next_round(pilot, 1, lead, everything=True)

    assert browser.can_work(second_round) and browser.can_work(main)
    for path in ("/pilots/{}/", "/pilots/{}/1/", "/api/pilots/{}/arms/1/remarks/"):
        assert browser.get(path.format(pilot.pk)).status_code == 200
        assert browser.get(path.format(other_pilot.pk)).status_code == 404
    assert "other pilot" not in browser.get("/").text
    main_browser = FormClient().open_link(main_link)
    assert main_browser.can_work(main) and not main_browser.can_work(second_round)


def test_pilot_link_renewal_invalidates_all_its_links_and_sessions(lead, other_project):
    pilot, worker = create_pilot(lead)
    old_link = personal_links.build_personal_link(worker)
    link_browser, old_browser = FormClient().open_link(old_link), FormClient(worker.user).join_project(other_project)
    second_round = pilots.start_next_round(pilot, 1, lead, everything=True)
    for user in pilot.annotators.all():
        Annotator(second_round, user=user).work()

    new_link = personal_links.renew_personal_link(second_round.workers.get(name="Ana"), lead)
    third_round = pilots.start_next_round(pilot, 1, lead, everything=True)

    assert FormClient().get(old_link).status_code == 400
    assert not link_browser.is_signed_in()
    assert old_browser.can_work(other_project) and not old_browser.can_work(third_round)
    assert FormClient().open_link(new_link).can_work(third_round)


def test_own_link_renewal_invalidates_only_other_sessions(project):
    first_browser = FormClient().join_project(project)
    old_link = get_personal_link(project)
    phone, stolen_browser = FormClient().open_link(old_link), FormClient().open_link(old_link)
    profile_path = f"/work/{project.pk}/me/"

    phone.submit_form(profile_path, renew="1")

    new_link = get_displayed_secret(phone.get(profile_path))
    assert phone.can_work(project)
    for browser in (first_browser, stolen_browser):
        assert browser.get(profile_path).url.startswith("/login/")
        assert not browser.is_signed_in()
    assert FormClient().get(old_link).status_code == 400
    assert first_browser.open_link(new_link).can_work(project)


def test_link_renewal_by_lead_keeps_access_to_another_leads_project(project, other_project, lead):
    browser = FormClient().join_project(project).join_project(other_project)

    personal_links.renew_personal_link(project.workers.get(), lead)

    assert browser.get(f"/work/{project.pk}/me/").status_code == 404
    assert not browser.can_work(project)
    assert browser.can_work(other_project)


def test_scope_check_adds_no_query_to_a_request_for_work(project, settings):
    FormClient().join_project(project)
    link = get_personal_link(project)

    def count_queries():
        browser = FormClient().open_link(link)
        browser.request_hit(project)
        with CaptureQueriesContext(connection) as queries:
            assert browser.request_hit(project).status_code == 200
        return len(queries)

    query_count = count_queries()
    settings.MIDDLEWARE = [name for name in settings.MIDDLEWARE if "ProjectScope" not in name]
    assert query_count == count_queries()


def test_reactivation_restores_no_session_token_or_password_link(admin, lead):
    browser, token = FormClient(lead), tokens.create_token(lead, "script")
    password_link = invitations.create_password_link(admin, lead)

    update_user_access(admin, lead, role="lead", is_active=False)
    with pytest.raises(UserError, match="is suspended"):
        invitations.create_password_link(admin, lead)
    update_user_access(admin, lead, role="lead", is_active=True)

    assert not browser.is_signed_in()
    assert FormClient().get("/api/me/", headers={"Authorization": f"Bearer {token}"}).status_code == 401
    assert FormClient().get(password_link).status_code == 410
    browser.submit_form("/login/", username="lead", password=PASSWORD)
    update_user_access(admin, lead, role="admin", is_active=True)
    assert browser.is_signed_in()


def test_crowd_worker_returns_by_personal_link_after_a_suspension(admin, project):
    browser = FormClient().join_project(project)
    user, link = project.workers.get().user, get_personal_link(project)

    update_user_access(admin, user, role="annotator", is_active=False)
    assert FormClient().get(link).status_code == 400
    update_user_access(admin, user, role="annotator", is_active=True)

    assert not browser.is_signed_in()
    assert browser.open_link(link).can_work(project)


def test_login_reveals_suspension_only_with_correct_password(admin, lead):
    update_user_access(admin, lead, role="lead", is_active=False)
    browser = FormClient()

    assert "Wrong username or password" in browser.submit_form("/login/", username="lead", password="wrong").text
    assert "account is suspended" in browser.submit_form("/login/", username="lead", password=PASSWORD).text
    assert not browser.is_signed_in()


def test_stale_role_change_does_not_lift_a_suspension(admin, lead):
    browser, path = FormClient(admin), f"/users/{lead.pk}/"
    data = browser.fill_form(path, role="admin", is_active="on") | {"initial-role": "lead", "initial-is_active": "True"}

    update_user_access(admin, lead, role="lead", is_active=False)
    browser.post(path, data)

    lead.refresh_from_db()
    assert (lead.role, lead.is_active) == ("admin", False)


def test_mistyped_links_give_advice_and_sign_in_points_to_the_personal_link(admin, project):
    FormClient().join_project(project)
    links = [
        create_join_link(project, None)[1],
        get_personal_link(project),
        invitations.create_invitation_link(admin, "lead"),
    ]

    for link in links:
        response = FormClient().get(link[:-5] + "/")
        assert response.status_code in (400, 404, 410)
        assert "mistyped" in response.text
    assert "If you have worked here before,</strong> open your personal link" in FormClient().get("/login/").text
