"""Payout files: their content, and the effects of confirming, voiding and anonymizing."""

import re
from decimal import Decimal

import pytest
from django.utils import timezone

from annotation.models import Payment, Worker
from annotation.services import workers
from annotation.services.pay import ledger, payouts
from annotation.services.pay.corrections import set_submission_statuses
from crowdgold_core.exceptions import UserError
from tests.factories.projects import Annotator, assert_consistent, make_project
from tests.helpers.participants import ProlificParticipant, create_prolific_link, make_prolific_id

pytestmark = pytest.mark.django_db


@pytest.fixture
def project(lead):
    return make_project(60, gold=30, lead=lead, pay=Decimal("0.50"))


@pytest.fixture
def link(project):
    return create_prolific_link(project, base_reward="0.50", fee_percent="0")


@pytest.fixture
def api(client, lead, project):
    client.force_login(lead)

    def send_request(method, path, body=None):
        url = f"/api/projects/{project.pk}/{path}"
        return client.get(url) if method == "GET" else client.post(url, body or {}, "application/json")

    return send_request


def create_completed_submission(project, participant_id, study_id):
    """Store a submission that is owed a bonus of 0.50, without its HITs."""
    usage = {"hit_count": 2, "earned": 1, "covered_pay": Decimal("0.50"), "status": "completed"}
    worker = Worker.objects.create(project=project, name=participant_id, platform_id=participant_id, hits=2, earned=1)
    project.submissions.create(
        worker=worker, entrance=project.entrances.get(), study_id=study_id, started_at=timezone.now(), **usage
    )


def test_bonus_files_have_one_study_valid_ids_and_at_most_200_lines(project, link, api):
    first_study, second_study = make_prolific_id("first"), make_prolific_id("second")
    for number in range(203):
        create_completed_submission(project, make_prolific_id(number), first_study if number < 201 else second_study)
    create_completed_submission(project, "test", "")

    created_payouts = [api("POST", "payouts/", {"channel": "prolific"}).json() for _ in range(3)]
    files = [api("GET", f"payouts/{payout['id']}/file/").text.splitlines() for payout in created_payouts]
    assert [(payout["study_id"], payout["remaining_files"]) for payout in created_payouts] == [
        (first_study, 2),
        (first_study, 1),
        (second_study, 0),
    ]
    assert [len(lines) for lines in files] == [200, 1, 2]
    lines = [line for file in files for line in file]
    assert len(set(lines)) == 203 and all(re.fullmatch(r"[0-9a-f]{24},0\.50", line) for line in lines)
    assert "test,0.50,USD" in payouts.render_payout_file(payouts.create_next_payout(project, "other", None))[1]


def test_pay_page_writes_all_files_with_one_line_per_participant(project, link, client, api):
    participant = ProlificParticipant(project, link, "ann")
    for study, session in (("first", 1), ("first", 2), ("second", 3)):
        participant.open_session(link, study, session).join().work(hits=2)
        participant.finish()

    assert "Wrote 2 files" in client.post(f"/projects/{project.pk}/pay/", {"channel": "prolific"}, follow=True).text
    assert {payout.study_id: payouts.render_payout_file(payout)[1] for payout in project.payouts.all()} == {
        make_prolific_id("first"): f"{participant.participant_id},1.00\n",
        make_prolific_id("second"): f"{participant.participant_id},0.50\n",
    }
    assert_consistent(project)


def test_voided_amounts_are_owed_again_and_a_confirmed_file_is_final(project, api):
    Annotator(project, "Ann").work(hits=3)
    voided_id = api("POST", "payouts/", {"channel": "other"}).json()["id"]
    assert [api("POST", f"payouts/{voided_id}/void/").json()["status"] for _ in range(2)] == ["voided", "voided"]
    assert api("GET", "ledger/").json()["totals"]["owed"] == "1.50"
    assert api("GET", f"payouts/{voided_id}/file/").status_code == 400
    assert api("POST", f"payouts/{voided_id}/confirm/").status_code == 400

    payout_id = api("POST", "payouts/", {"channel": "other"}).json()["id"]
    assert api("GET", "ledger/").json()["totals"]["unconfirmed"] == "1.50"
    assert api("POST", f"payouts/{payout_id}/confirm/").json()["status"] == "confirmed"
    assert api("POST", f"payouts/{payout_id}/void/").status_code == 400
    assert "Ann,1.50,USD" in api("GET", f"payouts/{payout_id}/file/").text
    totals = ledger.compute_totals(project)
    assert (totals.paid, totals.unconfirmed, totals.owed) == (Decimal("1.50"), 0, 0)
    assert_consistent(project)


def test_bonus_file_excludes_id_unknown_to_prolific(project, link):
    known, unknown = (ProlificParticipant(project, link, name).join() for name in ("known", "unknown"))
    for participant in (known, unknown):
        participant.work(hits=2)
    payouts.void_payout(payouts.create_next_payout(project, "prolific", None), None)
    set_submission_statuses(project, [unknown.get_worker().latest_submission.pk], "not_found", None)

    assert (
        payouts.render_payout_file(payouts.create_next_payout(project, "prolific", None))[1]
        == f"{known.participant_id},0.50\n"
    )
    assert (
        f"{unknown.participant_id},1.00"
        in payouts.render_payout_file(payouts.create_next_payout(project, "other", None))[1]
    )
    assert_consistent(project)


def test_payout_keeps_anonymized_worker_line_until_confirmed(project, link):
    participant = ProlificParticipant(project, link, "ann").join()
    participant.work(hits=3)
    participant.finish()
    payout = payouts.create_next_payout(project, "prolific", None)
    workers.erase_worker(participant.get_worker(), None)
    assert payouts.render_payout_file(payout)[1] == f"{participant.participant_id},1.00\n"
    assert_consistent(project)

    payouts.confirm_payout(payout, None)
    assert list(Payment.objects.values_list("recipient", "amount")) == [("", 1)]
    assert_consistent(project)


def test_anonymize_invited_worker_creates_payout_for_owed_amount(project):
    annotator = Annotator(project, "Ann Lee")
    annotator.work(hits=3)
    workers.erase_worker(annotator.worker, None)
    payout = project.payouts.get()
    assert "Ann Lee,1.50,USD" in payouts.render_payout_file(payout)[1]

    payouts.confirm_payout(payout, None)
    assert f"erased-{annotator.worker_id},1.50,USD" in payouts.render_payout_file(payout)[1]
    assert ledger.compute_totals(project).owed == 0
    assert_consistent(project)


def test_void_payout_moves_anonymized_worker_line_to_new_file(project, link):
    anonymized_participant, other = (ProlificParticipant(project, link, name).join() for name in ("erased", "other"))
    for participant in (anonymized_participant, other):
        participant.work(hits=2)
        participant.finish()
    payout = payouts.create_next_payout(project, "prolific", None)
    anonymized_worker = anonymized_participant.get_worker()
    workers.erase_worker(anonymized_worker, None)

    [replacement] = payouts.void_payout(payout, None)
    assert set(payout.payments.values_list("recipient", flat=True)) == {""}
    assert (replacement.study_id, payouts.render_payout_file(replacement)[1]) == (
        payout.study_id,
        f"{anonymized_participant.participant_id},0.50\n",
    )
    assert (
        payouts.render_payout_file(payouts.create_next_payout(project, "prolific", None))[1]
        == f"{other.participant_id},0.50\n"
    )
    with pytest.raises(UserError, match="has been erased"):
        set_submission_statuses(project, [anonymized_worker.latest_submission.pk], "timed_out", None)
    assert_consistent(project)
