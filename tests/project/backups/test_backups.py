import json
import random
import sqlite3
import stat
import threading
from contextlib import closing
from zipfile import ZipFile

import httpx
import pytest
from django.conf import settings
from django.db import connection
from django.test import Client

from corpus.models import Document
from crowdgold.backups.restore import restore_backup
from crowdgold.backups.validation import validate_backup
from crowdgold.backups.writer import write_backup
from crowdgold_core.accounts.models import AuditEvent, User
from crowdgold_core.accounts.services import audit
from crowdgold_core.accounts.services.users import create_annotator
from crowdgold_core.db.transactions import write_transaction
from crowdgold_core.exceptions import UserError
from crowdgold_core.jobs.models import Job


def read_backup_contents(path):
    """Return every row and file of the backup at `path`. JSON columns are parsed, because PostgreSQL reformats them."""

    def parse_cell(cell):
        try:
            return json.loads(cell) if isinstance(cell, str) and cell[:1] in '[{"' else cell
        except ValueError:
            return cell

    def parse_rows(data):
        return [[parse_cell(cell) for cell in json.loads(line)] for line in data.splitlines()]

    with ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist() if name != "manifest.json"}
    return {name: parse_rows(data) if name.startswith("tables/") else data for name, data in members.items()}


def rewrite_backup_member(path, member, edit):
    output_path = path.with_name("edited.zip")
    with ZipFile(path) as source, ZipFile(output_path, "w") as target:
        for name in source.namelist():
            if (data := edit(source.read(name)) if name == member else source.read(name)) is not None:
                target.writestr(name, data)
    return output_path


@pytest.fixture
def backup(home, admin, tmp_path):
    audit.record_event(admin, "first")
    (settings.FILES / "kept.txt").write_text("kept")
    write_backup(tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def test_backup_round_trips_across_database_backends(cli, new_installation, start_server, tmp_path):
    """With DATABASE_URL set, this restores from PostgreSQL to SQLite, then to another PostgreSQL database."""
    cli("demo")
    worker = Client()
    worker.force_login(create_annotator('Zoë 🚀 "\\\n\u2028'))
    audit.record_event(None, "odd", big=2**62, small=0.1, nothing=None, text="%s \t é")
    (settings.FILES / "models").mkdir(exist_ok=True)
    (settings.FILES / "models/é.bin").write_bytes(bytes(range(256)))
    first, second, third = (tmp_path / f"{name}.zip" for name in ("first", "second", "third"))
    cli("backup", first)
    assert stat.S_IMODE(first.stat().st_mode) == 0o600
    for source, target, target_installation in [
        (first, second, new_installation(sqlite=True)),
        (second, third, new_installation()),
    ]:
        target_installation("restore", source)
        target_installation("backup", target)
        assert read_backup_contents(target) == read_backup_contents(first)
    assert len(read_backup_contents(third)["tables/corpus_document.jsonl"]) == Document.objects.count() > 100
    target_installation("check")
    target_installation("user", "invite")  # new rows get new ids
    server = start_server(target_installation)
    assert "Zoë" in httpx.get(f"{server.url}/api/me/", cookies={"sessionid": worker.session.session_key}).text
    assert "Stop its server" in target_installation("restore", first, "--overwrite", check=False).stderr


def test_write_backup_uses_consistent_snapshot(home, tmp_path):
    written = []

    def write_related_rows():
        with write_transaction():
            audit.record_event(None, "pair")
            Job.objects.create(name="pair")
        written.append(connection.close())

    def write_between_tables(execute, sql, *arguments):
        if 'FROM "jobs_job"' in sql:
            other = threading.Thread(target=write_related_rows)
            other.start()
            other.join()
        return execute(sql, *arguments)

    with connection.execute_wrapper(write_between_tables):
        tables = write_backup(tmp_path / "backup.zip").tables
    assert (len(written), tables["accounts_auditevent"].rows, tables["jobs_job"].rows) == (1, 0, 0)


def test_write_backup_overwrites_only_backup_files(backup, home):
    write_backup(backup)
    for other in (home / "secret-key", rewrite_backup_member(backup, "manifest.json", lambda data: None)):
        before = other.read_bytes()
        with pytest.raises(UserError, match="is not a backup"):
            write_backup(other)
        assert other.read_bytes() == before


def delete_all_data():
    AuditEvent.objects.all().delete()
    User.objects.all().delete()


def test_write_backup_rejects_overwriting_data_with_empty_installation(backup):
    before = backup.read_bytes()
    delete_all_data()
    with pytest.raises(UserError, match="has no data"):
        write_backup(backup)
    assert (list(backup.parent.iterdir()), backup.read_bytes()) == ([backup], before)


def test_restore_into_empty_database_rejects_losing_files(backup):
    delete_all_data()
    (settings.FILES / "later.txt").touch()
    with pytest.raises(UserError, match="already has data"):
        restore_backup(backup, overwrite=False)
    (settings.FILES / "later.txt").unlink()
    restore_backup(backup, overwrite=False)
    assert AuditEvent.objects.get().action == "first"


def test_restore_requires_overwrite_and_keeps_safety_copy(backup):
    audit.record_event(None, "later")
    (settings.FILES / "later.txt").touch()
    with pytest.raises(UserError, match="already has data"):
        restore_backup(backup, overwrite=False)
    _, copy = restore_backup(backup, overwrite=True)
    assert [event.action for event in AuditEvent.objects.all()] == ["first"]
    assert [path.name for path in settings.FILES.iterdir()] == ["kept.txt"]
    assert len(read_backup_contents(copy)["tables/accounts_auditevent.jsonl"]) == 2


@pytest.mark.parametrize(
    ("member", "edit", "message"),
    [
        ("manifest.json", lambda data: data.replace(b'"format": 1', b'"format": 2'), "newer Crowdgold"),
        ("manifest.json", lambda data: data.replace(b"0001_initial", b"0099_future"), "newer Crowdgold"),
        ("manifest.json", lambda data: None, "not a Crowdgold backup"),
        ("files/kept.txt", lambda data: None, "damaged"),
        ("tables/accounts_auditevent.jsonl", lambda data: b"", "0 rows instead of 1"),
        ("tables/accounts_user.jsonl", lambda data: b"[999" + data[data.index(b",") :], "damaged"),
    ],
)
def test_restore_rejects_corrupt_or_newer_backup_without_changes(backup, member, edit, message):
    audit.record_event(None, "later")
    with pytest.raises(UserError, match=message):
        restore_backup(rewrite_backup_member(backup, member, edit), overwrite=True)
    assert AuditEvent.objects.count() == 2
    assert (settings.FILES / "kept.txt").exists()


def test_backup_validation_rejects_truncation_and_harmful_bit_flips(backup, tmp_path):
    original_bytes, expected, rng, corrupt_path = (
        backup.read_bytes(),
        read_backup_contents(backup),
        random.Random(1),
        tmp_path / "spoilt.zip",
    )
    rejected_count = 0
    for iteration in range(200):
        data, offset = bytearray(original_bytes), rng.randrange(len(original_bytes))
        data[offset] ^= 1 << rng.randrange(8)
        corrupt_path.write_bytes(data[:offset] if iteration % 10 == 0 else data)
        try:
            validate_backup(corrupt_path)
        except UserError:
            rejected_count += 1
        else:
            assert read_backup_contents(corrupt_path) == expected
    assert rejected_count > 100


@pytest.mark.sqlite
def test_startup_copies_older_database_and_rejects_newer_database(new_installation):
    installation = new_installation()
    installation("user", "invite")

    def execute_script(path, script):
        with closing(sqlite3.connect(path)) as database:
            database.executescript(script)
            return {name for (name,) in database.execute("SELECT name FROM sqlite_master")}

    path = installation.home / "crowdgold.sqlite3"
    execute_script(path, "DROP TABLE django_session; DELETE FROM django_migrations WHERE app = 'sessions'")
    assert "Its old state is kept" in installation("user", "list").stderr
    [copy] = (installation.home / "backups").iterdir()
    assert execute_script(path, "") - execute_script(copy, "") >= {"django_session"}
    assert "accounts_onetimelink" in execute_script(copy, "")
    execute_script(
        path, "INSERT INTO django_migrations (app, name, applied) VALUES ('jobs', '0099_future', '2099-01-01')"
    )
    assert "newer Crowdgold" in installation("user", "list", check=False).stderr


def test_restore_migrates_older_backup(backup):
    def remove_sessions_migration(data):
        manifest = json.loads(data)
        manifest["migrations"].remove(["sessions", "0001_initial"])
        del manifest["tables"]["django_session"]
        return json.dumps(manifest)

    restore_backup(rewrite_backup_member(backup, "manifest.json", remove_sessions_migration), overwrite=True)
    assert "django_session" in connection.introspection.table_names()
    assert AuditEvent.objects.get().actor.username == "admin"
