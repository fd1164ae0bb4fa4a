import errno
import os
import time

import pytest
from django.conf import settings
from django.db import connection
from django.utils import timezone

from crowdgold_core.db.transactions import read_snapshot, write_transaction
from crowdgold_core.exceptions import UserError
from crowdgold_core.jobs import permissions, progress, worker_registry
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.registry import register_job
from crowdgold_core.jobs.services import execution
from crowdgold_core.jobs.services.queue import enqueue_job, run_pending_tasks
from crowdgold_core.jobs.tasks.cleanup import STALE_FILE_SECONDS, delete_expired_data
from tests.helpers.environment import make_user

pytestmark = pytest.mark.django_db


@pytest.fixture
def queued(lead):
    """Return a function that enqueues a job which calls `job_function(job)`."""

    def create_job(job_function, **options):
        return enqueue_job(register_job("test.work")(job_function), title="Export <b>", user=lead, **options)

    return create_job


def run_and_refresh_job(queued_job):
    Job.objects.update(not_before=timezone.now())
    run_pending_tasks()
    queued_job.refresh_from_db()
    return queued_job


def build_job_function(*errors):
    """Return a job function that raises each of `errors` on successive runs, then succeeds."""
    remaining_errors = list(errors)

    def execute_job(job):
        if remaining_errors:
            raise remaining_errors.pop(0)
        return {"worked": True}

    return execute_job


def test_enqueue_is_part_of_calling_transaction(queued):
    with pytest.raises(KeyError), write_transaction():
        queued(build_job_function())
        raise KeyError
    assert not Job.objects.exists()
    queued_job = run_and_refresh_job(queued(lambda job, a, b: {"sum": a + b}, a=2, b=3))
    assert (queued_job.state, queued_job.result) == ("done", {"sum": 5})


def test_run_job_ignores_duplicate_delivery(queued):
    runs = []

    def execute_job(job):
        runs.append(job.pk)
        execution.run_job(job.pk)  # the duplicate delivery, while the first is running

    queued_job = run_and_refresh_job(queued(execute_job))
    execution.run_job(queued_job.pk)
    assert runs == [queued_job.pk]


def test_job_shows_user_error_and_can_be_retried(queued, client, lead):
    queued_job = run_and_refresh_job(queued(build_job_function(UserError("Line 7 has no <text>."))))
    client.force_login(lead)
    assert "Line 7 has no &lt;text&gt;." in client.get(f"/jobs/{queued_job.pk}/").text
    client.post(f"/jobs/{queued_job.pk}/retry/")
    assert run_and_refresh_job(queued_job).result == {"worked": True}


def test_retry_requires_current_project_access(queued, client, lead):
    queued_job = run_and_refresh_job(queued(build_job_function(UserError("Nothing is agreed yet.")), project_id=10**9))
    client.force_login(lead)
    assert [client.post(f"{root}/jobs/{queued_job.pk}/retry/").status_code for root in ("", "/api")] == [403, 403]


def test_job_reports_deleted_object(queued):
    queued_job = run_and_refresh_job(queued(lambda job: Job.objects.get(pk=job.pk + 1)))
    assert (queued_job.state, "has been deleted" in queued_job.error) == ("failed", True)


def test_job_logs_and_hides_internal_error(queued, caplog):
    queued_job = run_and_refresh_job(queued(build_job_function(ValueError("internal detail"))))
    assert queued_job.state == "failed"
    assert "internal detail" in caplog.text
    assert "internal detail" not in queued_job.error


@pytest.mark.django_db(transaction=True)
def test_job_treats_invalid_sql_as_permanent_failure(queued):
    assert (
        run_and_refresh_job(queued(lambda job: connection.cursor().execute("SELECT * FROM missing"))).state == "failed"
    )


def test_job_fails_on_unserializable_result(queued):
    assert run_and_refresh_job(queued(lambda job: {"file": object()})).state == "failed"


def test_job_is_retried_after_disk_full_error(queued):
    queued_job = run_and_refresh_job(queued(build_job_function(OSError(errno.ENOSPC, "No space left on device"))))
    assert (queued_job.state, queued_job.error) == ("waiting", "The disk is full.")
    assert run_and_refresh_job(queued_job).state == "done"


def test_crashed_job_is_retried_up_to_limit(queued):
    crashed_once, crashed_repeatedly = queued(build_job_function()), queued(build_job_function())
    Job.objects.update(state="running")
    Job.objects.filter(pk=crashed_repeatedly.pk).update(crashes=execution.MAX_CRASH_COUNT - 1)
    assert run_and_refresh_job(crashed_once).state == "done"
    assert "died" in run_and_refresh_job(crashed_repeatedly).error


@pytest.mark.django_db(transaction=True)
def test_job_reports_progress_inside_read_snapshot(queued):
    def execute_job(job):
        with read_snapshot():
            job.report_progress(3, 4, "reading")
            return progress.read_progress(job.pk)

    assert run_and_refresh_job(queued(execute_job)).result == {"done": 3, "total": 4, "note": "reading"}


def test_job_page_warns_when_no_task_worker_runs(queued, client, lead):
    path = f"/jobs/{queued(build_job_function()).pk}/"
    client.force_login(lead)
    assert "No task worker is running" in client.get(path).text
    with worker_registry.register_worker(worker_registry.SLOW_QUEUE):
        worker_registry.record_heartbeat()
        assert "No task worker is running" not in client.get(path).text
    assert client.get(f"/api{path}").json()["unattended"]


def test_job_page_redirects_on_success_without_warnings(queued, client, lead):
    client.force_login(lead)
    clean_job, warning_job = (
        run_and_refresh_job(queued(lambda job, **arguments: arguments, url="/next/", warnings=warning_messages))
        for warning_messages in ([], ["Row 3"])
    )
    assert client.get(f"/jobs/{clean_job.pk}/").url == "/next/"
    assert 'data-redirect="/next/"' in client.get(f"/jobs/{clean_job.pk}/", HTTP_X_LIVE="1").text
    assert "<li>Row 3</li>" in client.get(f"/jobs/{warning_job.pk}/").text


def test_job_download_requires_project_lead_or_admin(queued, client, lead, admin, monkeypatch):
    (settings.FILES / "out.csv").write_text("a,b")
    queued_job = run_and_refresh_job(queued(lambda job: {"file": "out.csv", "name": 'go"ld\r\n.csv'}, project_id=7))
    project_lead, unrelated_lead = make_user("colleague"), make_user("stranger")
    monkeypatch.setattr(
        permissions, "_project_lead_checks", [lambda user, project_id: (user, project_id) == (project_lead, 7)]
    )
    assert client.get(f"/jobs/{queued_job.pk}/file/").status_code == 302
    client.force_login(lead)  # requested the job, but no longer leads the project
    assert client.get(f"/jobs/{queued_job.pk}/file/").status_code == 403
    for user in (project_lead, admin):
        client.force_login(user)
        response = client.get(f"/jobs/{queued_job.pk}/file/")
        assert (response.getvalue(), response["Content-Disposition"]) == (b"a,b", 'attachment; filename="go\\"ld .csv"')
    client.force_login(unrelated_lead)
    for path in (f"/jobs/{queued_job.pk}/", f"/jobs/{queued_job.pk}/file/", f"/api/jobs/{queued_job.pk}/file/"):
        assert client.get(path).status_code == 404


def test_job_download_rejects_path_traversal(queued, client, lead):
    queued_job = run_and_refresh_job(queued(lambda job: {"file": "../secret-key"}))
    client.force_login(lead)
    assert client.get(f"/jobs/{queued_job.pk}/file/").status_code == 400


def test_cleanup_keeps_lock_files_in_use(queued):
    waiting, leftover = execution.get_job_lock_path(queued(build_job_function()).pk), execution.get_job_lock_path(10**9)
    with worker_registry.register_worker(worker_registry.SLOW_QUEUE):
        for path in (waiting, leftover, *settings.RUN.glob("worker *")):
            path.touch()
            os.utime(path, (time.time() - 2 * STALE_FILE_SECONDS,) * 2)
        delete_expired_data()
        assert (waiting.exists(), leftover.exists(), len(worker_registry.list_live_workers())) == (True, False, 1)
