import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from django.db import DatabaseError, connection

from crowdgold_core.accounts.models import AuditEvent
from crowdgold_core.accounts.services import audit
from crowdgold_core.db.transactions import bulk_insert_mode, insert_rows, read_snapshot, stream_rows, write_transaction
from crowdgold_core.file_locks import is_file_locked
from tests.factories.projects import make_project
from tests.helpers.environment import wait_until

pytestmark = pytest.mark.django_db(transaction=True)


def run_in_threads(function, times=1):
    def call_and_close_connection(_):
        try:
            return function()
        finally:
            connection.close()

    with ThreadPoolExecutor(times) as pool:
        return list(pool.map(call_and_close_connection, range(times)))


def get_audit_actions():
    return list(AuditEvent.objects.order_by("pk").values_list("action", flat=True))


def test_write_transaction_prevents_lost_updates_across_threads_and_processes(cli):
    audit.record_event(None, "count", project_id=0)
    increment_script = """
from crowdgold_core.accounts.models import AuditEvent
from crowdgold_core.db.transactions import write_transaction
for _ in range(40):
    with write_transaction():
        seen = AuditEvent.objects.select_for_update().get().project_id
        AuditEvent.objects.update(project_id=seen + 1)
"""
    setup_script = (
        "from crowdgold.runtime.startup import initialize_data_directory;"
        " initialize_data_directory(); print(flush=True)"
    )
    other_process = subprocess.Popen(
        [sys.executable, "-c", setup_script + increment_script], env=cli.build_environment(), stdout=subprocess.PIPE
    )
    other_process.stdout.readline()
    run_in_threads(lambda: exec(increment_script, {}), times=4)
    other_process.communicate()
    assert AuditEvent.objects.get().project_id == 5 * 40


@pytest.mark.sqlite
def test_writer_lock_does_not_starve_waiting_writer(cli, home):
    script = (
        "import crowdgold.runtime.startup as s; s.initialize_data_directory(); import"
        " crowdgold_core.accounts.services.audit as a; a.record_event(None, 'waited')"
    )
    with write_transaction():
        other_process = subprocess.Popen([sys.executable, "-c", script], env=cli.build_environment())
        wait_until(lambda: is_file_locked(home / "crowdgold.sqlite3-next"), "the other process to queue")
    audit.record_event(None, "came back")
    other_process.wait()
    assert get_audit_actions() == ["waited", "came back"]


def test_nested_write_transaction_rolls_back_to_savepoint():
    with write_transaction():
        audit.record_event(None, "kept")
        with pytest.raises(KeyError), write_transaction():
            audit.record_event(None, "undone")
            raise KeyError
    with pytest.raises(KeyError), write_transaction():
        audit.record_event(None, "undone too")
        raise KeyError
    run_in_threads(lambda: audit.record_event(None, "the lock was freed"))
    assert get_audit_actions() == ["kept", "the lock was freed"]


def test_read_snapshot_is_isolated_and_does_not_block_writers():
    audit.record_event(None, "before")
    with read_snapshot():
        assert get_audit_actions() == ["before"]
        run_in_threads(lambda: audit.record_event(None, "during"))
        assert get_audit_actions() == ["before"]
    assert get_audit_actions() == ["before", "during"]


def test_read_snapshot_is_nonblocking_and_read_only():
    write_started, read_finished = threading.Event(), threading.Event()

    def hold_write_transaction():
        with write_transaction():
            audit.record_event(None, "unfinished")
            write_started.set()
            read_finished.wait()

    writer = threading.Thread(target=run_in_threads, args=[hold_write_transaction])
    writer.start()
    write_started.wait()
    with read_snapshot():
        visible_actions = get_audit_actions()
    read_finished.set()
    writer.join()
    assert visible_actions == []
    with pytest.raises(DatabaseError), read_snapshot():
        audit.record_event(None, "not allowed")
    audit.record_event(None, "allowed again")
    assert get_audit_actions() == ["unfinished", "allowed again"]


def test_insert_rows_matches_orm_storage():
    timestamp = datetime(2020, 2, 29, 23, 59, 1, 5, tzinfo=UTC)
    insert_rows(AuditEvent, ["action", "time", "details"], (("100% 'é'", timestamp, {"n": n}) for n in range(2_500)))
    insert_rows(AuditEvent, ["action"], [["defaults"]])
    assert AuditEvent.objects.filter(action="100% 'é'", time=timestamp, details__n=2_499).count() == 1
    assert AuditEvent.objects.get(action="defaults").details == {}
    streamed = stream_rows("SELECT action FROM accounts_auditevent WHERE action <> %s", ["defaults"])
    assert list(streamed) == [("100% 'é'",)] * 2_500


def test_bulk_insert_mode_keeps_durability_and_resets_on_error():
    def read_pragmas():
        sqlite = ("synchronous", "cache_size", "temp_store", "wal_autocheckpoint")
        names = sqlite if connection.vendor == "sqlite" else ()
        return [connection.cursor().execute(f"PRAGMA {name}").fetchone()[0] for name in names]

    default_values = read_pragmas()
    with pytest.raises(ZeroDivisionError), bulk_insert_mode():
        bulk_values = read_pragmas()
        audit.record_event(None, "kept")
        1 / 0  # noqa: B018
    assert bulk_values[:1] == default_values[:1]
    assert all(
        bulk_value != default_value
        for bulk_value, default_value in zip(bulk_values[1:], default_values[1:], strict=True)
    )
    assert read_pragmas() == default_values
    assert run_in_threads(get_audit_actions) == [["kept"]]


def test_postgresql_planner_settings_survive_rollback():
    def read_page_cost():
        with suppress(ZeroDivisionError), write_transaction():
            1 / 0  # noqa: B018
        return next(stream_rows("SELECT current_setting('random_page_cost')"))[0]

    if connection.vendor == "postgresql":
        assert run_in_threads(read_page_cost) == ["1.1"]


def test_postgresql_statistics_reflect_new_corpus_and_project():
    if connection.vendor == "postgresql":
        make_project(300)
        connection.cursor().execute("ANALYZE corpus_document, annotation_item")
        project = make_project(2_500)
        for rows in (project.corpus.documents.all(), project.items.all()):
            assert json.loads(rows.explain(format="json"))[0]["Plan"]["Plan Rows"] > 1_000
