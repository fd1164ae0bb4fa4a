"""Requests every URL with every method as every role. A new URL fails here until ALLOWED_ROLES covers it."""

import json
import re
from typing import NamedTuple
from urllib.parse import urlencode

import pytest
from django.db import connection, transaction
from django.test import Client

from crowdgold_core.accounts.services import tokens
from crowdgold_core.accounts.services.users import update_user_access
from crowdgold_core.jobs.models import Job
from crowdgold_core.schemes.loading import serialize_scheme
from tests.factories.lead_resources import LeadResources, iterate_routes
from tests.factories.projects import SCHEME

pytestmark = pytest.mark.django_db

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
ADMIN = {"admin"}
OWNER = {"its lead"}
PROJECT_LEADS = OWNER | ADMIN
PROJECT_ANNOTATORS = {"its annotator"}
LEADS = PROJECT_LEADS | {"another lead"}
SIGNED_IN = LEADS | PROJECT_ANNOTATORS | {"another annotator"}
ANYONE = SIGNED_IN | {"stranger"}

# The first pattern that matches a URL's whole route gives its allowed roles, for pages and the API alike.
ALLOWED_ROLES = {
    r"healthz|readyz|login/|login/forgotten/|logout/|api/|api/schema/": ANYONE,
    r"(setup|invitation|password|join)/<str:secret>/|return/<str:signed>/": ANYONE,  # with the secret link
    r"|account/|jobs/|api/me/": SIGNED_IN,
    r"account/tokens/<int:token_id>/revoke/|corpora/upload/<str:token>/": OWNER,
    r"(api/)?(users/.*|audit-log/)|system/|metrics": ADMIN,
    r"(api/)?(projects|corpora|pilots|models)/": LEADS,
    r"projects/(new|import)/|corpora/upload/|api/annotation-imports/|demo/": LEADS,
    r"api/work/<int:project_id>/spans/.*": PROJECT_ANNOTATORS | PROJECT_LEADS,
    r"(api/)?work/<int:project_id>/.*": PROJECT_ANNOTATORS,
    r"pilots/<int:pilot_id>/(<int:arm>/)?|api/pilots/.*/remarks/": PROJECT_ANNOTATORS | PROJECT_LEADS,
    r"(api/)?(projects|corpora|pilots|models|jobs)/<int:(project|corpus|pilot|model|job)_id>/.*": PROJECT_LEADS,
}
# Writes that change nothing about a study: a session, a lock's counter, a throttle, and a token's last use.
BOOKKEEPING_TABLES = {"django_session", "annotation_queue", "accounts_attempt", "accounts_apitoken"}
# Changes that need no audit event: a remark stores its author, and a plan is only a calculation.
UNAUDITED_URL_NAMES = {"pilot-discussion", "api-pilot-remarks", "project-planner", "api-project-plan"}
# These start a job, which logs the change once it is made.
JOB_AUDITED_URL_NAMES = {"corpus-preview", "api-gold-growth", "project-models", "api-project-models"}
# The setup link is invalid once an admin exists, the project is not a demo, and it has no plan.
NOT_FOUND_URL_NAMES = {"link-setup", "demo-crowd", "api-project-plan"}
WRITE_STATEMENT_PATTERN = re.compile(r'\s*(?:INSERT(?: OR \w+)? INTO|UPDATE|DELETE FROM) "?(\w+)')


def build_request_bodies(world):
    """Return, by URL name, a request body that changes state where an empty body would not."""
    ids, project = world.ids, world.project
    new_project = {"name": "new", "corpus": ids["corpus_id"], "scheme": "ekman6"}
    answer = [{"layer": "emotion", "attributes": {"label": "fear"}}]
    draft = {"draft": {"marks": [], "dismissed": []}, "tab": "one", "revision": 0, "version": 0}
    return {
        "api-work-draft": draft,
        "api-work-answer": draft | {"answer": []},
        "api-corpora": {"name": "new"},
        "api-projects": new_project,
        "api-project": {"paused": True, "name": project.name},
        "api-project-scheme": {"scheme": serialize_scheme(SCHEME) | {"guidelines": "New."}},
        "api-project-leads": {"username": "other"},
        "api-project-exports": {"format": "csv"},
        "api-worker-actions": {"action": "reject"},
        "api-payouts": {"channel": "other"},
        "api-earlier": {"column": ""},
        "api-gold": {"gold": [{"text": "A new one.", "label": "joy"}]},
        "api-gold-item": {"retired": True},
        "api-gold-growth": {"count": 1},
        "api-ruling": {"label": "fear"},
        "api-disagreements": {"items": [project.items.filter(gold=None, ruling=None).first().pk], "reason": "Odd."},
        "api-pilots": {"name": "new", "corpus": ids["corpus_id"], "schemes": ["ekman6"], "annotators": ["a", "b"]},
        "corpus-preview": {"import": "1", "name": "new"},
        "project-pause": {"paused": "true"},
        "project-leads": {"username": "other"},
        "project-delete": {"name": project.name},
        "project-export": {"format": "csv"},
        "project-release": {"seed": "1"},
        "project-worker-act": {"action": "erase"},
        "project-worker-review": {"action": "reject", "confirmed": "yes"},
        "project-entrances": {"revoke": ids["entrance_id"]},
        "project-pay": {"channel": "other"},
        "project-gold-new": {"text": "A new one.", "answers": json.dumps([answer])},
    }


class RequestOutcome(NamedTuple):
    status: int
    refused: bool
    written: set[str]  # tables
    text: str


def send_and_roll_back(client, method, path, body=None):
    """Send one request, roll back its writes, and restore the cookies of `client`."""
    written_tables, is_api = set(), path.startswith("/api/")

    def record_write(execute, sql, *rest):
        written_tables.update(WRITE_STATEMENT_PATTERN.findall(sql[:80])[:1])
        return execute(sql, *rest)

    if is_api and method == "DELETE":
        path += "?" + urlencode({name: value for name, value in (body or {}).items() if name in ("name", "username")})
        body = None
    data = "" if method == "GET" else json.dumps(body or {}) if is_api else urlencode(body or {}, doseq=True)
    content_type = "application/json" if is_api else "application/x-www-form-urlencoded"
    cookies = client.cookies.output(header="", attrs=[], sep=";")
    with transaction.atomic():
        with connection.execute_wrapper(record_write):
            response = client.generic(method, path, data, content_type, REMOTE_ADDR="203.0.113.7")
            content = b"".join(response.streaming_content) if response.streaming else response.content
        transaction.set_rollback(True)
    client.cookies.clear()
    client.cookies.load(cookies)
    is_denied = response.status_code in (401, 403, 404) or response.get("Location", "").startswith("/login/?next=")
    return RequestOutcome(
        response.status_code, is_denied, written_tables - BOOKKEEPING_TABLES, content.decode(errors="replace")
    )


def create_client(user):
    client = Client(raise_request_exception=False)
    if user:
        client.force_login(user)
    return client


def get_allowed_roles(url):
    return next((roles for pattern, roles in ALLOWED_ROLES.items() if re.fullmatch(pattern, url.route)), None)


@pytest.fixture
def world(admin):
    return LeadResources("own", admin)


@pytest.fixture
def other(admin):
    return LeadResources("other", admin)


def test_allowed_roles_cover_every_url_without_unused_pattern():
    urls = list(iterate_routes())
    assert len(urls) == len({url.name for url in urls}) > 150
    assert [url.route for url in urls if not get_allowed_roles(url)] == []
    assert [pattern for pattern in ALLOWED_ROLES if not any(re.fullmatch(pattern, url.route) for url in urls)] == []


@pytest.mark.parametrize(
    "role", ["admin", *(pytest.param(role, marks=pytest.mark.sqlite) for role in sorted(ANYONE - {"admin"}))]
)
def test_permissions_hold_for_every_url_and_method(role, world, other, admin):
    users = {"its lead": world.lead, "its annotator": world.annotator, "admin": admin, "stranger": None}
    users |= {"another lead": other.lead, "another annotator": other.annotator}
    client, request_bodies, violations, audited_names = (
        create_client(users[role]),
        build_request_bodies(world),
        [],
        set(),
    )
    if role == "another lead":
        request_bodies |= {name: build_request_bodies(other)[name] for name in ("api-projects", "api-pilots")}
    for url in iterate_routes():
        outcomes = {
            method: send_and_roll_back(client, method, world.path(url), request_bodies.get(url.name))
            for method in METHODS
        }
        world.restore_files()
        for method, outcome in outcomes.items():
            if violation := _describe_violation(role, url, method, outcome):
                violations.append(
                    f"{method} {url.route}: {violation} ({outcome.status}, wrote {sorted(outcome.written)})"
                )
        if any("accounts_auditevent" in outcome.written for outcome in outcomes.values()):
            audited_names.add(url.name)
    assert not violations, "\n".join(violations)
    if role == "its lead":
        assert request_bodies.keys() - audited_names == {"api-work-draft", "api-work-answer"} | (
            JOB_AUDITED_URL_NAMES & request_bodies.keys()
        )  # so those requests succeeded


def _describe_violation(role, url, method, outcome):
    if outcome.status >= 500:
        return "it failed"
    if role not in get_allowed_roles(url):
        is_denied = outcome.refused or outcome.status == 405 or (url.name, outcome.status) == ("corpus-preview", 400)
        return "it was let in" if not is_denied or outcome.written else ""
    if role.startswith("another") and re.search("own('|&#x27;)s ", outcome.text) and not url.parameters:
        return "it shows another lead's names"
    if outcome.refused and url.name not in NOT_FOUND_URL_NAMES:
        return "it was refused"
    if outcome.written and method == "GET":
        return "reading wrote"
    is_unaudited = outcome.written and outcome.status < 400 and "accounts_auditevent" not in outcome.written
    is_unaudited = is_unaudited and url.name not in UNAUDITED_URL_NAMES | JOB_AUDITED_URL_NAMES
    return (
        "the change is not in the audit log"
        if is_unaudited and role in LEADS and get_allowed_roles(url) != ANYONE
        else ""
    )


def test_api_token_grants_same_access_as_owner_session(world, other):
    for user, expects_denial in ((world.lead, False), (other.lead, True)):
        client = Client(headers={"Authorization": f"Bearer {tokens.create_token(user, 'script')}"})
        for url in iterate_routes():
            if (
                url.route.startswith("api/")
                and get_allowed_roles(url) == PROJECT_LEADS
                and url.name not in NOT_FOUND_URL_NAMES
            ):
                outcome = send_and_roll_back(client, "GET", world.path(url))
                assert outcome.refused == expects_denial or outcome.status == 405, url.route


def test_url_rejects_object_ids_of_another_project(world, other):
    violations, request_bodies = [], build_request_bodies(world)
    for url in iterate_routes():
        own_arguments, other_arguments = world.get_url_arguments(url), other.get_url_arguments(url)
        client = create_client(world.annotator if get_allowed_roles(url) == PROJECT_ANNOTATORS else world.lead)
        for name in (name for name in url.parameters[1:] if own_arguments[name] != other_arguments[name]):
            for method in METHODS:
                outcome = send_and_roll_back(
                    client, method, world.path(url, **{name: other_arguments[name]}), request_bodies.get(url.name)
                )
                if outcome.status not in (404, 405) or outcome.written:
                    violations.append(f"{method} {url.route} with another's {name}: {outcome.status}")
    assert not violations, "\n".join(violations)


def test_request_body_rejects_object_ids_of_another_project(world, other):
    ids, urls, request_bodies = other.ids, {url.name: url for url in iterate_routes()}, build_request_bodies(world)
    cases = [
        ("api-projects", request_bodies["api-projects"] | {"corpus": ids["corpus_id"]}),
        ("api-projects", request_bodies["api-projects"] | {"unit": "clause", "gold_from": ids["project_id"]}),
        ("api-pilots", request_bodies["api-pilots"] | {"corpus": ids["corpus_id"]}),
        ("api-pilot-remarks", {"sentence": ids["sentence_id"], "text": "Mine."}),
        ("api-gold", {"gold": [{"item": ids["item_id"], "label": "joy"}]}),
        ("api-gold-from-project", {"project": ids["project_id"]}),
        ("api-disagreements", {"items": [other.gold.pk, ids["item_id"]], "reason": "Odd."}),
        ("api-project-models", {"partner": ids["project_id"]}),
        ("api-project-releases", {"others": [ids["project_id"]]}),
        ("api-work-contest", {"judgment": other.missed.pk}),
        ("project-release", {"seed": 1, "others": [ids["project_id"]]}),
        ("project-gold", {"way": "take", "source": ids["project_id"]}),
        ("project-entrances", {"revoke": ids["entrance_id"]}),
        ("project-entrances", {"renew": ids["entrance_id"]}),
        ("corpus-preview", {"import": "1", "name": other.project.corpus.name}),
    ]
    for name, body in cases:
        client = create_client(world.annotator if name.startswith("api-work") else world.lead)
        outcome = send_and_roll_back(client, "POST", world.path(urls[name]), body)
        assert outcome.status < 500
        if name != "project-release":  # it offers no other project here, so it releases its own alone
            assert outcome.written == set(), name
    assert send_and_roll_back(client, "GET", f"/corpora/upload/?corpus={ids['corpus_id']}").refused


def test_removed_or_demoted_lead_loses_access(world, admin):
    def get_accessible_routes():
        client = create_client(world.lead)
        outcomes = {
            url.route: send_and_roll_back(client, "GET", world.path(url))
            for url in iterate_routes()
            if get_allowed_roles(url) == PROJECT_LEADS
        }
        return {route for route, outcome in outcomes.items() if not outcome.refused and outcome.status != 405}

    for project in (world.project, world.spans):
        project.leads.clear()
    assert {route for route in get_accessible_routes() if not re.search("corpus_id|pilot_id|job_id>/$", route)} == set()
    update_user_access(admin, world.lead, role="annotator", is_active=True)
    assert get_accessible_routes() == {"jobs/<int:job_id>/", "api/jobs/<int:job_id>/"}  # jobs that they started


def test_multi_project_release_requires_lead_of_every_project(world, other):
    world.project.leads.add(other.lead)
    path = f"/api/projects/{world.project.pk}/releases/"
    assert send_and_roll_back(create_client(other.lead), "POST", path, {"others": [world.spans.pk]}).status == 400
    job = create_client(world.lead).post(path, {"others": [world.spans.pk]}, "application/json").json()
    Job.objects.filter(pk=job["id"]).update(state="done")
    assert [len(create_client(resources.lead).get(path).json()["results"]) for resources in (world, other)] == [1, 0]
    assert send_and_roll_back(create_client(other.lead), "GET", job["url"]).refused
