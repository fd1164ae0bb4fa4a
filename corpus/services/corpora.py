"""Creates, finds and deletes corpora."""

import hashlib
import re
import uuid
from pathlib import Path

from django.conf import settings
from django.db import IntegrityError, connection
from django.db.models import PROTECT, Model, QuerySet

from corpus.models import Corpus, Document
from crowdgold_core import limits
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import audit
from crowdgold_core.db.transactions import write_transaction
from crowdgold_core.exceptions import UserError
from crowdgold_core.file_locks import file_lock

PURGE_BATCH_SIZE = 2000


def get_visible_corpora(user: User) -> QuerySet[Corpus]:
    corpora = Corpus.objects.filter(deleting=False)
    return corpora if user.is_admin else corpora.filter(owner=user)


def find_corpus(name: str) -> Corpus:
    corpus = Corpus.objects.filter(name=validate_corpus_name(name), deleting=False).first()
    if corpus is None:
        raise UserError(f"There is no corpus called {name!r}. Import a file to make one.")
    return corpus


def validate_corpus_name(name: str) -> str:
    """Return `name` with normalized whitespace. Raise `UserError` if it is empty, too long or not printable."""
    name = " ".join(name.split())
    if not 0 < len(name) <= limits.MAX_NAME_LENGTH or re.search(r"[\x00-\x1f\ud800-\udfff]", name):
        raise UserError(f"A corpus needs a name of 1 to {limits.MAX_NAME_LENGTH} printable characters.")
    return name


def validate_language_tag(tag: str) -> str:
    """Return the language `tag` in normalized form, such as pt-BR. Raise `UserError` if it is malformed."""
    parts = re.fullmatch(r"([A-Za-z]{2,3})((?:[-_][A-Za-z0-9]{2,8}){0,3})", tag.strip())
    if parts is None:
        raise UserError(f"{tag[:40]!r} is not a language code. Use one such as en, it, ru or pt-BR.")
    return parts[1].lower() + parts[2].replace("_", "-")


def create_corpus(name: str, language: str = "en", owner: User | None = None) -> Corpus:
    name = validate_corpus_name(name)
    try:
        with write_transaction():
            corpus = Corpus.objects.create(name=name, language=validate_language_tag(language), owner=owner)
            audit.record_event(owner, "corpus.created", corpus=name)
    except IntegrityError:
        raise UserError(f"There is a corpus called {name!r} already. Choose another name.") from None
    return corpus


def get_import_lock_path(name: str) -> Path:
    """Return the import lock's path. It is keyed by `name`, so that it can be acquired before the corpus exists."""
    return settings.RUN / f"corpus-{hashlib.sha256(name.encode()).hexdigest()[:24]}.lock"


def get_dependent_names(corpus: Corpus) -> list[str]:
    """Return the names of up to ten projects or other rows that depend on `corpus` and are not being deleted."""
    return [str(row) for row in _get_dependents(corpus) if not getattr(row, "deleting", False)][:10]


def _get_dependents(corpus: Corpus) -> list[Model]:
    """Return the rows that protect `corpus` from deletion, including those that are being purged.

    They are found through the model's relations, because projects are in a higher layer.
    """
    return [
        row
        for relation in Corpus._meta.related_objects
        if relation.on_delete is PROTECT
        for row in relation.related_model._base_manager.filter(**{relation.field.name: corpus})
    ]


def delete_corpus(corpus: Corpus, actor: User | None) -> None:
    """Soft-delete `corpus`, which hides it and frees its name at once.

    `purge_deleted_corpus_batch` removes its rows.
    """
    with file_lock(get_import_lock_path(corpus.name), wait=False) as is_acquired, write_transaction():
        if not is_acquired:
            raise UserError(f"An import into {corpus.name!r} is running. Delete the corpus when it has finished.")
        Corpus.objects.filter(pk=corpus.pk).update(deleting=True, name=uuid.uuid4().hex, last_document_id=0)
        if project_names := get_dependent_names(corpus):
            raise UserError(f"{corpus.name!r} is in use. Delete its projects first: {', '.join(project_names)}.")
        audit.record_event(actor, "corpus.deleted", corpus=corpus.name, documents=corpus.document_count)


def purge_deleted_corpus_batch() -> bool:
    """Delete one batch of a soft-deleted corpus's rows, and return whether more may remain."""
    corpus = next(
        (candidate for candidate in Corpus.objects.filter(deleting=True) if not _get_dependents(candidate)), None
    )
    if corpus and not delete_document_batch(corpus.documents.all()):
        corpus.delete()
    return corpus is not None


def delete_document_batch(documents: QuerySet[Document]) -> bool:
    """Delete one batch of `documents` with their segments, and return whether there were any."""
    id_list = ",".join(map(str, documents.values_list("pk", flat=True)[:PURGE_BATCH_SIZE]))
    if id_list:
        with write_transaction(), connection.cursor() as cursor:
            cursor.execute(f"DELETE FROM corpus_segment WHERE document_id IN ({id_list})")
            cursor.execute(f"DELETE FROM corpus_document WHERE id IN ({id_list})")
    return bool(id_list)
