"""Tests multiple web processes, long jobs and deletions that run concurrently with other work."""

import httpx
import pytest
from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families

from annotation.models import Judgment, Queue, Recount
from annotation.services.concurrent_deletion import skip_if_deleted
from annotation.services.project_deletion import soft_delete_project
from annotation.services.project_purge import purge_deleted_projects
from crowdgold.cli import main
from crowdgold_core.exceptions import UserError
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.services import execution
from quality.metrics.cache import get_cached_metrics
from quality.services import recomputation
from tests.factories.projects import Annotator, make_project
from tests.helpers.environment import wait_until


@pytest.mark.services
def test_dashboards_and_results_refresh_while_slow_queue_is_saturated(steerable, start_server, held_job):
    jobs = [held_job("never") for _ in range(3)]
    start_server(steerable)
    wait_until(lambda: sum(execution.is_job_running(job.pk) for job in jobs) == 2, "two jobs to run")

    project = make_project(4)
    Annotator(project).work()
    wait_until(lambda: not Recount.objects.exists(), "the recounts")
    wait_until(lambda: (get_cached_metrics(project).figures or {}).get("judgments") == 4, "the dashboard")
    assert sorted(Job.objects.filter(name="test.hold").values_list("state", flat=True)) == ["running"] * 2 + ["waiting"]


@pytest.mark.sqlite
def test_metrics_include_requests_of_all_web_processes(cli, start_server):
    server = start_server(cli, "--workers", "2")
    client = httpx.Client(base_url=server.url, headers={"Connection": "close"})
    request_count = 0

    def scrape_counts():
        families = text_string_to_metric_families(client.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        return {
            sample.labels["process"]: sample.value
            for sample in samples
            if sample.name == "crowdgold_request_seconds_count" and sample.labels["view"] == "readiness"
        }

    def send_request_and_check_both_processes():
        nonlocal request_count
        request_count += client.get("/readyz").is_success
        return len(scrape_counts()) == 2

    with client:
        wait_until(send_request_and_check_both_processes, "a request to each process")
        wait_until(lambda: all(sum(scrape_counts().values()) == request_count for _ in range(8)), "the counts")


@pytest.mark.parametrize("step", ["before its recount", "before its comparison", "half erased"])
def test_check_command_tolerates_concurrent_project_deletion(step, monkeypatch, home):
    first, deleted, last = (make_project(4, name=name) for name in ("first", "deleted", "last"))
    Annotator(deleted).work()
    Queue.objects.filter(project=last).update(bought=7)
    drain = recomputation.process_pending_recomputations

    def drain_and_delete(project):
        drain(project)
        if project == (first if step == "before its recount" else deleted):
            soft_delete_project(deleted, None)
            if step == "half erased":
                Judgment.objects.filter(project=deleted).delete()
            else:
                purge_deleted_projects()

    monkeypatch.setattr(recomputation, "process_pending_recomputations", drain_and_delete)
    result = CliRunner().invoke(main, ["check"], catch_exceptions=False)
    assert result.stdout == "last: totals: bought is stored as 7, but the rows give 0\n"

    monkeypatch.setattr(recomputation, "process_pending_recomputations", drain)
    Queue.objects.filter(project=last).update(bought=0)
    assert CliRunner().invoke(main, ["check"]).stdout == "No differences in 2 projects.\n"


def test_skip_if_deleted_raises_the_errors_of_an_existing_project(db):
    with pytest.raises(UserError), skip_if_deleted(make_project(1).pk):
        raise UserError("Another cause.")
