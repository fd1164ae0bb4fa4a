"""Sybil detection: one person who joins repeatedly, and a classroom that also shares one IP address."""

from datetime import timedelta
from decimal import Decimal
from functools import partial
from random import Random

import pytest
from django.db import OperationalError, connection
from django.db.models import F
from django.test import Client

from annotation.models import Hit
from annotation.services import workers
from annotation.services.assignment import sybil_detection
from annotation.services.assignment.worker_context import lock_worker
from annotation.services.enrollment.join_links import create_join_link
from tests.factories.projects import SCHEME, assert_consistent, get_correct_label, make_project
from tests.helpers.participants import make_query

pytestmark = pytest.mark.django_db
SHARED_ADDRESS, OTHER_ADDRESS = "192.0.2.1", "192.0.2.2"
GOLD_COUNT, QUIZ_POOL_SIZE = 200, 30
COMPROMISED_GOLD_COUNT = GOLD_COUNT * 3 // 4


@pytest.fixture(autouse=True)
def _seeded_draws(monkeypatch):
    rng = Random(1)
    monkeypatch.setattr("annotation.api.views.work.lock_worker", partial(lock_worker, rng=rng))
    monkeypatch.setattr("annotation.services.enrollment.admission.SYSTEM_RNG", rng)


class JoiningClient(Client):
    def __init__(self, project, link, address=SHARED_ADDRESS):
        super().__init__(REMOTE_ADDR=address)
        self.api = f"/api/work/{project.pk}"
        self.page = self.post(link, {"name": f"Ann {project.workers.count()}"})
        self.reply = self.request_hit() if self.page.status_code == 302 else {"hit": None}

    def request_hit(self):
        self.reply = self.post(f"{self.api}/next/").json()
        return self.reply

    def work(self, choose=get_correct_label, hits=100, told=None):
        """Submit up to `hits` HITs.

        Add to `told` the gold answers that the server reveals, explicitly or by not reporting a miss.
        """
        for _ in range(hits):
            if not (hit := self.reply["hit"]):
                break
            labels = {item["text"]: choose(item["text"]) for item in hit["items"]}
            answers = [[{"layer": "emotion", "attributes": {"label": label}}] for label in labels.values()]
            body = {"hit": hit["token"], "answers": answers}
            self.reply = self.post(f"{self.api}/submit/", body, "application/json").json()
            if told is not None:
                told |= {text: get_correct_label(text) for text in labels if text.startswith("gold")}
        return self


def create_project_with_link(items=600, gold=GOLD_COUNT, kind="public"):
    project = make_project(items, gold=gold, seed=1)
    return project, create_join_link(project, None, kind=kind, base_reward=Decimal(1))[1]


def expire_leases(project):
    project.hits.update(expires_at=F("expires_at") - timedelta(hours=1), leased_at=F("leased_at") - timedelta(hours=1))


def collect_gold_answers(project, link):
    """Join repeatedly and guess every unknown label. Return the number of gold answers revealed."""
    rng, known_answers = Random(2), {}
    while len(known_answers) < COMPROMISED_GOLD_COUNT and (visitor := JoiningClient(project, link)).reply["hit"]:
        visitor.work(lambda text: known_answers.get(text) or rng.choice(SCHEME.labels), told=known_answers)
    return len(known_answers)


def test_repeated_joins_reveal_little_beyond_quiz_gold():
    project, link = create_project_with_link()
    assert collect_gold_answers(project, link) < QUIZ_POOL_SIZE + 50
    assert "Too many newcomers from your network" in JoiningClient(project, link).page.text
    assert JoiningClient(project, link, OTHER_ADDRESS).work(hits=3).reply["hit"]
    assert_consistent(project)


def test_repeated_joins_reveal_most_gold_without_sybil_detection(monkeypatch):
    monkeypatch.setattr(sybil_detection, "MAX_CREDIT_DEFICIT", 10**9)
    assert collect_gold_answers(*create_project_with_link()) >= COMPROMISED_GOLD_COUNT


def test_network_block_applies_to_accounts_created_in_advance():
    project, link = create_project_with_link()
    dormant_clients = [JoiningClient(project, link).work(hits=1) for _ in range(40)]
    rng, told = Random(2), {}
    for dormant_client in dormant_clients:
        dormant_client.work(lambda text: told.get(text) or rng.choice(SCHEME.labels), told=told)
    # Each client still holds the HIT that it leased before the network was blocked.
    assert len(told) < QUIZ_POOL_SIZE + 25 + len(dormant_clients)
    assert dormant_clients[-1].reply["reason"] == "network"


def test_network_block_exempts_established_reinstated_and_invited_workers():
    project, link = create_project_with_link()
    established_client, newcomer = (
        JoiningClient(project, link).work(hits=sybil_detection.PROBATION_HIT_COUNT),
        JoiningClient(project, link),
    )
    newcomer_row = project.workers.latest("pk")
    assert collect_gold_answers(project, link) < COMPROMISED_GOLD_COUNT
    assert newcomer.work(hits=1).reply["reason"] == "network"
    assert established_client.work(hits=1).reply["hit"]
    workers.reinstate_worker(newcomer_row, None)
    assert newcomer.request_hit()["hit"]
    assert JoiningClient(project, create_join_link(project, None)[1]).work(hits=2).reply["hit"]


def test_network_lease_limit_applies_after_leases_expire():
    project, link = create_project_with_link(items=40)
    idle_clients = [JoiningClient(project, link).work(hits=1) for _ in range(35)]
    honest = [JoiningClient(project, link, OTHER_ADDRESS).work(hits=1) for _ in range(3)]
    assert {honest_client.reply["reason"] for honest_client in honest} == {"leased"}
    for _ in range(3):
        expire_leases(project)
        JoiningClient(project, link)  # the next request releases overdue leases
        for idle_client in idle_clients:
            idle_client.request_hit()
        assert project.hits.filter(state=Hit.State.OPEN, kind="work").count() <= sybil_detection.BASE_LEASE_LIMIT
        for honest_client in honest:
            honest_client.request_hit()
            honest_client.work()
    assert_consistent(project)
    project.queue.refresh_from_db()
    assert project.queue.finished >= 40 - sybil_detection.BASE_LEASE_LIMIT * 4


@pytest.mark.sqlite
def test_classroom_with_spammers_and_expired_leases_is_not_blocked():
    project, link = create_project_with_link(gold=60)
    rng = Random(3)

    def create_chooser(accuracy):
        return lambda text: get_correct_label(text) if rng.random() < accuracy else rng.choice(SCHEME.labels)

    choosers = [create_chooser(0 if student % 3 == 0 else 0.8) for student in range(60)]
    students = [JoiningClient(project, link) for _ in choosers]
    assert all(
        student.work(choose, hits=1).reply["reason"] in ("", "stopped")
        for student, choose in zip(students, choosers, strict=True)
    )
    expire_leases(project)
    latecomer = JoiningClient(project, link)
    assert latecomer.reply["hit"]
    for _ in range(4):
        reasons = {
            student.work(choose, hits=1).reply["reason"] for student, choose in zip(students, choosers, strict=True)
        }
        for student in students:
            student.request_hit()
    assert reasons == {"", "stopped"}
    assert latecomer.work(hits=3).reply["hit"]
    assert_consistent(project)


@pytest.mark.parametrize(("kind", "query"), [("public", ""), ("prolific", make_query("p1"))])
def test_join_retry_after_lost_response_works_only_in_same_browser(kind, query):
    project, link = create_project_with_link(items=10, gold=10, kind=kind)
    link = link.partition("?")[0] + query
    browser = Client(enforce_csrf_checks=True)
    secret = browser.get(link).cookies["csrftoken"].value

    def send_form():
        tab = Client(enforce_csrf_checks=True)
        tab.cookies["csrftoken"] = secret
        assert tab.post(link, {"name": "Ann", "csrfmiddlewaretoken": secret}).status_code == 302
        return tab.get(f"/work/{project.pk}/me/")

    assert [send_form().status_code, send_form().status_code, project.workers.count()] == [200, 200, 1]
    stranger = Client()
    stranger.get(link)
    stranger.post(link, {"name": "Ann"})
    assert stranger.session.get("_auth_user_id") != str(project.workers.earliest("pk").user_id)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("write", ['UPDATE "django_session"', 'UPDATE "accounts_user" SET "last_login"'])
def test_join_can_be_retried_after_database_outage(write):
    def fail_write(execute, sql, *arguments):
        if sql.startswith(write):
            raise OperationalError("server closed the connection unexpectedly")
        return execute(sql, *arguments)

    project, link = create_project_with_link(items=10, gold=10, kind="public")
    browser = Client(enforce_csrf_checks=True, raise_request_exception=False)
    form = {"name": "Ann", "csrfmiddlewaretoken": browser.get(link).cookies["csrftoken"].value}
    with connection.execute_wrapper(fail_write):
        assert browser.post(link, form).status_code == 503
    assert [browser.post(link, form).status_code, project.workers.count()] == [302, 1]
