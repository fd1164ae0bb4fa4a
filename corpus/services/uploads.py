"""Atomic imports in short transactions: an upload's rows stay past `Corpus.last_document_id` until it completes."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import msgspec
from django.db import DatabaseError, connection

from corpus.models import Corpus, Upload
from corpus.services.corpora import (
    create_corpus,
    delete_document_batch,
    get_dependent_names,
    get_import_lock_path,
    validate_language_tag,
)
from corpus.services.import_report import CorpusImportReport
from crowdgold_core import limits
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import audit
from crowdgold_core.db.transactions import write_transaction
from crowdgold_core.exceptions import UserError
from crowdgold_core.file_locks import file_lock


@dataclass
class PendingUpload:
    """An upload in progress, and what it will add to its corpus's totals."""

    upload: Upload
    last_document_id: int
    report: CorpusImportReport = field(default_factory=CorpusImportReport)
    genres: Counter[str] = field(default_factory=Counter)
    column_names: dict[str, None] = field(default_factory=dict)
    last_steps: list[Callable[[], None]] = field(default_factory=list)  # changes to visible rows


def get_import_report(upload: Upload) -> CorpusImportReport:
    return msgspec.convert(upload.report, CorpusImportReport)


def check_import_target(corpus: Corpus, language: str | None, actor: User | None) -> None:
    """Raise `UserError` if `actor` may not import into `corpus`, or `language` differs from the corpus's."""
    if actor and not actor.is_admin and corpus.owner_id != actor.pk:
        raise UserError(f"Someone else has a corpus called {corpus.name!r}. Choose another name.")
    if language and validate_language_tag(language) != corpus.language:
        raise UserError(f"{corpus.name!r} is in {corpus.language}, not {language}. Import into a new corpus.")


@contextmanager
def begin_upload(
    name: str, language: str | None, actor: User | None, key: str | None = None
) -> Iterator[PendingUpload]:
    """Yield a pending upload into the corpus `name`, creating the corpus if it is new.

    The upload completes if the block succeeds, and is deleted otherwise. Imports into one corpus are serialized.
    """
    with file_lock(get_import_lock_path(name)):
        _delete_unfinished_uploads(name)
        if key and Upload.objects.filter(key=key).exists():
            raise UserError("This upload has been imported already.")
        with write_transaction():
            existing = Corpus.objects.filter(name=name).first()
            if existing:
                check_import_target(existing, language, actor)
            corpus = existing or create_corpus(name, language or "en", actor)
            upload = Upload.objects.create(corpus=corpus, made_corpus=not existing, key=key)
        pending_upload = PendingUpload(upload, corpus.last_document_id)
        try:
            yield pending_upload
            _complete_upload(pending_upload, actor)
        except BaseException:
            # Inside a caller's transaction the rollback cleans up; with the database down, `delete_abandoned_uploads`
            # will.
            if not connection.needs_rollback:
                with suppress(DatabaseError):
                    _delete_unfinished_uploads(name)
            raise


def _complete_upload(pending_upload: PendingUpload, actor: User | None) -> None:
    upload, report = pending_upload.upload, pending_upload.report
    with write_transaction():
        for step in pending_upload.last_steps:
            step()
        corpus = Corpus.objects.select_for_update().get(pk=upload.corpus_id)
        corpus.last_document_id = pending_upload.last_document_id
        corpus.document_count += report.documents
        corpus.sentence_count += report.sentences
        if report.documents:
            corpus.split_count += report.split_sentences
            corpus.clause_count += report.clauses
        del pending_upload.genres[""]
        corpus.genres = dict((Counter(corpus.genres) + pending_upload.genres).most_common(limits.MAX_LABELS))
        corpus.column_names = list(dict.fromkeys([*corpus.column_names, *pending_upload.column_names]))
        corpus.save()
        upload.corpus, upload.complete, upload.report = corpus, True, msgspec.to_builtins(report)
        upload.save()
        file_names = [file.name for file in report.files[:20]]
        audit.record_event(actor, "corpus.imported", corpus=corpus.name, files=file_names, documents=report.documents)


def _delete_unfinished_uploads(name: str) -> None:
    """Delete the unfinished uploads of the corpus `name`. The caller must hold its import lock."""
    for upload in Upload.objects.filter(corpus__name=name, complete=False).select_related("corpus"):
        while delete_document_batch(upload.documents.all()):
            pass
        with write_transaction():
            if upload.made_corpus and not get_dependent_names(upload.corpus):
                upload.corpus.delete()
            else:
                upload.delete()


def delete_abandoned_uploads() -> None:
    """Delete the unfinished uploads of imports whose process was killed."""
    for name in set(Upload.objects.filter(complete=False).values_list("corpus__name", flat=True)):
        with file_lock(get_import_lock_path(name), wait=False) as is_acquired:
            if is_acquired:
                _delete_unfinished_uploads(name)
