"""After a worker is anonymized, neither the data directory nor a later backup contains their identifiers."""

import io
import shutil
import sqlite3
from contextlib import closing
from decimal import Decimal
from zipfile import ZipFile, is_zipfile

import httpx
import msgspec
import pytest
from django.conf import settings
from django.db import connection
from django.utils import timezone

from annotation.models import Feedback, Worker
from annotation.services import workers
from annotation.services.anonymization.redaction import Redactor
from annotation.services.enrollment.join_links import create_join_link
from annotation.services.feedback import resolve_feedback, store_feedback
from annotation.services.pay import payouts
from crowdgold.apps.exports.tasks.exports import start_export
from crowdgold.apps.exports.tasks.releases import start_release
from crowdgold.apps.pilots.services.pilots import add_remark
from crowdgold.backups import erasures
from crowdgold.backups.archive_store import ArchiveStore
from crowdgold.backups.restore import restore_backup
from crowdgold.backups.writer import write_backup
from crowdgold.runtime.database_upgrade import _copy_database
from crowdgold_core.accounts.models import Erasure
from crowdgold_core.file_locks import file_lock
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.services import execution
from crowdgold_core.jobs.services.queue import run_pending_tasks
from crowdgold_core.schemes.answers import Mark
from quality.invariants.erasure import find_erasure_violations
from quality.metrics import cache, computation
from quality.models import Dashboard
from tests.factories.projects import Annotator, assert_consistent, make_project
from tests.helpers.environment import wait_until
from tests.helpers.form_client import FormClient
from tests.helpers.participants import ProlificParticipant, create_prolific_link
from tests.project.http.test_session_scope import create_pilot
from tests.stored_data.samples import install_study_database, read_backup_tables, read_sample_json

NAME = "Zoltan Quibblewick"
NOTE = "reach me at 555-0199"


def find_in_bytes(content, needle, location):
    if needle in content:
        yield location
    if content.startswith(b"PK") and is_zipfile(io.BytesIO(content)):
        with ZipFile(io.BytesIO(content)) as archive:
            for name in archive.namelist():
                yield from find_in_bytes(archive.read(name), needle, f"{location}:{name}")


def find_files_containing(directory, text):
    """Return the files under `directory` that contain `text`, including members of nested ZIP files."""
    locations = []
    for path in sorted(directory.rglob("*")):
        try:
            content = path.read_bytes() if path.is_file() else b""
        except FileNotFoundError:
            continue
        locations += find_in_bytes(content, text.encode(), str(path.relative_to(directory)))
    return locations


@pytest.fixture
def backup_directory(home):
    yield home / "backups"
    shutil.rmtree(home / "backups", ignore_errors=True)


@pytest.fixture
def worker(backup_directory, lead):
    project = make_project(8, gold=10, lead=lead, pay=Decimal(0))
    annotators = [Annotator(project, name) for name in (NAME, "Ben", "Cem")]
    for annotator in annotators:
        annotator.work()
    return annotators[0].worker


def export_file(project, export_format, user):
    job = start_export(project, export_format, user)
    run_pending_tasks()
    job.refresh_from_db()
    return job


def test_anonymization_removes_all_identifiers_and_keeps_backups_restorable(
    worker, lead, home, new_installation, tmp_path
):
    project, judgment = worker.project, worker.judgments.filter(as_gold=False).first()
    resolve_feedback(
        store_feedback(worker, judgment.item_id, Feedback.Kind.NOTE, NOTE), Feedback.Verdict.READ, f"Thanks {NAME}"
    )
    judgment.answer[0]["write_in"] = f"ask {NAME.upper()}"
    judgment.save()
    project.gold.filter(pk=project.gold.first().pk).update(reason=f"As {NAME} pointed out.")
    create_join_link(project, lead, note=f"For {NAME}")
    jobs = [export_file(project, export_format, lead) for export_format in ("judgments", "brat")]
    start_release(project, [], 1, lead)
    run_pending_tasks()
    copy_path = home / "backups" / "before-restore-20270101-000000.zip"
    write_backup(copy_path)
    if connection.vendor == "sqlite":
        _copy_database()
    assert {"backups", "files"} <= {path.split("/")[0] for path in find_files_containing(home, NAME)}

    browser = FormClient(lead)
    browser.post(f"/projects/{project.pk}/workers/{worker.pk}/act/", browser.fill_form("/", action="erase"))
    assert [browser.get(f"/jobs/{job.pk}/file/").status_code for job in jobs] == [400, 400]
    write_backup(tmp_path / "later" / "backup.zip")
    assert find_files_containing(tmp_path / "later", NAME) == []
    run_pending_tasks()

    for text in (NAME, NAME.upper(), "Quibblewick", NOTE):
        assert find_files_containing(home, text) == []
    assert "has since been erased" in browser.get(f"/jobs/{jobs[0].pk}/").text
    assert project.gold.filter(reason=f"As erased-{worker.pk} pointed out.").count() == 1
    assert list(find_erasure_violations(project)) == []
    assert_consistent(project)
    tables = read_backup_tables(copy_path)
    assert [row["name"] for row in tables["annotation_worker"]] == [f"erased-{worker.pk}", "Ben", "Cem"]
    assert len(tables["annotation_judgment"]) == project.judgment_set.count()
    installation = new_installation()
    installation("restore", copy_path)
    installation("check")


def test_anonymization_keeps_anonymous_files_and_other_projects(worker, lead, home):
    project, other_project = worker.project, make_project(4, lead=lead)
    Annotator(other_project, "Dee").work()
    kept_jobs = [export_file(project, "csv", lead), export_file(other_project, "judgments", lead)]
    kept_jobs.append(start_release(project, [], 1, lead))
    run_pending_tasks()

    workers.erase_worker(worker, lead)
    kept_jobs.append(export_file(project, "judgments", lead))

    assert Erasure.objects.get().stage == Erasure.Stage.DONE
    assert [FormClient(lead).get(f"/jobs/{job.pk}/file/").status_code for job in kept_jobs] == [200] * 4
    assert find_files_containing(home, NAME) == []


@pytest.mark.parametrize("is_voided_first", [False, True])
def test_payout_keeps_the_id_only_until_it_is_confirmed(backup_directory, lead, home, is_voided_first):
    project = make_project(40, gold=20, lead=lead)
    link = create_prolific_link(project, base_reward="0.10", hits_covered=1)
    participant = ProlificParticipant(project, link, "ana").join()
    participant.work(hits=4)
    participant.finish()
    worker = participant.get_worker()
    session_id = worker.latest_submission.session_id
    write_backup(backup_directory / "before.zip")

    workers.erase_worker(worker, lead)
    write_backup(backup_directory / "pending.zip")
    run_pending_tasks()

    payout = project.payouts.get()
    if is_voided_first:
        [payout] = payouts.void_payout(payout, lead)
        run_pending_tasks()
    assert participant.participant_id in payouts.render_payout_file(payout)[1]
    assert find_files_containing(home, session_id) == []
    assert find_files_containing(backup_directory, participant.participant_id) == (
        [] if is_voided_first else ["pending.zip:tables/annotation_payment.jsonl"]
    )
    payouts.confirm_payout(payout, lead)
    run_pending_tasks()
    assert find_files_containing(home, participant.participant_id) == []


def test_restore_scrubs_its_backup_of_data_from_before_anonymization(worker, lead, tmp_path, home):
    write_backup(tmp_path / "before.zip")
    workers.erase_worker(worker, lead)
    run_pending_tasks()
    write_backup(tmp_path / "after.zip")
    restore_backup(tmp_path / "before.zip", overwrite=True)
    assert Worker.objects.get(pk=worker.pk).name == NAME

    restore_backup(tmp_path / "after.zip", overwrite=True)

    assert find_files_containing(home, NAME) == []


def test_anonymization_keeps_worker_of_same_account_in_another_project(worker, lead, home):
    other_project = make_project(4, lead=lead)
    other_worker = workers.add_worker(other_project, "Zed", user=worker.user)
    write_backup(home / "backups" / "latest.zip")

    workers.erase_worker(worker, lead)
    run_pending_tasks()

    assert Worker.objects.get(pk=other_worker.pk).user.name == "Zed"
    assert find_files_containing(home, NAME) == []
    assert find_files_containing(home, "Zed")


def test_anonymization_removes_pilot_remarks_from_backups(backup_directory, lead, home):
    pilot, worker = create_pilot(lead)
    add_remark(pilot, 1, worker.judgments.first().item.segment_id, worker.user, NOTE)
    write_backup(backup_directory / "latest.zip")

    workers.erase_worker(worker, lead)
    run_pending_tasks()

    assert find_files_containing(home, NOTE) == []
    assert "Ana" not in str(read_backup_tables(backup_directory / "latest.zip"))


def test_interrupted_scrub_resumes_and_keeps_backup_intact(worker, lead, home, monkeypatch):
    copy_path = home / "backups" / "latest.zip"
    write_backup(copy_path)
    original_content = copy_path.read_bytes()
    shutil.copy(copy_path, home / "backups" / ".latest.zip.killed.part")
    workers.erase_worker(worker, lead)

    def fail_with_full_disk(*arguments):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(ArchiveStore, "_write_table", fail_with_full_disk)
        run_pending_tasks()
    assert copy_path.read_bytes() == original_content
    assert erasures.has_due_erasures()
    run_pending_tasks()

    assert find_files_containing(home, NAME) == []
    assert not erasures.has_due_erasures()


def test_anonymization_deletes_running_export_after_it_ends(worker, lead, home):
    job = export_file(worker.project, "judgments", lead)
    jobs = Job.objects.filter(pk=job.pk)
    jobs.update(state=Job.State.RUNNING, result={})

    with file_lock(execution.get_job_lock_path(job.pk)):
        workers.erase_worker(worker, lead)
        erasures.advance_erasures()
        assert Erasure.objects.get().stage == Erasure.Stage.FILES
        jobs.update(state=Job.State.DONE, result=job.result)
    run_pending_tasks()

    assert find_files_containing(home, NAME) == []


def test_anonymization_discards_metrics_that_name_worker(worker, lead, monkeypatch):
    project = worker.project
    cache.refresh_metrics(project.pk)
    Dashboard.objects.update(figures=msgspec.json.encode({"spans": {"pairs": [f"{NAME} and Ben"]}}).decode())

    def count_figures_then_erase(project):
        figures = Dashboard.objects.get().figures
        monkeypatch.setattr(cache, "write_transaction", erase_then_write)
        return msgspec.json.decode(figures)

    def erase_then_write(open_transaction=cache.write_transaction):
        workers.erase_worker(worker, lead)
        return open_transaction()

    monkeypatch.setattr(computation, "compute_project_metrics", count_figures_then_erase)
    cache.refresh_metrics(project.pk)

    assert Dashboard.objects.get().figures == ""


@pytest.mark.sqlite
def test_vacuum_waits_for_readers_and_open_leases(worker, lead, home, monkeypatch):
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA secure_delete = OFF")  # the default in most SQLite builds
    store_feedback(worker, worker.judgments.first().item_id, Feedback.Kind.NOTE, NOTE * 240)
    busy_annotator = Annotator(make_project(4))
    lease = busy_annotator.next()
    monkeypatch.setattr(erasures, "MAX_BUSY_VACUUM_BYTES", 0)
    workers.erase_worker(worker, lead)
    run_pending_tasks()
    assert (Erasure.objects.get().stage, erasures.has_due_erasures()) == (Erasure.Stage.VACUUM, False)

    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM annotation_worker").fetchall()
        busy_annotator.submit(lease)
        run_pending_tasks()
        assert Erasure.objects.get().stage == Erasure.Stage.CHECKPOINT
    run_pending_tasks()

    assert find_files_containing(home, NOTE) == find_files_containing(home, NAME) == []
    connection.close()


def test_check_reports_incomplete_anonymization(worker, lead):
    project = worker.project
    job = export_file(project, "judgments", lead)
    workers.erase_worker(worker, lead)
    assert list(find_erasure_violations(project)) == []
    run_pending_tasks()

    Worker.objects.filter(pk=worker.pk).update(name=NAME, platform_id="abc")
    store_feedback(worker, worker.judgments.first().item_id, Feedback.Kind.NOTE, NOTE)
    (settings.FILES / job.result["file"]).write_text(NAME)

    assert list(find_erasure_violations(project)) == [
        f"erased worker {worker.pk}: not cleared: platform_id, name",
        f"erased worker {worker.pk}: typed text is still stored",
        f"job {job.pk}: its file was written before worker {worker.pk} was erased",
    ]


def test_anonymization_skips_same_worker_id_in_backup_of_another_installation(worker, lead, home):
    workers_with_id = Worker.objects.filter(pk=worker.pk)
    workers_with_id.update(name="Someone Else", joined_at=timezone.now())
    write_backup(home / "backups" / "other.zip")
    workers_with_id.update(name=NAME, joined_at=worker.joined_at)

    workers.erase_worker(worker, lead)
    run_pending_tasks()

    assert read_backup_tables(home / "backups" / "other.zip")["annotation_worker"][0]["name"] == "Someone Else"


@pytest.mark.parametrize(
    ("identifier", "text", "expected"),
    [
        ("Ana", "Ana's banana, Anaïs, ana", "X's banana, Anaïs, ana"),
        ("Zoë Müller", "by ZOË MÜLLER.", "by X."),
        ("李明", "这是李明说的", "这是X说的"),
        ("a.b (2)", "a.b (2) or axb (2)", "X or axb (2)"),
        ("Joy", "Joy is expressed", "Joy is expressed"),
        ("123", "123 of 200", "123 of 200"),
    ],
)
def test_redactor_replaces_whole_distinctive_names(identifier, text, expected):
    redactor = Redactor([identifier], "X", vocabulary="joy fear")
    stored_answer = msgspec.json.encode([Mark("emotion", write_in=text)]).decode()

    assert redactor.redact_text(text) == expected
    assert msgspec.json.decode(redactor.redact_json(stored_answer))[0]["write_in"] == expected


@pytest.mark.sqlite
def test_server_anonymizes_participant_in_upgraded_database_and_its_backup(new_installation, start_server, tmp_path):
    installation, participant_id = new_installation(), "c" * 24
    install_study_database(installation)
    server = start_server(installation)
    headers = {"Authorization": f"Bearer {read_sample_json('study-credentials.json')['api_token']}"}
    with httpx.Client(base_url=f"{server.url}/api/", headers=headers, trust_env=False, timeout=60) as api:
        [project] = [row for row in api.get("projects/").json()["results"] if row["name"] == "prolific"]
        project_path = f"projects/{project['id']}"
        api.post(f"{project_path}/exports/", json={"format": "judgments"}).raise_for_status()
        wait_until(lambda: find_files_containing(installation.home / "files", participant_id), "the export")
        [worker] = api.get(f"{project_path}/workers/", params={"q": participant_id}).json()["results"]
        api.post(f"{project_path}/workers/{worker['id']}/actions/", json={"action": "erase"}).raise_for_status()
        for payout in api.get(f"{project_path}/payouts/").json()["results"]:
            api.post(f"{project_path}/payouts/{payout['id']}/confirm/").raise_for_status()
        wait_until(lambda: not find_files_containing(installation.home, participant_id), "the scrub")
    installation("backup", tmp_path / "later" / "backup.zip")
    assert find_files_containing(tmp_path / "later", participant_id) == []

    rolled_back = new_installation()
    rolled_back.home.mkdir()
    shutil.copy(next(installation.home.glob("backups/*.sqlite3")), rolled_back.home / "crowdgold.sqlite3")
    assert find_files_containing(rolled_back.home, "f" * 24)
    rolled_back("check")
