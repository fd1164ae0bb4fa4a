"""An installation with all its processes and servers. Faults affect only the processes started here."""

import sqlite3
import subprocess
import tempfile
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import psutil
import psycopg2

from tests.faults.disk import mount_tmpfs
from tests.helpers.environment import find_free_port, wait_until
from tests.helpers.installation import BackgroundProcess, Installation, ServerProcess
from tests.services import PostgresServer, RedisServer, execute_admin_sql

SQLITE, POSTGRES = SETUPS = ("sqlite", "postgresql")


class FaultDeployment:
    def __init__(self, directory, has_tmpfs, postgres, redis):
        self.folder, self.own_disk, self.postgres, self.redis = directory, has_tmpfs, postgres, redis
        self.disk = directory / "disk"
        self.cli = Installation(self.disk / "home", postgres.url if postgres else "", redis.url if redis else "")
        self.cli.env["CROWDGOLD_PROXIES"] = "1"  # gives each simulated worker its own IP address
        self.port = find_free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.commands = ("serve", "worker", "scheduler") if redis else ("serve",)
        self.processes, self.logs = {}, []

    def create_log_path(self, name):
        self.logs.append(self.folder / f"{name}-{len(self.logs)}.log")
        return self.logs[-1]

    def start(self, name):
        """Start command `name`, as a service manager would. The harness restarts only commands that it has killed."""
        if name == "serve":
            workers = "2" if self.postgres else "1"
            self.processes[name] = ServerProcess(
                self.cli, self.create_log_path(name), "--workers", workers, port=self.port
            )
            self.processes[name].wait_until_ready()
        else:
            self.processes[name] = BackgroundProcess(
                [*self.cli.command, name], self.cli.build_environment(), self.create_log_path(name)
            )

    def stop(self):
        for process in self.processes.values():
            process.stop()

    def get_root_process(self, name):
        return psutil.Process(self.processes[name].popen.pid)

    def get_queue_process(self, name):
        """Return the embedded runner's or Celery's process for queue `name`, "quick" or "slow"."""
        runner = self.get_root_process("worker" if self.redis else "serve")
        return wait_until(lambda: find_process_with_open_file(runner.children(), f"worker {name} "), f"the {name} lane")

    def get_web_processes(self):
        """Return the web server's master process and its worker processes."""

        def find_web_processes():
            for child in self.get_root_process("serve").children():
                with suppress(psutil.Error):
                    if not find_process_with_open_file([child], "worker ") and child.children():
                        return child, child.children()
            return None

        return wait_until(find_web_processes, "the web processes")

    def query_rows(self, sql):
        """Run `sql` with the database driver, bypassing Crowdgold's code."""
        database = self.cli.home / "crowdgold.sqlite3"
        connection = psycopg2.connect(self.postgres.url) if self.postgres else sqlite3.connect(database, timeout=120)
        with closing(connection), connection:
            cursor = connection.cursor()
            cursor.execute(sql)
            return cursor.fetchall() if cursor.description else []

    def restart_postgres_if_stopped(self):
        """Restart PostgreSQL if needed: it shuts down when it cannot write its write-ahead log."""

        def is_available():
            with suppress(psycopg2.OperationalError, subprocess.CalledProcessError):
                if not (self.postgres.folder / "data/postmaster.pid").exists():
                    self.postgres.start()
                return self.query_rows("SELECT 1")

        wait_until(is_available, "PostgreSQL")

    def read_logs_with_tracebacks(self):
        return [log.read_text() for log in self.logs if "Traceback" in log.read_text()]


def find_process_with_open_file(processes, file_name_prefix):
    """Return the first of `processes` with an open file whose name starts with `file_name_prefix`, or None."""
    for process in processes:
        with suppress(psutil.Error):
            if any(Path(file.path).name.startswith(file_name_prefix) for file in process.open_files()):
                return process
    return None


@contextmanager
def start_deployment(setup, megabytes):
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="faults_")))
        directory.chmod(0o755)  # PostgreSQL may run as another user
        has_tmpfs = stack.enter_context(mount_tmpfs(directory / "disk", megabytes))
        postgres = redis = None
        if setup == POSTGRES:
            postgres, redis = (
                stack.enter_context(PostgresServer(parent=directory / "disk")),
                stack.enter_context(RedisServer()),
            )
            execute_admin_sql(postgres.url, f"ALTER SYSTEM SET max_wal_size = '{max(48, megabytes // 5)}MB'")
            execute_admin_sql(postgres.url, "SELECT pg_reload_conf()")
        deployment = FaultDeployment(directory, has_tmpfs, postgres, redis)
        stack.callback(deployment.stop)
        for name in deployment.commands:
            deployment.start(name)
        yield deployment
