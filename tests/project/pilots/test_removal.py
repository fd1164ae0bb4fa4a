"""Anonymizing a pilot's annotator, and deleting one of its rounds."""

import pytest

from annotation.models import Worker
from annotation.selectors.project_status import get_project_status
from annotation.services.workers import erase_worker
from crowdgold.apps.pilots.services import pilots
from crowdgold_core.accounts.models import User
from crowdgold_core.exceptions import UserError
from crowdgold_core.jobs.services.queue import run_pending_tasks
from quality.selectors.pilot_arms import read_arms
from tests.factories.pilot_study import (
    assert_main_job_consistent,
    get_gold,
    get_last_round,
    get_votes,
    label_round,
    make_main_job,
    make_pilot,
)
from tests.factories.projects import SCHEME, Annotator, assert_consistent

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("erased_from", ["first round", "second round", "main job"])
def test_anonymize_annotator_applies_to_whole_pilot_and_unblocks_rounds(client, lead, admin, erased_from):
    pilot = make_pilot(lead, 2, names=["Ana", "Bo", "Cyrilla"], schemes=[SCHEME, SCHEME])
    first_round = get_last_round(pilot)
    label_round(pilot, Ana="joy fear", Bo="joy fear", Cyrilla="joy anger")
    segment_id = pilots.find_arm(pilot, 1).disputed[0].segment_id
    pilots.add_remark(pilot, 1, segment_id, pilot.annotators.get(name="Cyrilla"), "Cyrilla reads it as anger.")
    pilots.add_remark(pilot, 1, segment_id, pilot.annotators.get(name="Ana"), "It is fear.")
    main = make_main_job(pilot, lead)
    second_round = pilots.start_next_round(pilot, 1, lead)
    label_round(pilot, Ana="- fear", Bo="- fear")

    project = {"first round": first_round, "second round": second_round, "main job": main}[erased_from]
    erase_worker(project.workers.get(name="Cyrilla"), lead)
    run_pending_tasks()

    assert not User.objects.filter(name="Cyrilla").exists()
    assert not Worker.objects.filter(name__contains="Cyrilla").exists()
    client.force_login(admin)
    for path in (
        "/pilots/{}/",
        "/pilots/{}/?csv",
        "/pilots/{}/1/",
        "/api/pilots/{}/",
        "/api/pilots/{}/arms/1/remarks/",
    ):
        response = client.get(path.format(pilot.pk))
        assert (response.status_code, b"Cyrilla" in response.getvalue()) == (200, False)
    assert [remark.text for remark in pilot.remarks.all()] == ["It is fear."]
    first_arm, second_arm = read_arms(pilot)
    assert (first_arm.last.complete, second_arm.last.planned) == (True, 4)
    second_round.refresh_from_db()
    assert get_project_status(second_round).name == "done"
    assert (get_gold(main), get_votes(main)) == ({0: "joy", 1: "fear"}, {0: ["joy"] * 3, 1: ["fear"] * 2})
    assert main.workers.count() == 3
    assert pilots.start_next_round(pilot, 1, lead, everything=True).judgments == 2
    assert_consistent(second_round)
    assert_main_job_consistent(main)


def test_pilot_with_one_remaining_annotator_finishes_round_and_rejects_next(lead):
    pilot = make_pilot(lead, 2, names=["Ana", "Bo"])
    label_round(pilot, Ana="joy fear")
    erase_worker(get_last_round(pilot).workers.get(name="Bo"), lead)
    with pytest.raises(UserError, match="at least 2 annotators, and this pilot has 1"):
        pilots.start_next_round(pilot, 1, lead, everything=True)
    main = make_main_job(pilot, lead)
    assert (get_gold(main), get_votes(main)) == ({}, {0: ["joy"], 1: ["fear"]})


def test_anonymize_main_job_worker_leaves_pilot_unchanged(lead):
    pilot = make_pilot(lead, 2, names=["Ana", "Bo"])
    label_round(pilot, Ana="joy fear", Bo="joy joy")
    erase_worker(Annotator(make_main_job(pilot, lead)).worker, lead)
    assert (pilot.annotators.count(), Worker.objects.filter(left=True).count()) == (2, 1)


def test_round_deletion_is_limited_to_latest_follow_up_round_and_keeps_links(client, lead):
    pilot = make_pilot(lead, 1, names=["Ana", "Bo"])
    rounds = [get_last_round(pilot)]
    for _ in range(2):
        label_round(pilot, Ana="joy", Bo="fear")
        rounds.append(pilots.start_next_round(pilot, 1, lead))
    client.force_login(lead)
    links = [member["link"] for member in client.get(f"/api/pilots/{pilot.pk}/").json()["annotators"]]

    page = client.get(f"/projects/{rounds[0].pk}/settings/delete/").text
    assert ("links sign in through it" in page, "Delete the project" in page) == (True, False)
    first, second, third = (
        client.delete(f"/api/projects/{project.pk}/", query_params={"name": project.name}) for project in rounds
    )
    assert "Delete the whole pilot" in first.json()["detail"]
    assert f"{rounds[2].name!r} follows from this one" in second.json()["detail"]
    assert third.status_code == 204
    run_pending_tasks()
    for link in links:
        client.logout()
        assert client.post(link, follow=True).request["PATH_INFO"] == f"/pilots/{pilot.pk}/"
