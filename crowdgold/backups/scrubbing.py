"""Removes erased workers from the backups and database copies in the data directory. Each stays restorable."""

import logging
import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from zipfile import BadZipFile, ZipFile, is_zipfile

import msgspec
from django.conf import settings

from annotation.services.anonymization.rules import scrub_payments, scrub_subject
from annotation.services.anonymization.scheduling import open_live_store
from annotation.services.anonymization.stores import RowStore, SqlRowStore, StoredRow, get_row
from annotation.services.anonymization.subject import compute_name_digest, load_subject, parse_timestamp
from crowdgold.backups import layout
from crowdgold.backups.archive_store import ArchiveStore
from crowdgold.backups.archives import create_archive
from crowdgold.backups.validation import CORRUPTION_ERRORS
from crowdgold_core.accounts.models import Erasure, User
from quality.scrub_rules.job_results import get_erased_paths

logger = logging.getLogger(__name__)

SQLITE_HEADER = b"SQLite format 3\0"
SQLITE_CORRUPTION_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def scrub_copies(erasures: Sequence[Erasure]) -> None:
    """Scrub `erasures` from every stored copy. The caller must hold the backup lock exclusively.

    Raise OSError or sqlite3.Error if a retry can succeed.
    """
    directory = settings.HOME / "backups"
    for pattern in (".*.part", "before-upgrade-*.part*"):  # left by a process that was killed
        for path in directory.glob(pattern):
            path.unlink()
    for path in sorted(directory.rglob("*")):
        if path.is_file():  # closing a database copy deletes its WAL
            _scrub_copy(path, erasures)


def _scrub_copy(path: Path, erasures: Sequence[Erasure]) -> None:
    with path.open("rb") as file:
        header = file.read(len(SQLITE_HEADER))
    file_stat = path.stat()
    try:
        if header == SQLITE_HEADER:
            _scrub_database(path, erasures)
        elif is_zipfile(path):
            _scrub_archive(path, erasures)
        elif path.suffix in (".zip", ".sqlite3"):
            raise BadZipFile("it is neither a ZIP file nor a SQLite database")
    except (sqlite3.DatabaseError, msgspec.DecodeError, *CORRUPTION_ERRORS) as error:
        if not _is_corruption_error(error):
            raise
        logger.error("%s is damaged (%s), so erased workers cannot be removed from it. Delete it.", path, error)
        return
    if path.stat().st_mtime_ns != file_stat.st_mtime_ns:  # scripts that prune backups go by their age
        os.utime(path, ns=(file_stat.st_atime_ns, file_stat.st_mtime_ns))


def _is_corruption_error(error: Exception) -> bool:
    if isinstance(error, sqlite3.Error):
        return error.sqlite_errorcode in SQLITE_CORRUPTION_CODES
    return not isinstance(error, OSError)


def _scrub_database(path: Path, erasures: Sequence[Erasure]) -> None:
    with closing(sqlite3.connect(path)) as database:
        table_names = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        with database:
            _scrub_store(SqlRowStore(database.cursor(), table_names, "?"), erasures)
        # Even if no row changed: an earlier attempt may have been killed before this step.
        if "annotation_worker" in table_names:
            database.execute("VACUUM")


def _scrub_archive(path: Path, erasures: Sequence[Erasure]) -> None:
    with ZipFile(path) as archive:
        if not {layout.MANIFEST_MEMBER, layout.SECRET_KEY_MEMBER} <= set(archive.namelist()):
            return
        store = ArchiveStore(archive)
        if not _scrub_store(store, erasures):
            return
        deleted_files = store.get_files_under(get_erased_paths(store))
        if store.edits or deleted_files:
            with create_archive(path) as target:
                store.write_archive(target, deleted_files)


def _scrub_store(store: RowStore, erasures: Sequence[Erasure]) -> bool:
    """Return whether `store` has any of the erased workers."""
    has_erased_worker = False
    for erasure in erasures:
        for worker in _find_workers(store, erasure):
            subject = load_subject(store, worker, erasure.erased_at, erasure.has_redacted_content)
            scrub_subject(subject)
            scrub_payments(subject, _get_pending_payment_ids(worker["id"]))
            has_erased_worker = True
    return has_erased_worker


def _find_workers(store: RowStore, erasure: Erasure) -> list[StoredRow]:
    """Return the erased worker and, if their account is gone, its workers in projects that were since deleted."""
    project = get_row(store, "annotation_project", "id", erasure.project_id)
    if project is None:
        return []
    project_created_at = parse_timestamp(project["created_at"])
    workers: list[StoredRow] = []
    for worker in store.get_rows("annotation_worker", "project_id", erasure.project_id):
        is_same_row = worker["id"] == erasure.worker_id and parse_timestamp(worker["joined_at"]) == erasure.joined_at
        if not is_same_row and compute_name_digest(project_created_at, worker["name"]) != erasure.name_digest:
            continue
        if is_same_row and worker["user_id"] and not User.objects.filter(pk=worker["user_id"]).exists():
            workers.extend(store.get_rows("annotation_worker", "user_id", worker["user_id"]))
        else:
            workers.append(worker)
    return workers


def _get_pending_payment_ids(worker_id: int) -> set[int]:
    with open_live_store() as store:
        payments = store.get_rows("annotation_payment", "worker_id", worker_id)
    return {payment["id"] for payment in payments if payment.get("recipient")}
