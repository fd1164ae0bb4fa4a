"""Scrubs the live database, and stores the remaining stages of an erasure for a background task."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from annotation.models import Worker
from annotation.services.anonymization.rules import scrub_subject
from annotation.services.anonymization.stores import SqlRowStore, get_row
from annotation.services.anonymization.subject import compute_name_digest, load_subject
from annotation.services.recomputations import schedule_worker_recomputation
from crowdgold_core.accounts.models import Erasure
from crowdgold_core.jobs import wakeup


@contextmanager
def open_live_store() -> Iterator[SqlRowStore]:
    with connection.cursor() as cursor:
        yield SqlRowStore(cursor, connection.introspection.table_names(cursor))


def anonymize_worker(worker: Worker) -> None:
    """Remove the identity of `worker` from every table. Requires the project's lock."""
    erasure = Erasure.objects.filter(worker_id=worker.pk).first()
    erasure = erasure or Erasure(worker_id=worker.pk, project_id=worker.project_id, joined_at=worker.joined_at)
    erasure.name_digest = erasure.name_digest or compute_name_digest(worker.project.created_at, worker.name)
    erasure.erased_at = timezone.now()
    # Files written since an earlier erasure of this worker hold nothing that it redacted.
    erasure.has_redacted_content &= erasure.stage == Erasure.Stage.FILES
    with open_live_store() as store:
        worker_row = get_row(store, "annotation_worker", "id", worker.pk)
        assert worker_row
        subject = load_subject(store, worker_row, erasure.erased_at, erasure.has_redacted_content)
        scrub_subject(subject)
    if subject.has_redacted_content:
        schedule_worker_recomputation(worker.project_id, [worker.pk])
    erasure.has_redacted_content = subject.has_redacted_content
    erasure.save()
    schedule_scrub(worker)
    worker.refresh_from_db()


def schedule_scrub(worker: Worker) -> None:
    """Scrub the server's files again, after more of an erased worker's identity has left the database."""
    restart_erasures(Erasure.objects.filter(worker_id=worker.pk))


def restart_erasures(erasures: QuerySet[Erasure]) -> None:
    erasures.update(stage=Erasure.Stage.FILES, revision=F("revision") + 1)
    transaction.on_commit(wakeup.notify_runner)
