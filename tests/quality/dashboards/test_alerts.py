from datetime import timedelta
from decimal import Decimal

import pytest
from django.db.models import F

from annotation.models import Feedback
from annotation.services.assignment.no_work_reasons import NoWorkReason
from annotation.services.projects import update_project_settings
from annotation.tasks.item_creation import enqueue_item_creation
from corpus.services.imports import add_texts
from crowdgold_core.jobs import worker_registry
from crowdgold_core.jobs.models import Job
from quality.metrics.cache import refresh_metrics
from quality.services.recomputation import process_pending_recomputations
from tests.factories.dashboards import build_project_url
from tests.factories.projects import Annotator, get_correct_label, get_wrong_label, make_project


@pytest.fixture
def needs(client, admin):
    """Yield a function that returns a project's alerts, with a task worker registered.

    It asserts that the page and the API agree.
    """

    def get_alerts(project):
        refresh_metrics(project.pk)
        worker_registry.record_heartbeat()
        alerts = {alert["kind"]: alert["text"] for alert in client.get(build_project_url("api-needs", project)).json()}
        page = client.get(build_project_url("project", project)).text
        assert all(f'data-need="{kind}"' in page for kind in alerts)
        return alerts

    client.force_login(admin)
    with worker_registry.register_worker(worker_registry.SLOW_QUEUE):
        yield get_alerts


def test_healthy_project_has_no_alerts(needs):
    project = make_project(40, gold=40, crowd="public", pay=Decimal(1))
    Annotator(project).work(hits=3)
    assert needs(project) == {}


def test_overview_reports_missing_task_worker(client, admin):
    client.force_login(admin)
    assert "No task worker is running" in client.get(build_project_url("project", make_project(1))).text


def test_low_gold_alert_precedes_exhaustion(needs):
    project = make_project(100, gold=16, crowd="public")
    worker = Annotator(project)
    worker.work(hits=6)
    assert "gold_low" not in needs(project)
    worker.work(hits=1)
    assert "5 of 16 left" in needs(project)["gold_low"]
    assert worker.work() == NoWorkReason.NO_GOLD
    assert "is sent home" in needs(project)["gold_out"]
    assert "no_gold" in needs(make_project(4, crowd="public"))
    assert "The quiz alone" in needs(make_project(4, gold=5, crowd="public"))["gold_low"]


def test_suspect_gold_alert_appears_when_trusted_workers_miss_gold(needs):
    project = make_project(60, gold=16, judgments=6)
    for _ in range(6):
        Annotator(project).work(
            lambda text: get_wrong_label(text) if text.startswith("gold 3 ") else get_correct_label(text)
        )
    assert "suspect_gold" in needs(project)


def test_worker_shortage_alert_offers_lower_judgment_target(needs, client):
    project = make_project(6)
    for _ in range(2):
        Annotator(project).work()
    assert "2 have judged every item" in needs(project)["short_of_workers"]
    project.hits.update(leased_at=F("leased_at") - timedelta(hours=2))
    assert "for 2 h" in needs(project)["stalled"]
    assert "Finish with 2 judgments per item" in client.get(build_project_url("project", project)).text
    assert client.post(build_project_url("project-fewer-judgments", project), {"judgments": "two"}).status_code == 400
    client.post(build_project_url("project-fewer-judgments", project), {"judgments": "2"})
    process_pending_recomputations(project)
    assert needs(project) == {}
    assert client.get(build_project_url("api-figures", project)).json()["figures"]["agreed"] == 6


def test_alerts_report_held_workers_disputes_and_disagreements(needs):
    project = make_project(8, gold=30, judgments=2)
    spammer = Annotator(project)
    assert spammer.work(get_wrong_label) == NoWorkReason.HELD
    missed = spammer.worker.judgments.first().item
    Feedback.objects.create(project=project, item=missed, worker=spammer.worker, kind="contest")
    assert {"held_workers", "contests"} <= needs(project).keys()
    Annotator(project).work()
    Annotator(project).work(lambda text: get_correct_label(text) if text.startswith("gold") else get_wrong_label(text))
    assert "disagreements" in needs(project)


def test_taint_alert_reports_crowd_near_threshold(needs):
    project = make_project(60, gold=40)
    for _ in range(3):
        worker = Annotator(project)
        worker.work(hits=3)
        worker.work(get_wrong_label, hits=4)
    assert "3 of 3 tested workers sit near the threshold" in needs(project)["taint"]
    project.queue.bought = 10_000
    project.queue.save(update_fields=["bought"])
    assert "halted" in needs(project)


def test_alerts_report_budget_low_pay_and_pause(needs):
    project = make_project(40, judgments=1, crowd="team", budget=Decimal("0.35"))
    assert "$0.70 more" in needs(project)["budget"]
    assert Annotator(project).work() == NoWorkReason.NO_BUDGET
    assert "cannot finish another item" in needs(project)["budget"]
    project.hits.update(leased_at=F("submitted_at") - timedelta(seconds=36))
    update_project_settings(project, None, crowd="public", paused=True)
    assert "$7.00 an hour" in needs(project)["low_pay"]
    assert "paused" in needs(project)


def test_alerts_report_new_rows_and_failed_setup(needs, admin):
    project = make_project(1)
    add_texts(project.corpus, [("new", "A new row", "", {})])
    assert "new_rows" in needs(project)
    Job.objects.filter(pk=enqueue_item_creation(project, admin).pk).update(
        state=Job.State.FAILED, error="The disk is full."
    )
    assert "The disk is full." in needs(project)["set_up_failed"]
