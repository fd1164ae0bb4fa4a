"""Tests startup, shutdown and crash recovery with real server and task worker processes."""

import os
import signal
import socket
import stat
import subprocess
from contextlib import suppress

import httpx
import psutil
import pytest
from django.conf import settings

from crowdgold_core.accounts.models import AuditEvent
from crowdgold_core.accounts.services import audit
from crowdgold_core.jobs import progress, worker_registry
from crowdgold_core.jobs.models import Job
from tests.helpers.environment import REPOSITORY_ROOT, find_free_port, wait_until
from tests.services import RedisServer


def wait_for_job_pid(job, excluded_pid=None):
    def get_reported_pid():
        pid = int(progress.read_progress(job.pk)["note"].rpartition(" ")[2] or 0)
        return pid != excluded_pid and pid

    return wait_until(get_reported_pid, "the job to run")


def release_job(job):
    (settings.FILES / job.arguments["until"]).touch()
    wait_until(Job.objects.filter(pk=job.pk, state="done").exists, "the job to finish")


def wait_for_periodic_task():
    audit.record_event(None, "pending")
    return wait_until(lambda: not AuditEvent.objects.filter(action="pending").exists(), "the chore")


def has_exited(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_jobs_resume_after_any_process_is_killed(steerable, start_server, held_job):
    server = start_server(steerable)
    jobs = [held_job("go") for _ in range(5)]
    first_pid = wait_for_job_pid(jobs[0])
    assert wait_for_periodic_task(), "while long jobs fill the slow lane"

    os.kill(first_pid, signal.SIGKILL)
    second_pid = wait_for_job_pid(jobs[0], excluded_pid=first_pid)

    parents = [server, *filter(None, [server.beside.get("worker")])]
    children = [child for parent in parents for child in psutil.Process(parent.popen.pid).children()]
    descendants = [member for child in children for member in [child, *child.children(recursive=True)]]
    for child in children:
        child.kill()
    wait_until(lambda: all(map(has_exited, descendants)), "the children of the killed to die too")
    wait_for_job_pid(jobs[0], excluded_pid=second_pid)
    server.wait_until_ready()
    for job in jobs:
        release_job(job)
    assert wait_for_periodic_task()

    descendants = psutil.Process(server.popen.pid).children(recursive=True)
    server.popen.kill()
    wait_until(lambda: all(map(has_exited, descendants)), "no process to outlive the server")


def test_jobs_resume_after_redis_flush_or_outage(steerable, start_server, held_job):
    with RedisServer() as broker:
        steerable.env["REDIS_URL"] = broker.url
        server = start_server(steerable)
        release_job(held_job("before"))
        assert "OK" in broker.run_command("flushall")
        release_job(held_job("after a flush"))

        broker.stop()
        waiting = held_job("during the outage")
        wait_until(lambda: "Redis is not answering" in server.beside["scheduler"].output, "the scheduler to notice")
        assert httpx.get(f"{server.url}/readyz").status_code == 200
        broker.start()
        release_job(waiting)
        assert wait_for_periodic_task()
        assert sorted(worker.lane for worker in worker_registry.list_live_workers()) == ["quick", "slow"]


def test_serve_prints_one_setup_link_and_exits_cleanly(new_installation, start_server):
    installation = new_installation()
    server = start_server(installation)
    assert server.output.count("://") == 1
    assert "Create the account" in httpx.get(server.link).text
    assert httpx.get(f"{server.url}/static/js/shell.js").headers["Content-Type"].startswith("text/javascript")
    assert stat.S_IMODE((installation.home / "secret-key").stat().st_mode) == 0o600
    server.popen.send_signal(signal.SIGINT)
    assert server.popen.wait() == 0
    assert "Traceback" not in server.output


def test_concurrent_commands_migrate_once(new_installation):
    installation = new_installation()
    processes = [
        subprocess.Popen([*installation.command, "user", "list"], env=installation.build_environment())
        for _ in range(3)
    ]
    assert [process.wait() for process in processes] == [0, 0, 0]


@pytest.mark.sqlite
def test_startup_errors_are_one_line(new_installation, tmp_path):
    installation = new_installation()
    (tmp_path / "file").touch()
    with socket.create_server(("127.0.0.1", 0)) as bound_socket:
        error_cases = [
            (["serve", "--port", bound_socket.getsockname()[1]], {}, "Address already in use"),
            (["serve", "--public-url", "label.example.org"], {}, "must look like https://"),
            (["worker"], {}, "Set REDIS_URL"),
            (["user", "list"], {"CROWDGOLD_HOME": str(tmp_path / "file/home")}, "Cannot use the data folder"),
            (["user", "list"], {"DATABASE_URL": f"postgres://u:secret@127.0.0.1:{find_free_port()}/x"}, "refused"),
            (["serv"], {}, "No such command"),
        ]
        for arguments, env, expected in error_cases:
            result = installation(*arguments, env=env, check=False)
            assert (result.returncode != 0, result.stderr.count("\n"), "secret" in result.stderr) == (True, 1, False)
            assert expected in result.stderr


@pytest.mark.sqlite
def test_manage_py_runs_deployment_and_consistency_checks(cli):
    def run_manage_py(*arguments, **env):
        command = [cli.command[0], REPOSITORY_ROOT / "manage.py", *arguments]
        environment = cli.build_environment(env | {"DJANGO_SETTINGS_MODULE": "crowdgold.settings"})
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    deploy = run_manage_py("check", "--deploy", CROWDGOLD_PUBLIC_URL="https://label.example.org")
    assert (deploy.stdout, deploy.stderr) == ("System check identified no issues (0 silenced).\n", "")
    assert run_manage_py("check").stdout == cli("check").stdout
