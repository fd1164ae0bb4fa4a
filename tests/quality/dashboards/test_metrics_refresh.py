import subprocess
import sys
from datetime import timedelta

import pytest
from django.utils import timezone

from crowdgold_core.jobs.services.queue import run_pending_tasks
from quality.metrics.cache import get_cached_metrics, get_due_project_ids, refresh_metrics
from quality.models import Dashboard
from tests.factories.projects import Annotator, make_project

pytestmark = pytest.mark.django_db


def is_due_after_refresh(project, *, age_seconds, duration_seconds):
    """Record a refresh of `project` that is `age_seconds` old and took `duration_seconds`.

    Return whether another is due.
    """
    refreshed_at = timezone.now() - timedelta(seconds=age_seconds)
    Dashboard.objects.filter(project=project).update(counted_at=refreshed_at, seconds=duration_seconds)
    return project.pk in get_due_project_ids(large=False)


def test_metrics_are_refreshed_only_after_change():
    project = make_project(4)
    assert get_cached_metrics(project) == (None, None, False)
    run_pending_tasks()
    assert get_cached_metrics(project).current
    assert not is_due_after_refresh(project, age_seconds=3_600, duration_seconds=0)
    Annotator(project).work()
    assert not get_cached_metrics(project).current
    assert is_due_after_refresh(project, age_seconds=3_600, duration_seconds=0)
    run_pending_tasks()
    assert get_cached_metrics(project).figures["judgments"] == 4


def test_refresh_interval_grows_with_duration_and_without_views():
    project = make_project(4)
    refresh_metrics(project.pk)
    Annotator(project).work()
    assert not is_due_after_refresh(project, age_seconds=200, duration_seconds=10)
    assert is_due_after_refresh(project, age_seconds=600, duration_seconds=10)
    get_cached_metrics(project)
    assert is_due_after_refresh(project, age_seconds=200, duration_seconds=10)
    assert not is_due_after_refresh(project, age_seconds=50, duration_seconds=10)


def test_metrics_of_another_version_are_ignored_and_recomputed():
    project = make_project(4)
    refresh_metrics(project.pk)
    Dashboard.objects.update(counted_by="0.0.1", figures="{}")
    assert get_cached_metrics(project).figures is None
    assert is_due_after_refresh(project, age_seconds=60, duration_seconds=0)


def test_source_change_makes_dependent_metrics_stale():
    source = make_project(4)
    project = make_project(4, source=source)
    refresh_metrics(project.pk)
    Annotator(source).work()
    assert not get_cached_metrics(project).current


@pytest.mark.sqlite
def test_web_process_and_runner_do_not_import_numpy():
    script = (
        "import django, sys; django.setup(); import crowdgold.urls; from crowdgold_core.jobs import registry;"
        " registry.import_task_modules();"
        "sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_stale_metrics_warning_appears_only_after_change(client, lead):
    project = make_project(4, lead=lead)
    Annotator(project).work()
    refresh_metrics(project.pk)
    is_due_after_refresh(project, age_seconds=3_600, duration_seconds=0)
    client.force_login(lead)
    assert "These figures are" not in client.get(f"/projects/{project.pk}/labels/").text
    Annotator(project).work()
    assert "These figures are 1 h old." in client.get(f"/projects/{project.pk}/labels/").text
