"""Tests the behaviour specific to RHEL 9 and macOS, as far as it can be reproduced on Linux."""

import fcntl
import re
import sys

import httpx
import pytest

from crowdgold_core.accounts.models import AuditEvent
from crowdgold_core.accounts.services import audit
from crowdgold_core.db import sql
from crowdgold_core.formats.durability import sync_file
from crowdgold_core.jobs.models import Job
from quality.metrics.cache import get_cached_metrics
from tests.factories.projects import make_project
from tests.helpers.environment import REPOSITORY_ROOT, wait_until

RUN_WITH_SQLITE_3_34 = """
import sqlite3
sqlite3.sqlite_version, sqlite3.sqlite_version_info = "3.34.1", (3, 34, 1)
from crowdgold.cli import main
main()
"""


@pytest.mark.sqlite
def test_startup_rejects_old_sqlite_before_creating_database(new_installation):
    installation = new_installation()
    installation.command = [sys.executable, "-c", RUN_WITH_SQLITE_3_34]
    result = installation("user", "list", check=False)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "needs SQLite 3.35 or later, but this Python uses 3.34.1" in result.stderr
    assert not list(installation.home.glob("*.sqlite3"))


@pytest.mark.sqlite
def test_sqlite_flushes_the_drive_cache_on_commit(db):
    assert (sql.fetch_rows("PRAGMA fullfsync", []), sql.fetch_rows("PRAGMA synchronous", [])) == ([(1,)], [(2,)])


def test_sync_file_uses_full_sync_where_the_system_has_it(monkeypatch, tmp_path):
    commands = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda file, command: commands.append(command))
    with (tmp_path / "file").open("w") as file:
        sync_file(file)
    assert commands == [51]


def test_server_runs_pages_jobs_and_periodic_tasks_with_spawn(steerable, start_server):
    steerable.env["TEST_START_METHOD"] = "spawn"
    project = make_project(4)
    job = Job.objects.create(name="test.report-fork")
    audit.record_event(None, "pending")
    server = start_server(steerable)

    finished_job = wait_until(Job.objects.filter(pk=job.pk, state="done").first, "the job")
    assert finished_job.result == {"is_forked": False}
    wait_until(AuditEvent.objects.filter(action="drained").exists, "the quick chore")
    wait_until(lambda: get_cached_metrics(project).current, "the slow chore")
    assert httpx.post(f"{server.url}/api/corpora/", json={}).status_code == 401
    assert "Traceback" not in "".join(process.output for process in [server, *server.beside.values()])


def test_install_instructions_never_use_registry_package_name():
    paths = [
        REPOSITORY_ROOT / "README.md",
        *REPOSITORY_ROOT.glob("docs/**/*.md"),
        *REPOSITORY_ROOT.glob("templates/**/*.html"),
    ]
    packages = [path.parent for path in REPOSITORY_ROOT.glob("*/__init__.py") if path.parent.name != "tests"]
    paths += [path for package in packages for path in package.rglob("*.py")]
    install_pattern = re.compile(r"crowdgold\[|(pip|pipx|tool) install\s+(-\S+\s+)*['\"]?crowdgold\b")
    assert len(paths) > 100
    assert [path for path in paths if install_pattern.search(path.read_text())] == []
