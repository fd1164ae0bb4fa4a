"""Runs the `crowdgold` command and server in subprocesses."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress

import httpx

from tests.helpers.environment import find_free_port, wait_until


class Installation:
    """A data directory and its database, specified by environment variables."""

    def __init__(self, home, database_url="", redis_url=""):
        self.home = home
        self.command = [sys.executable, "-m", "crowdgold"]
        self.env = {"CROWDGOLD_HOME": str(home), "DATABASE_URL": database_url, "REDIS_URL": redis_url}

    def build_environment(self, extra=None):
        return os.environ | self.env | (extra or {})

    def __call__(self, *arguments, check=True, env=None, **options):
        """Run the command with `arguments`.

        Assert that it prints no traceback and, if `check` is true, that it succeeds.
        """
        command = [*self.command, *map(str, arguments)]
        result = subprocess.run(command, env=self.build_environment(env), capture_output=True, text=True, **options)
        assert "Traceback (most recent call last)" not in result.stderr, result.stderr
        assert not check or result.returncode == 0, result.stderr
        return result


class BackgroundProcess:
    """A long-running command in its own process group, with its output written to a log file."""

    def __init__(self, command, env, log):
        self.log = log
        with log.open("w") as output:
            self.popen = subprocess.Popen(command, env=env, stdout=output, stderr=output, start_new_session=True)

    @property
    def output(self):
        return self.log.read_text()

    def stop(self):
        with suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()


class ServerProcess(BackgroundProcess):
    def __init__(self, installation, log, *arguments, port=None, env=None):
        self.port = port or find_free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.beside = {}  # Celery's processes, by command
        command = [*installation.command, "serve", "--port", str(self.port), *arguments]
        super().__init__(command, installation.build_environment(env), log)

    def wait_until_ready(self):
        def is_healthy():
            assert self.popen.poll() is None, self.output
            with suppress(httpx.TransportError):
                return httpx.get(f"{self.url}/healthz", trust_env=False, verify=False).is_success

        wait_until(lambda: is_healthy() and "://" in self.output, "the server")
        return self

    @property
    def link(self):
        """The URL that `serve` printed."""
        return re.search(r"https?://\S+", self.output)[0]

    def sign_in(self, page, user):
        """Set a session cookie for `user` in the browser `page`, bypassing the login form."""
        from django.test import Client

        client = Client()
        client.force_login(user)
        page.context.add_cookies([{"name": "sessionid", "value": client.cookies["sessionid"].value, "url": self.url}])
