"""Temporary PostgreSQL and Redis servers on free loopback ports.

`python -m tests.services COMMAND...` runs a command with DATABASE_URL and REDIS_URL pointing at them.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import psycopg2

from tests.helpers.environment import find_free_port, skip_unless, wait_until


def replace_database_name(url, name):
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}/{name}" + (f"?{parts.query}" if parts.query else "")


def execute_admin_sql(url, sql):
    with closing(psycopg2.connect(url)) as connection:
        connection.autocommit = True
        connection.cursor().execute(sql)


class PostgresServer:
    def __init__(self, password="throwaway", parent=None, durable=False):
        self.password, self.parent, self.durable = password, parent, durable
        search_paths = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
        self.pg_ctl = shutil.which("pg_ctl", path=os.pathsep.join(search_paths))
        skip_unless(self.pg_ctl, "PostgreSQL is not installed")
        self.port = find_free_port()
        self.url = f"postgresql://crowdgold:{quote(password, safe='')}@127.0.0.1:{self.port}/crowdgold"
        self.user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root

    def _run_pg_ctl(self, *arguments):
        command = [self.pg_ctl, *arguments, "--pgdata", self.folder / "data", "--silent"]
        subprocess.run(command, check=True, cwd=self.folder, user=self.user)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder} -c fsync={self.durable}"
        self._run_pg_ctl("start", "--log", self.folder / "log", "-o", options)

    def stop(self):
        """Stop the server without a clean shutdown, as in a crash."""
        if (self.folder / "data/postmaster.pid").exists():
            self._run_pg_ctl("stop", "--mode", "immediate")

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="postgres_", dir=self.parent))
        if self.user:
            shutil.chown(self.folder, self.user)
        (self.folder / "password").write_text(self.password)
        options = "--username crowdgold --pwfile password --auth password --encoding UTF8 --locale C.UTF-8 --no-sync"
        self._run_pg_ctl("init", "-o", options)
        self.start()
        execute_admin_sql(replace_database_name(self.url, "postgres"), "CREATE DATABASE crowdgold")
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder)


class RedisServer:
    def __init__(self):
        skip_unless(shutil.which("redis-server"), "Redis is not installed")
        self.port = find_free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def run_command(self, command):
        return subprocess.run(["redis-cli", "-p", str(self.port), command], capture_output=True, text=True).stdout

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=tempfile.gettempdir())
        wait_until(lambda: "PONG" in self.run_command("ping"), "Redis")

    def stop(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()


def is_port_open(port):
    with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


def find_server_program(name):
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
    skip_unless(path, f"{name} is not installed")
    return path


class PgBouncer:
    """Pools `database_url` in transaction mode. Consecutive transactions get different server connections."""

    def __init__(self, database_url):
        self.program = find_server_program("pgbouncer")
        self.database = urlsplit(database_url)
        self.port = find_free_port()
        self.url = f"postgresql://{self.database.username}@127.0.0.1:{self.port}/pooled"

    def __enter__(self):
        self.directory = Path(tempfile.mkdtemp(prefix="pgbouncer_"))
        target = (
            f"host={self.database.hostname} port={self.database.port or 5432} dbname={self.database.path[1:]} "
            f"user={self.database.username} password={unquote(self.database.password)}"
        )
        configuration = self.directory / "pgbouncer.ini"
        configuration.write_text(
            f"[databases]\npooled = {target}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\n"
            "unix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 3\n"
            "server_round_robin = 1\n"
        )
        self.directory.chmod(0o755)
        user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self.process = subprocess.Popen([self.program, "--quiet", configuration], user=user, cwd=self.directory)
        wait_until(lambda: is_port_open(self.port), "PgBouncer")
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.directory)


if __name__ == "__main__":
    with PostgresServer() as database, RedisServer() as broker:
        sys.exit(
            subprocess.call(sys.argv[1:], env=os.environ | {"DATABASE_URL": database.url, "REDIS_URL": broker.url})
        )
