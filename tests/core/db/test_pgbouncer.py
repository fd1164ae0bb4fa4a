"""The real command and server through a real PgBouncer in transaction mode."""

import csv
import subprocess
import sys
from contextlib import ExitStack, closing

import httpx
import psycopg2
import pytest

from crowdgold_core.accounts.services.tokens import create_token
from tests.services import PgBouncer

pytestmark = pytest.mark.services

PRINT_PLANNER_SETTINGS = """
from contextlib import nullcontext
from crowdgold.runtime.startup import load_django
load_django()
from crowdgold_core.db import sql
from crowdgold_core.db.transactions import read_snapshot, stream_rows, write_transaction
QUERY = "SELECT current_setting('enable_mergejoin')"
for context in (nullcontext, write_transaction, read_snapshot):
    for read in (sql.fetch_rows, stream_rows):
        with context():
            print(next(iter(read(QUERY, [])))[0])
print(sum(row[0] for row in stream_rows("SELECT n FROM generate_series(1, %s) n", [300_000]) if row[0] % 100_000 == 0
          and sql.fetch_rows("SELECT 1", [])))
"""


@pytest.fixture
def pooled_cli(cli):
    with PgBouncer(cli.env["DATABASE_URL"]) as pooler:
        cli.env |= {"DATABASE_URL": pooler.url, "REDIS_URL": ""}
        assert find_leaked_state(pooler.url) == []  # also opens every server connection of the pool
        yield cli
        assert find_leaked_state(pooler.url) == []


def find_leaked_state(url):
    """Return the session settings and cursors visible to another client on any of the pool's three server
    connections.
    """
    query = (
        "SELECT name FROM pg_settings WHERE source = 'session' AND setting != reset_val AND name NOT IN"
        " ('application_name', 'client_encoding', 'DateStyle', 'TimeZone')"  # PgBouncer restores these for each client
        " UNION ALL SELECT name FROM pg_cursors"
    )
    with ExitStack() as stack:
        rows = []
        for _ in range(3):
            client = stack.enter_context(closing(psycopg2.connect(url)))
            stack.callback(client.rollback)  # or PgBouncer would close the server connection
            cursor = client.cursor()
            cursor.execute(query)  # the transaction stays open, so the next client gets another connection
            rows += cursor.fetchall()
    return rows


def test_pgbouncer_queries_apply_planner_settings_without_leaking(pooled_cli):
    command = [sys.executable, "-c", PRINT_PLANNER_SETTINGS]
    result = subprocess.run(command, env=pooled_cli.build_environment(), capture_output=True, text=True)
    assert result.stdout.split() == ["off"] * 6 + ["600000"], result.stderr


def test_pgbouncer_supports_import_export_backup_and_api(pooled_cli, tmp_path, start_server, lead):
    labels = ["joy", "fear"]
    rows = [[n, f"Text number {n}.", worker, labels[n % 2]] for n in range(700) for worker in "abc"]
    with (tmp_path / "judged.csv").open("w") as file:
        csv.writer(file).writerows([["item", "text", "worker", "label"], *rows])

    pooled_cli("import-annotations", "study", "--format", "table", tmp_path / "judged.csv")
    pooled_cli("export", "study", "--format", "judgments", "--out", tmp_path / "exported.csv")
    with (tmp_path / "exported.csv").open(encoding="utf-8-sig") as file:
        exported = sorted((row["item"], row["worker"], row["label"]) for row in csv.DictReader(file))
    assert exported == sorted((str(item), worker, label) for item, _, worker, label in rows)
    assert pooled_cli("check").stdout == "No differences in 1 project.\n"
    pooled_cli("backup", tmp_path / "backup.zip")

    server = start_server(pooled_cli)
    headers = {"Authorization": f"Bearer {create_token(lead, 'test')}"}
    assert httpx.post(f"{server.url}/api/corpora/", json={"name": "new"}, headers=headers).status_code == 201
