"""What voiding, erasing and deleting do about unpaid work, and what the lead is told first."""

import shutil
from decimal import Decimal

import pytest

from annotation.models import Payment
from annotation.services import workers
from annotation.services.pay import ledger, payouts
from annotation.services.project_deletion import soft_delete_project
from annotation.services.projects import update_project_settings
from crowdgold.backups.writer import write_backup
from crowdgold_core.jobs.services.queue import run_pending_tasks
from tests.factories.pilot_study import get_last_round, label_round, make_main_job, make_pilot
from tests.factories.projects import Annotator, assert_consistent, make_project
from tests.helpers.form_client import FormClient
from tests.helpers.participants import ProlificParticipant, create_prolific_link
from tests.project.backups.test_anonymization import find_files_containing


@pytest.fixture
def erased_participant(home, lead):
    """Their id is in a pending payout of 1.00, and in a backup that was written after their erasure."""
    project = make_project(40, gold=20, lead=lead, pay=Decimal("0.50"))
    participant = ProlificParticipant(project, create_prolific_link(project, base_reward="0.50"), "ana").join()
    participant.work(hits=3)
    participant.finish()
    workers.erase_worker(participant.get_worker(), lead)
    write_backup(home / "backups" / "pending.zip")
    run_pending_tasks()
    assert find_files_containing(home / "backups", participant.participant_id)
    yield participant
    shutil.rmtree(home / "backups")


@pytest.mark.parametrize("interface", ["page", "api"])
def test_voiding_can_remove_an_erased_id_and_leave_the_amount_owed(erased_participant, client, lead, home, interface):
    project = erased_participant.project
    client.force_login(lead)
    payouts_url = f"/api/projects/{project.pk}/payouts/"
    [payout] = client.get(payouts_url).json()["results"]
    assert payout["erased_id_count"] == 1

    if interface == "page":
        assert "Void and remove erased ids" in client.get(f"/projects/{project.pk}/pay/").text
        client.post(f"/projects/{project.pk}/pay/", {"void_and_remove_ids": payout["id"]})
    else:
        client.post(f"{payouts_url}{payout['id']}/void/", {"remove_erased_ids": True}, "application/json")
    run_pending_tasks()

    assert find_files_containing(home, erased_participant.participant_id) == []
    assert list(Payment.objects.values_list("recipient", flat=True)) == [""]
    assert ledger.compute_totals(project).owed == 1
    next_payout = client.post(payouts_url, {"channel": "other"}, "application/json").json()
    assert next_payout["erased_id_count"] == 0
    assert f"{project.workers.get().name},1.00,USD" in client.get(f"{payouts_url}{next_payout['id']}/file/").text
    assert client.post(f"{payouts_url}{next_payout['id']}/void/").json()["replacements"] == []
    assert_consistent(project)


def test_deleting_a_project_removes_the_erased_ids_that_its_payouts_kept(erased_participant, lead, home):
    soft_delete_project(erased_participant.project, lead)
    run_pending_tasks()

    assert find_files_containing(home, erased_participant.participant_id) == []


def test_deletion_page_and_command_name_the_unpaid_work(cli, lead):
    project = make_project(40, gold=20, lead=lead, pay=Decimal("0.50"))
    page_path = f"/projects/{project.pk}/settings/delete/"
    assert "may not have been paid" not in FormClient(lead).get(page_path).text
    annotator = Annotator(project)
    annotator.work(hits=3)
    payouts.create_next_payout(project, "other", lead)
    annotator.work(hits=1)
    ProlificParticipant(project, create_prolific_link(project, base_reward="2"), "ana").join().work(hits=1)

    expected_warning = (
        "has $0.50 that is owed and in no payment file; $1.50 in files that are not confirmed as paid;"
        " 1 submission with HITs and no code yet."
    )
    assert expected_warning in FormClient(lead).get(page_path).text
    assert expected_warning in cli("project", "delete", project.name, input="n\n", check=False).stderr


def test_pilot_previews_include_what_each_linked_project_owes(lead):
    pilot = make_pilot(lead, 8, size=4)
    first_round = get_last_round(pilot)
    update_project_settings(first_round, lead, pay=Decimal("0.25"))
    label_round(pilot, **dict.fromkeys(("Ana", "Bo", "Cy"), "joy " * 8))
    main_job = make_main_job(pilot, lead)
    update_project_settings(main_job, lead, pay=Decimal("0.40"), currency="GBP")
    Annotator(main_job, user=pilot.annotators.get(name="Ana")).work(lambda text: "joy", hits=1)
    worker = first_round.workers.get(name="Ana")

    assert "$0.75 that is owed" in FormClient(lead).get(f"/pilots/{pilot.pk}/").text
    page = FormClient(lead).get(f"/projects/{first_round.pk}/workers/{worker.pk}/erase/")
    assert "owed $0.25." in page.text and "owed £0.40 in main." in page.text
    workers.erase_worker(worker, lead)
    payments = Payment.objects.order_by("amount").values_list("recipient", "amount")
    assert list(payments) == [("Ana", Decimal("0.25")), ("Ana", Decimal("0.40"))]
