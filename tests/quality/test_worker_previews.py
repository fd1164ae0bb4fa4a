"""The previews of rejecting and of anonymizing a worker match the actual effects."""

from decimal import Decimal

import pytest

from annotation.models import Item, Worker
from annotation.services import workers
from crowdgold.apps.exports.tasks.exports import start_export
from crowdgold.apps.pilots.services import pilots
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.services.queue import run_pending_tasks
from quality.models import Result
from tests.factories.projects import Annotator, get_correct_label, get_wrong_label, make_project
from tests.helpers.form_client import FormClient
from tests.project.http.test_session_scope import create_pilot

pytestmark = pytest.mark.django_db


def test_rejection_preview_matches_actual_effects(lead):
    project = make_project(8, lead=lead, policy="paper")
    annotators = [Annotator(project, name) for name in ("Ana", "Ben", "Cem")]
    annotators[0].work()
    annotators[1].work()
    annotators[2].work(lambda text: get_wrong_label(text) if int(text.split()[1]) < 3 else get_correct_label(text))
    browser, worker_path = FormClient(lead), f"/projects/{project.pk}/workers/{annotators[0].worker_id}"
    assert f"{worker_path}/reject/" in browser.get(f"/projects/{project.pk}/workers/").text

    page = browser.get(f"{worker_path}/reject/", {"back": "javascript:alert(1)"})

    preview = page.context["preview"]
    assert (preview.vote_count, preview.reopened_count, preview.lost_label_count) == (8, 8, 3)
    assert "javascript:" not in page.text
    assert annotators[0].worker.state == Worker.State.ACTIVE
    browser.post(f"{worker_path}/act/", browser.fill_form(f"{worker_path}/reject/", action="reject"))
    run_pending_tasks(include_slow=False)
    assert project.items.filter(status=Item.Status.OPEN).count() == 8
    assert Result.objects.filter(project=project, label="").count() == 3


def test_anonymization_preview_lists_linked_projects_and_counts_deleted_exports(lead):
    pilot, worker = create_pilot(lead)
    second_round = pilots.start_next_round(pilot, 1, lead, everything=True)
    workers.join_project(make_project(4, pay=Decimal(0)), worker.user)
    for export_format in ("judgments", "brat", "csv"):
        start_export(worker.project, export_format, lead)
    run_pending_tasks()

    page = FormClient(lead).get(f"/projects/{worker.project_id}/workers/{worker.pk}/erase/")

    preview = page.context["preview"]
    assert (preview.linked_projects, preview.other_project_count, preview.export_count) == ([second_round], 1, 2)
    workers.erase_worker(worker, lead)
    assert Job.objects.filter(result__has_key="file").count() == 1
    assert Worker.objects.filter(name="Ana").count() == 1
