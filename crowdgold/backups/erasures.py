"""Advances each pending erasure through its stages. Every stage can be interrupted and repeated."""

from collections.abc import Callable, Sequence
from datetime import timedelta

from django.conf import settings
from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from annotation.models import Hit
from crowdgold.backups.archives import get_backup_lock_path
from crowdgold.backups.erased_files import delete_erased_files
from crowdgold.backups.scrubbing import scrub_copies
from crowdgold_core.accounts.models import Erasure
from crowdgold_core.db import sql
from crowdgold_core.db.transactions import write_transaction
from crowdgold_core.file_locks import file_lock

ErasureStage = Erasure.Stage
# VACUUM blocks writers for about a second per 100 MiB. A larger database waits until nobody is working.
MAX_BUSY_VACUUM_BYTES = 128 * 2**20
MAX_VACUUM_DELAY = timedelta(days=1)
CHECKPOINT_TIMEOUT_MILLISECONDS = 250


def get_pending_erasures() -> QuerySet[Erasure]:
    return Erasure.objects.exclude(stage=ErasureStage.DONE)


def has_due_erasures() -> bool:
    erasures = list(get_pending_erasures())
    if any(erasure.stage != ErasureStage.VACUUM for erasure in erasures):
        return True
    return bool(erasures) and _is_vacuum_due(erasures)


def advance_erasures() -> None:
    _run_stage(ErasureStage.FILES, lambda erasures: delete_erased_files(erasures, wait=False), ErasureStage.COPIES)
    _run_stage(
        ErasureStage.COPIES,
        _scrub_idle_copies,
        ErasureStage.VACUUM if connection.vendor == "sqlite" else ErasureStage.DONE,
    )
    _run_stage(ErasureStage.VACUUM, _vacuum_database, ErasureStage.CHECKPOINT)
    _run_stage(ErasureStage.CHECKPOINT, _truncate_wal, ErasureStage.DONE)


def _run_stage(
    stage: ErasureStage, process_erasures: Callable[[Sequence[Erasure]], bool], next_stage: ErasureStage
) -> None:
    erasures = list(Erasure.objects.filter(stage=stage).order_by("pk"))
    if not erasures or not process_erasures(erasures):
        return
    changes = {"stage": next_stage, "name_digest": ""} if next_stage == ErasureStage.DONE else {"stage": next_stage}
    with write_transaction():
        for erasure in erasures:
            Erasure.objects.filter(pk=erasure.pk, revision=erasure.revision).update(**changes)


def _scrub_idle_copies(erasures: Sequence[Erasure]) -> bool:
    """Scrub the stored backups unless one is being written, which may have read the rows before the erasure."""
    with file_lock(get_backup_lock_path(), wait=False) as is_idle:
        if is_idle:
            scrub_copies(erasures)
        return is_idle


def _is_vacuum_due(erasures: Sequence[Erasure]) -> bool:
    now = timezone.now()
    if any(now - erasure.erased_at > MAX_VACUUM_DELAY for erasure in erasures):
        return True
    is_small = (settings.HOME / connection.settings_dict["NAME"]).stat().st_size <= MAX_BUSY_VACUUM_BYTES
    return is_small or not Hit.objects.filter(state=Hit.State.OPEN, expires_at__gt=now).exists()


def _vacuum_database(erasures: Sequence[Erasure]) -> bool:
    """Rebuild the file, since free pages and the unused space of live pages keep old values."""
    if connection.in_atomic_block or not _is_vacuum_due(erasures):
        return False
    _run_as_writer("VACUUM")
    return True


def _truncate_wal(erasures: Sequence[Erasure]) -> bool:
    """Truncate the WAL, or return False if a reader needs the old pages. It blocks writers, hence the short timeout."""
    ((previous_timeout,),) = sql.fetch_rows("PRAGMA busy_timeout", [])
    sql.execute_statement(f"PRAGMA busy_timeout = {CHECKPOINT_TIMEOUT_MILLISECONDS}", [])
    try:
        ((is_busy, *_),) = _run_as_writer("PRAGMA wal_checkpoint(TRUNCATE)")
    finally:
        sql.execute_statement(f"PRAGMA busy_timeout = {previous_timeout}", [])
    return not is_busy


def _run_as_writer(statement: str) -> list[tuple[int, ...]]:
    """Execute `statement`, which cannot run in a transaction, under the writer lock."""
    writer_lock = connection.turn  # type: ignore[attr-defined]
    writer_lock.acquire()
    try:
        return sql.fetch_rows(statement, [])
    finally:
        writer_lock.release()
