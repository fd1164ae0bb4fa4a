"""Compares the ledger with fixed amounts derived from Prolific's pricing rules."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.db.models import F
from django.test import Client
from django.utils import timezone

from annotation.models import BudgetOverrun, Hit, Project, Queue, Worker
from annotation.services import workers
from annotation.services.enrollment.join_links import create_join_link
from annotation.services.pay import ledger, payouts, rates
from annotation.services.pay.erasure import compute_owed_after_erasure
from annotation.services.projects import update_project_settings
from annotation.tasks.reservations import release_all_overdue_reservations
from crowdgold_core.exceptions import UserError
from quality.invariants.ledger import find_ledger_violations
from quality.metrics.work import compute_work_metrics
from tests.factories.projects import Annotator, assert_consistent, get_correct_label, get_wrong_label, make_project
from tests.helpers.participants import (
    COMPLETION_CODES,
    ProlificParticipant,
    advance_time,
    create_prolific_link,
    make_prolific_id,
)

pytestmark = pytest.mark.django_db


@pytest.fixture
def lead_client(client, lead):
    client.force_login(lead)
    return client


def get_committed(project):
    return Queue.objects.get(project=project).committed


def get_totals(client, project):
    totals = client.get(f"/api/projects/{project.pk}/ledger/").json()["totals"]
    return {name: Decimal(amount) for name, amount in totals.items()}


def write_bonus_file(project):
    return payouts.render_payout_file(payouts.create_next_payout(project, "prolific", None))[1]


def set_status(client, project, status):
    body = {"submissions": [project.submissions.latest("pk").pk], "status": status}
    return client.post(f"/api/projects/{project.pk}/submissions/status/", body, "application/json")


def test_prolific_fee_defaults_to_highest_rate_with_vat(lead_client, lead):
    project = make_project(60, gold=20, lead=lead, budget=Decimal(10))
    terms = {"kind": "prolific", "base_reward": "3", "hits_covered": 2}
    link = lead_client.post(f"/api/projects/{project.pk}/entrances/", terms, "application/json").json()["link"]
    for name in ("first", "second"):
        participant = ProlificParticipant(project, link, name).join()
        participant.work(hits=2)
        participant.finish()
    third = ProlificParticipant(project, link, "third")

    assert "all the work that it can pay for" in third.post(third.link).text
    assert get_totals(lead_client, project)["cost"] == 6 + 6 * Decimal("0.428") * Decimal("1.2")
    assert_consistent(project)


@pytest.mark.parametrize(
    ("fee_fields", "expected_percentages"),
    [
        ({"fee_percent": "", "vat_percent": ""}, ("42.8", "20")),
        ({"fee_percent": "", "vat_percent": "0"}, ("42.8", "0")),
        ({"fee_percent": "33.3", "vat_percent": "20"}, ("33.3", "20")),
        ({"fee_percent": "39.96", "vat_percent": ""}, ("39.96", "0")),
    ],
)
def test_link_form_stores_stated_fees_and_defaults_the_rest(lead_client, lead, fee_fields, expected_percentages):
    project = make_project(5, gold=8, lead=lead)
    form = lead_client.get(f"/projects/{project.pk}/invite/").context["form"]
    assert (form["fee_percent"].value(), form["vat_percent"].value()) == (None, None)

    lead_client.post(
        f"/projects/{project.pk}/invite/", {"create": 1, "kind": "prolific", "base_reward": 1, **fee_fields}
    )
    assert project.entrances.values_list("fee_percent", "vat_percent").get() == tuple(
        map(Decimal, expected_percentages)
    )


def test_fee_correction_applies_to_past_work_and_leases_within_budget(lead_client, lead):
    project = make_project(40, gold=20, lead=lead, budget=Decimal(4), pay=Decimal("0.10"))
    link = create_prolific_link(project, base_reward="1", hits_covered=2)
    ProlificParticipant(project, link, "ann").join().work(hits=3)
    url = f"/api/projects/{project.pk}/entrances/{project.entrances.get().pk}/fees/"

    assert lead_client.patch(url, {"fee_percent": "30", "vat_percent": "0"}, "application/json").status_code == 200
    assert (get_totals(lead_client, project)["cost"], get_committed(project)) == (Decimal("1.43"), Decimal("1.56"))
    error_response = lead_client.patch(url, {"fee_percent": "200", "vat_percent": "50"}, "application/json")
    assert error_response.status_code == 400 and "Raise the budget" in error_response.text
    assert (project.entrances.get().fee_percent, get_committed(project)) == (30, Decimal("1.56"))
    assert_consistent(project)


def test_screen_out_releases_the_rest_of_the_reward():
    project = make_project(40, gold=20, budget=Decimal(10))
    link = create_prolific_link(project, base_reward="3", screen_out_reward="0.14", fee_percent="0")
    for number in range(3):
        assert ProlificParticipant(project, link, number).join().work(get_wrong_label)["exit"]["code"] == "OUT"

    assert ledger.compute_totals(project).cost == get_committed(project) == Decimal("0.42")
    assert ProlificParticipant(project, link, "fourth").join().request_hit()["hit"]
    assert_consistent(project)


@pytest.mark.parametrize(("budget", "expected_cost"), [("1.30", "1.00"), ("1.50", "1.50")])
@pytest.mark.parametrize("is_old_hit_first", [False, True])
def test_late_submit_after_pay_cut_is_accepted_only_within_budget(budget, expected_cost, is_old_hit_first):
    project = make_project(40, gold=20, budget=Decimal(budget), pay=Decimal("0.50"))
    participant = ProlificParticipant(
        project, create_prolific_link(project, base_reward="1", fee_percent="0"), "ann"
    ).join()
    old_hit = participant.work(hits=1)["hit"]
    advance_time(minutes=16)
    update_project_settings(project, None, pay=Decimal("0.40"))
    project.hits.filter(state="open").update(state="expired")
    # A newer HIT, such as the one that a worker gets when the items of the old one are no longer needed.
    Hit.objects.filter(token=old_hit["token"]).update(kind="check")
    new_hit = participant.request_hit()["hit"]
    assert new_hit["token"] != old_hit["token"]

    for hit in (old_hit, new_hit) if is_old_hit_first else (new_hit, old_hit):
        participant.submit_hit(hit)
    if is_old_hit_first and budget == "1.50":
        expected_cost = "1.40"
    assert ledger.compute_totals(project).cost == Decimal(expected_cost)
    assert get_committed(project) <= Decimal(budget)
    assert list(find_ledger_violations(project)) == []


def test_check_reports_cost_over_budget_except_an_overrun_found_by_an_upgrade():
    project = make_project(20, budget=Decimal(1))
    Annotator(project).work(hits=3)
    Project.objects.update(budget=Decimal("0.20"))
    project.refresh_from_db()
    assert list(find_ledger_violations(project)) == ["totals: the cost of 0.21 is over the budget of 0.20"]

    BudgetOverrun.objects.create(project=project, committed=get_committed(project))
    assert list(find_ledger_violations(project)) == []


def test_check_reports_a_wrong_submission_total_and_an_overpayment():
    project = make_project(40, gold=20)
    link = create_prolific_link(project, base_reward="0.14", fee_percent="0")
    ProlificParticipant(project, link, "ann").join().work(hits=3)
    payouts.create_next_payout(project, "prolific", None).payments.update(amount=Decimal("0.50"))
    project.submissions.update(hit_count=4)

    submission_id = project.submissions.get().pk
    assert list(find_ledger_violations(project)) == [
        f"submission {submission_id}: hit_count is stored as 4, but the rows give 3",
        f"submission {submission_id}: payouts hold 0.50, but its bonus is 0.07",
    ]


@pytest.mark.parametrize("uses_second_link", [False, True])
def test_new_session_gets_new_work_for_a_new_reward_or_the_no_work_code(uses_second_link):
    project = make_project(80, gold=30, budget=Decimal("2.50"))
    terms = {"base_reward": "1", "hits_covered": 2, "fee_percent": "0"}
    first_link = create_prolific_link(project, **terms)
    second_link = create_prolific_link(project, **terms) if uses_second_link else first_link
    participant = ProlificParticipant(project, first_link, "ann").join()
    participant.work(hits=2)
    assert participant.finish()["exit"]["code"] == "DONE"
    assert participant.join().request_hit()["exit"]["code"] == "DONE"

    participant.open_session(second_link, "second study", session=2)
    assert "Join the study" in participant.get(participant.link).text
    assert participant.join().work(hits=1)["exit"] is None
    assert participant.post(f"/work/{project.pk}/me/", {"finish": "1"}).status_code == 400
    participant.work(hits=1)
    assert participant.finish()["exit"]["code"] == "DONE"

    assert "cc=NONE" in participant.open_session(second_link, session=3).get(participant.link).text
    assert "cc=NONE" in participant.post(participant.link).text
    assert "cc=DONE" in participant.open_session(first_link).get(participant.link).text
    assert (project.workers.count(), ledger.compute_totals(project).cost) == (1, 2)
    assert_consistent(project)


def test_new_session_replaces_an_unfinished_one_whose_hits_become_a_bonus():
    project = make_project(40, gold=20, budget=Decimal("1.20"))
    link = create_prolific_link(project, base_reward="1", fee_percent="0")
    participant = ProlificParticipant(project, link, "ann").join()
    participant.work(hits=1)
    assert participant.open_session(link, session=2).join().request_hit()["hit"]

    assert write_bonus_file(project) == f"{participant.participant_id},0.07\n"
    assert "cc=NONE" in participant.open_session(link).get(participant.link).text
    assert_consistent(project)


def test_new_session_of_a_stopped_participant_or_in_another_browser_gets_the_no_work_code():
    project = make_project(20, gold=20)
    link = create_prolific_link(project, base_reward="1", screen_out_reward="0.14", fee_percent="0")
    participant = ProlificParticipant(project, link, "ann").join()
    participant.work(get_wrong_label)
    participant.open_session(link, session=2)

    assert "cc=NONE" in participant.post(participant.link).text
    assert "NONE" in Client().get(participant.link).text
    assert get_committed(project) == Decimal("0.14")


def test_join_rejects_session_of_another_participant():
    project = make_project(5, gold=8)
    first = ProlificParticipant(project, create_prolific_link(project, base_reward="1"), "ann").join()
    response = Client().post(first.link.replace(first.participant_id, make_prolific_id("bo")))
    assert response.status_code == 400 and "belongs to another participant" in response.text


def test_timed_out_participant_is_paid_for_each_hit_as_a_bonus(lead_client, lead):
    project = make_project(100, gold=40, lead=lead)
    participant = ProlificParticipant(
        project, create_prolific_link(project, base_reward="1", fee_percent="0"), "ann"
    ).join()
    participant.work(hits=13)
    advance_time(minutes=50)
    assert (get_totals(lead_client, project)["owed"], get_committed(project)) == (0, 1)
    advance_time(minutes=15)

    totals = get_totals(lead_client, project)
    assert (totals["rewards"], totals["owed"], get_committed(project)) == (0, Decimal("0.91"), Decimal("0.91"))
    assert write_bonus_file(project) == f"{participant.participant_id},0.91\n"
    assert participant.request_hit()["exit"]["code"] == "NONE"
    assert_consistent(project)


def test_activity_postpones_the_idle_timeout_but_not_a_stated_time_limit():
    project = make_project(100, gold=40)
    unlimited = ProlificParticipant(project, create_prolific_link(project, base_reward="1"), "unlimited").join()
    limited_link = create_prolific_link(project, base_reward="1", hits_covered=3, time_limit_minutes=90)
    slow, punctual = (ProlificParticipant(project, limited_link, name).join() for name in ("slow", "punctual"))
    punctual.work(hits=3)
    for _ in range(2):
        advance_time(minutes=43)
        unlimited.work(hits=1)
        slow.work(hits=1)

    assert punctual.request_hit()["exit"]["code"] == "DONE"
    advance_time(minutes=5)
    assert unlimited.request_hit()["hit"]
    assert slow.request_hit()["exit"]["code"] == "NONE"
    assert_consistent(project)


def test_overdue_reservations_are_released_without_request():
    project = make_project(40, gold=20)
    ProlificParticipant(project, create_prolific_link(project, base_reward="3"), "ann").join().request_hit()
    Annotator(project).next()
    assert get_committed(project) > 3
    advance_time(hours=2)

    release_all_overdue_reservations()
    assert get_committed(project) == 0
    assert_consistent(project)


def test_submission_status_change_updates_ledger(lead_client, lead):
    project = make_project(40, gold=20, lead=lead, budget=Decimal("1.10"))
    link = create_prolific_link(project, base_reward="1", hits_covered=2, fee_percent="0")
    participant = ProlificParticipant(project, link, "ann").join()
    participant.work(hits=2)
    participant.finish()
    assert set_status(lead_client, project, "timed_out").status_code == 204
    assert get_totals(lead_client, project)["cost"] == Decimal("0.14")
    payout = payouts.create_next_payout(project, "prolific", None)

    assert "paid twice" in set_status(lead_client, project, "completed").text
    payouts.void_payout(payout, None)
    update_project_settings(project, None, budget=Decimal("0.50"))
    assert "Raise the budget" in set_status(lead_client, project, "completed").text
    update_project_settings(project, None, budget=Decimal(1))
    form = {"submission": project.submissions.get().pk, "status": "completed"}
    assert "Set the status" in lead_client.post(f"/projects/{project.pk}/pay/submissions/", form, follow=True).text
    [submission] = lead_client.get(f"/api/projects/{project.pk}/submissions/").json()["results"]
    assert (submission["status"], Decimal(submission["charge"]["reward"])) == ("completed", 1)
    assert_consistent(project)


def create_label_chooser(correct_count):
    """Return a label function that is correct on the first `correct_count` of every five items."""
    answer_indexes = iter(range(10**6))
    return lambda text: get_correct_label(text) if next(answer_indexes) % 5 < correct_count else get_wrong_label(text)


def test_screen_out_applies_after_failed_quiz_and_checks():
    project = make_project(40, gold=40)
    link = create_prolific_link(project, base_reward="1", hits_covered=3, screen_out_reward="0.14", fee_percent="0")
    participant = ProlificParticipant(project, link, "ann").join()
    participant.work(create_label_chooser(3), hits=3)
    assert participant.post(f"/work/{project.pk}/me/", {"finish": "1"}).status_code == 400

    response = participant.work(create_label_chooser(3))
    totals = ledger.compute_totals(project)
    assert response["exit"]["code"] == "OUT" and response["worker"]["hits"] > 3
    assert (totals.rewards, totals.cost) == (Decimal("0.14"), response["worker"]["hits"] * Decimal("0.07"))
    assert_consistent(project)


def test_screen_out_without_reward_pays_hits_as_bonus():
    project = make_project(20, gold=20)
    participant = ProlificParticipant(project, create_prolific_link(project, base_reward="1"), "ann").join()
    completion = participant.work(get_wrong_label)["exit"]

    assert (completion["kind"], completion["code"]) == ("screened_out", "NONE")
    assert ledger.compute_totals(project).rewards == 0
    assert write_bonus_file(project) == f"{participant.participant_id},0.07\n"


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"codes": COMPLETION_CODES | {"screened_out": " done"}}, "'completed' and 'screened_out' both have the code"),
        ({"base_reward": Decimal("1.005")}, "`base_reward` cannot be 1.005"),
    ],
)
def test_create_join_link_rejects_terms_unsupported_by_prolific(terms, message):
    project = make_project(5, gold=8)
    with pytest.raises(UserError, match=message):
        create_join_link(project, None, **{"kind": "prolific", "base_reward": Decimal(1), **terms})


def test_prolific_link_requires_supported_currency():
    with pytest.raises(UserError, match="USD or GBP, got 'JPY'"):
        create_prolific_link(make_project(5, gold=8, currency="JPY"), base_reward="100")


def test_api_rejects_platform_terms_on_invitation(lead_client, lead):
    project = make_project(5, lead=lead)
    response = lead_client.post(f"/api/projects/{project.pk}/entrances/", {"base_reward": "1"}, "application/json")
    assert response.status_code == 400 and "base_reward" in response.text
    assert not project.entrances.exists()


def set_hit_times(worker, *, start, hit_seconds, gap_seconds=0):
    for hit in worker.hit_set.filter(state="submitted").order_by("pk"):
        hit.leased_at, hit.submitted_at = start, start + timedelta(seconds=hit_seconds)
        hit.save()
        start = hit.submitted_at + timedelta(seconds=gap_seconds)


@pytest.mark.parametrize(
    ("hit_count", "setup_seconds", "expected"), [(20, 0, "1.50"), (5, 0, "1.50"), (20, 600, "1.00")]
)
def test_hourly_rate_divides_reward_by_total_participant_time(hit_count, setup_seconds, expected):
    project = make_project(100, gold=40, pay=Decimal("0.20"))
    link = create_prolific_link(project, base_reward="0.50", hits_covered=20)
    participant = ProlificParticipant(project, link, "ann").join()
    participant.work(hits=hit_count)
    start = project.submissions.get().started_at + timedelta(seconds=setup_seconds)
    set_hit_times(participant.get_worker(), start=start, hit_seconds=60)

    assert rates.compute_hourly_rate(project).hourly == Decimal(expected)


def test_hourly_rate_counts_consent_and_waiting_but_no_break():
    project = make_project(40, pay=Decimal("0.10"))
    visitor, link = Client(), create_join_link(project, None, consent="Read this.")[1]
    visitor.post(link, {"name": "Ann", "opened_at": int(timezone.now().timestamp()) - 120})
    worker = project.workers.get()
    assert 120 <= worker.consent_seconds < 180
    Worker.objects.update(consent_seconds=120)
    Annotator(project, user=worker.user).work(hits=4)
    set_hit_times(worker, start=worker.joined_at, hit_seconds=45, gap_seconds=30)
    last_hit = worker.hit_set.filter(pk=worker.hit_set.filter(state="submitted").latest("pk").pk)
    last_hit.update(leased_at=F("leased_at") + timedelta(days=1), submitted_at=F("submitted_at") + timedelta(days=1))

    # 120 s of consent, four HITs of 45 s and two waits of 30 s earn 0.40.
    assert rates.compute_hourly_rate(project)[:2] == (90, Decimal("4.00"))


def test_hourly_rate_ignores_recent_simulated_hits(monkeypatch):
    monkeypatch.setattr(rates, "HIT_SAMPLE_SIZE", 2)
    project = make_project(40)
    person, simulated = Annotator(project), Annotator(project)
    person.work(hits=1)
    simulated.work(hits=3)
    project.workers.filter(pk=simulated.worker_id).update(simulated=True)
    set_hit_times(person.worker, start=person.worker.joined_at, hit_seconds=63)

    assert rates.compute_hourly_rate(project).hourly == Decimal("4.00")


def test_anonymize_worker_releases_reward_and_leases():
    project = make_project(40, gold=20)
    participant = ProlificParticipant(
        project, create_prolific_link(project, base_reward="1", fee_percent="0"), "ann"
    ).join()
    participant.work(hits=2)
    assert compute_owed_after_erasure(participant.get_worker()) == Decimal("0.14")
    workers.erase_worker(participant.get_worker(), None)

    assert get_committed(project) == Decimal("0.14")
    assert payouts.render_payout_file(project.payouts.get())[1] == f"{participant.participant_id},0.14\n"
    assert_consistent(project)


def test_erasure_preview_rounds_each_submission_as_its_payout_does():
    project = make_project(40, gold=20, pay=Decimal("0.035"))
    link = create_prolific_link(project, base_reward="1", fee_percent="0")
    participant = ProlificParticipant(project, link, "ann").join()
    participant.work(hits=1)
    participant.open_session(link, "second study").join().work(hits=1)
    worker = participant.get_worker()

    assert compute_owed_after_erasure(worker) == Decimal("0.06")
    workers.erase_worker(worker, None)
    assert ledger.compute_totals(project).paid == Decimal("0.06")
    assert compute_owed_after_erasure(project.workers.get()) == 0


def test_cost_timeline_holds_rewards_and_corrected_fees(lead_client, lead):
    project = make_project(60, gold=20, lead=lead, pay=Decimal("0.10"))
    link = create_prolific_link(project, base_reward="1", hits_covered=2, screen_out_reward="0.20")
    ProlificParticipant(project, link, "ann").join().work(hits=3)
    advance_time(minutes=20)
    ProlificParticipant(project, link, "bo").join().work(get_wrong_label)
    advance_time(minutes=20)
    Annotator(project).work(hits=2)
    url = f"/api/projects/{project.pk}/entrances/{project.entrances.get().pk}/fees/"
    lead_client.patch(url, {"fee_percent": "50", "vat_percent": "0"}, "application/json")

    work = compute_work_metrics(project)["work"]
    step_costs = [Decimal(step["cost"]) for step in work["timeline"]]
    third = len(step_costs) // 3
    # The reward and one bonus HIT, the screen-out reward, and two HITs with no fee.
    expected_costs = [Decimal("1.65"), Decimal("0.30"), Decimal("0.20")]
    assert [sum(step_costs[:third]), sum(step_costs[third:-third]), sum(step_costs[-third:])] == expected_costs
    assert Decimal(work["cost"]) == Decimal("2.15")


def test_currency_with_a_prolific_link_is_usd_or_gbp_until_anything_is_reserved(lead_client, lead):
    project = make_project(20, gold=10, lead=lead)
    link = create_prolific_link(project, base_reward="1")

    def change_currency(currency):
        return lead_client.patch(f"/api/projects/{project.pk}/", {"currency": currency}, "application/json")

    assert "must be USD or GBP" in change_currency("EUR").text
    assert change_currency("GBP").status_code == 200
    ProlificParticipant(project, link, "ann").join()
    assert change_currency("USD").status_code == 400


def test_asking_for_the_code_releases_the_unfinished_hits_pay_to_the_next_participant():
    project = make_project(40, gold=20, pay=Decimal("0.50"))
    link = create_prolific_link(project, base_reward="5", hits_covered=2, fee_percent="0")
    update_project_settings(project, None, budget=Decimal(10))
    first = ProlificParticipant(project, link, "ann").join()
    unfinished_hit = first.work(hits=2)["hit"]
    assert get_committed(project) == Decimal("5.50")

    first.finish()
    ProlificParticipant(project, link, "bo").join()

    assert first.submit_hit(unfinished_hit).status_code == 400
    assert get_committed(project) == 10
    assert_consistent(project)
