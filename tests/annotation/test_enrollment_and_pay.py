from datetime import timedelta
from decimal import Decimal

import pytest
from django.db.models import F
from django.test import Client

from annotation.models import Queue
from annotation.services import workers
from annotation.services.enrollment import personal_links
from annotation.services.enrollment.join_links import create_join_link, renew_join_link, revoke_join_link
from annotation.services.pay import ledger, payouts, rates
from annotation.services.projects import update_project_settings
from crowdgold_core.accounts.models import User
from crowdgold_core.exceptions import UserError
from tests.factories.projects import Annotator, assert_consistent, get_correct_label, get_wrong_label, make_project
from tests.helpers.participants import COMPLETION_CODES, ProlificParticipant, make_prolific_id

pytestmark = pytest.mark.django_db

PROLIFIC_TERMS = {
    **{"kind": "prolific", "codes": COMPLETION_CODES, "consent": "We keep your **labels**."},
    **{"base_reward": Decimal("0.30"), "hits_covered": 3, "screen_out_reward": Decimal("0.05")},
    "fee_percent": Decimal("33.33"),
}


def create_prolific_project(items=200, gold=60, **project_settings):
    project = make_project(items, gold=gold, **project_settings)
    _, link = create_join_link(project, None, **PROLIFIC_TERMS)
    return project, lambda pid: ProlificParticipant(project, link, pid)


def test_invitation_requires_name_and_can_be_limited_revoked_and_renewed(client):
    project = make_project(5)
    join_link, link = create_join_link(project, None, max_uses=2)
    assert client.post(link, {"name": " "}).status_code == 400
    for visitor, name in ((client, "<b>Ann</b>"), (client, "<b>Ann</b>"), (Client(), "Bo")):
        assert visitor.post(link, {"name": name}).url == f"/work/{project.pk}/"
    assert list(project.workers.order_by("pk").values_list("name", flat=True)) == ["<b>Ann</b>", "Bo"]
    assert b"As many people" in Client().post(link, {"name": "third"}).content
    revoke_join_link(join_link, None)
    assert b"closed" in Client().get(link).content
    assert client.get(link).status_code == 302  # existing workers keep access
    assert renew_join_link(join_link, None) != link
    assert client.get(link).status_code == 404


def test_public_join_link_requires_gold_and_sets_crowd_to_public():
    with pytest.raises(UserError, match="has none yet"):
        create_join_link(make_project(5), None, kind="public")
    assert create_prolific_project()[0].crowd == "public"


def test_prolific_join_link_contains_prolific_placeholders(client, lead):
    client.force_login(lead)
    url = f"/api/projects/{make_project(5, gold=5, lead=lead).pk}/entrances/"
    link = client.post(url, {"kind": "prolific", "base_reward": "1"}, "application/json").json()["link"]
    assert link.endswith("/?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}")


def test_join_link_form_defaults_never_pay_hit_twice(client, lead):
    client.force_login(lead)
    project = make_project(5, gold=5, lead=lead)
    form = {"create": 1, "kind": "prolific", "base_reward": 0, "screen_out_reward": 0, "fee_percent": 0}
    assert "would be paid twice" in client.post(f"/projects/{project.pk}/invite/", form).text
    client.post(f"/projects/{project.pk}/invite/", form | {"base_reward": "1.00", "hits_covered": ""})
    client.post(f"/projects/{project.pk}/invite/", form | {"base_reward": "1.00", "hits_covered": "0"})
    assert [join_link.hits_covered for join_link in project.entrances.order_by("pk")] == [14, 0]  # at $0.07


def test_sign_in_requires_personal_link_not_participant_id(lead):
    project, create_participant = create_prolific_project(lead=lead)
    first, impostor = create_participant("abc123").join(), create_participant("abc123")
    assert impostor.post(impostor.link).status_code == 409
    assert impostor.post(f"/api/work/{project.pk}/next/").status_code in (401, 403)

    link = first.get(f"/work/{project.pk}/me/").context["link"]
    other_browser = create_participant("abc123")
    assert other_browser.post(link[:-2] + "x/").status_code == 400
    assert other_browser.post(link).status_code == 302
    assert other_browser.work(hits=1)["worker"]["hits"] == 1

    worker = project.workers.get()
    personal_links.renew_personal_link(worker, lead)
    assert Client().post(link).status_code == 400


@pytest.mark.parametrize("parameter", ["PROLIFIC_PID", "STUDY_ID", "SESSION_ID"])
def test_join_rejects_invalid_prolific_id(parameter):
    project, create_participant = create_prolific_project(items=5, gold=5)
    visitor = create_participant("p1")
    for value in ("", "{{%25PROLIFIC_PID%25}}", "=1+1", "a,b", "test", "a" * 23, "a" * 25, "g" * 24):
        response = visitor.post(f"{visitor.link}&{parameter}={value}")
        assert response.status_code == 400 and f"{parameter} in this link" in response.text
    assert not project.workers.exists()


@pytest.mark.parametrize(
    ("rules", "choose", "reason", "code"),
    [
        ({"items": 4}, get_correct_label, "no_work", "DONE"),
        ({"gold": 6}, get_correct_label, "no_gold", "DONE"),
        ({"max_hits": 5}, get_correct_label, "cap", "DONE"),
        ({"budget": Decimal("0.45")}, get_correct_label, "no_budget", "DONE"),
        ({}, get_wrong_label, "stopped", "OUT"),
    ],
)
def test_completion_code_matches_end_reason(rules, choose, reason, code):
    project, create_participant = create_prolific_project(**rules)
    response = create_participant("p1").join().work(choose)
    assert (response["state"], response["reason"], response["exit"]["code"]) == ("ended", reason, code)
    assert response["exit"]["url"] == f"https://app.prolific.com/submissions/complete?cc={code}"
    assert_consistent(project)


def test_join_returns_code_without_account_if_declined_or_full():
    project, create_participant = create_prolific_project(budget=Decimal("0.50"))
    visitor = create_participant("p1")
    assert b"<strong>labels</strong>" in visitor.get(visitor.link).content
    assert b"cc=NOPE" in visitor.post(visitor.link, {"decline": "1"}).content
    create_participant("p2").join()
    assert b"cc=NONE" in visitor.get(visitor.link).content
    assert b"cc=NONE" in visitor.post(visitor.link).content
    assert list(project.workers.values_list("name", flat=True)) == [make_prolific_id("p2")]


def test_finish_is_allowed_after_covered_hits_or_while_waiting():
    project, create_participant = create_prolific_project()
    finishing_participant, waiting_participant = create_participant("eager").join(), create_participant("kept").join()
    profile_path = f"/work/{project.pk}/me/"
    finishing_participant.work(hits=2)
    assert b"1 more to go" in finishing_participant.post(profile_path, {"finish": "1"}).content
    finishing_participant.work(hits=1)
    finishing_participant.post(profile_path, {"finish": "1"})
    assert finishing_participant.work()["exit"]["code"] == "DONE"

    waiting_participant.work(hits=1)
    update_project_settings(project, None, paused=True)
    assert waiting_participant.work()["state"] == "waiting"
    waiting_participant.post(profile_path, {"finish": "1"})
    assert waiting_participant.work()["exit"]["code"] == "DONE"


def test_bonus_is_excess_over_reward_and_written_once():
    project, create_participant = create_prolific_project()
    bonus_participant = create_participant("busy").join()
    bonus_participant.work(hits=8)
    create_participant("covered").join().work(hits=3)
    create_participant("clicker").join().work(get_wrong_label)
    Annotator(project, "=colleague").work(hits=2)

    expected_lines = f"{bonus_participant.participant_id},0.35\n{make_prolific_id('clicker')},0.02\n"
    assert payouts.render_payout_file(payouts.create_next_payout(project, "prolific", None))[1] == expected_lines
    with pytest.raises(UserError, match="Nobody is owed"):
        payouts.create_next_payout(project, "prolific", None)
    workers.reject_worker(project.workers.get(name=make_prolific_id("covered")), None)
    bonus_participant.work(hits=1)
    assert (
        payouts.render_payout_file(payouts.create_next_payout(project, "prolific", None))[1]
        == f"{bonus_participant.participant_id},0.07\n"
    )
    assert "'=colleague" in payouts.render_payout_file(payouts.create_next_payout(project, "other", None))[1]

    totals = ledger.compute_totals(project)
    assert (totals.earned, totals.rewards, totals.paid, totals.owed) == tuple(
        map(Decimal, ("1.05", "0.65", "0.58", "0"))
    )
    assert totals.fees == Decimal("1.09") * Decimal("0.3333")
    assert_consistent(project)


def test_compute_totals_counts_simulated_work_as_cost_but_not_owed():
    project = make_project(20)
    Annotator(project).work(hits=1)
    Annotator(project, "made up").work(hits=2)
    project.workers.filter(name="made up").update(simulated=True)
    totals = ledger.compute_totals(project)
    assert (totals.cost, totals.owed) == (Decimal("0.21"), Decimal("0.07"))


@pytest.mark.parametrize("budget", ["0.39", "0.41", "1.00", "2.37", "5.00"])
def test_budget_bounds_rewards_screen_outs_and_fees(budget):
    project, create_participant = create_prolific_project(budget=Decimal(budget))
    for number in range(14):
        visitor = create_participant(f"p{number}")
        if visitor.post(visitor.link).status_code == 302:
            visitor.work(get_wrong_label if number % 3 == 1 else get_correct_label, hits=6)
    cost = ledger.compute_totals(project).cost
    assert cost <= Queue.objects.get().committed <= Decimal(budget)
    assert project.workers.exists() == (budget != "0.39")
    assert_consistent(project)


def test_hourly_rate_reports_prolific_minimum():
    project = make_project(40)
    Annotator(project).work(hits=3)
    project.hits.filter(state="submitted").update(leased_at=F("submitted_at") - timedelta(seconds=63))
    assert rates.compute_hourly_rate(project)[1:] == (Decimal("4.00"), Decimal(8), Decimal("0.14"))


def test_anonymize_worker_keeps_judgments_and_removes_personal_data():
    project, create_participant = create_prolific_project()
    visitor = create_participant("person7").join()
    visitor.work(hits=4)
    worker = project.workers.get()
    workers.erase_worker(worker, None)
    payout = project.payouts.get()
    payouts.confirm_payout(payout, None)
    stored_rows = [*project.workers.values(), *User.objects.values(), *payout.payments.values()]
    assert visitor.participant_id not in repr([*stored_rows, payouts.render_payout_file(payout)])
    assert project.submissions.get().session_id == ""
    assert worker.judgments.count() == 20
    assert visitor.get(f"/work/{project.pk}/me/").status_code == 302
    assert_consistent(project)
