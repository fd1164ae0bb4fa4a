"""Stores an upload's documents and sentences, and counts duplicate texts and ids."""

import hashlib
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from django.db import connection

from corpus.models import Document, Segment
from corpus.nlp.sentences import find_sentence_ranges
from corpus.services.import_report import MAX_EXAMPLE_COUNT
from corpus.services.uploads import PendingUpload
from crowdgold_core import limits
from crowdgold_core.db.transactions import analyze_column, bulk_insert_mode, insert_rows, write_transaction
from crowdgold_core.exceptions import UserError

# An annotator's submit may queue behind one batch.
MAX_BATCH_ROWS = 2000
MAX_BATCH_CHARACTERS = 500_000


class CorpusTextRow(NamedTuple):
    external_id: str
    text: str
    genre: str
    columns: dict[str, Any]


def normalize_text(text: str) -> str:
    """Normalize the whitespace and Unicode form of `text`, so that texts that differ only in those compare equal."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def compute_text_digest(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(normalize_text(text).encode(), digest_size=8).digest(), signed=True)


def get_text_row_error(external_id: str, text: str, genre: str) -> str:
    """Return the reason why a row cannot be stored, as the predicate of a sentence, or "" if it is valid."""
    if len(external_id) > limits.MAX_NAME_LENGTH or len(genre) > limits.MAX_NAME_LENGTH:
        field_name = "an id" if len(external_id) > limits.MAX_NAME_LENGTH else "a genre"
        return f"has {field_name} of more than {limits.MAX_NAME_LENGTH} characters"
    if len(text) > limits.MAX_TEXT_LENGTH:
        return f"has a text of more than {limits.MAX_TEXT_LENGTH:,} characters"
    return "holds a NUL character" if "\0" in text or "\0" in external_id or "\0" in genre else ""


@bulk_insert_mode()
def store_documents(pending_upload: PendingUpload, rows: Iterable[Sequence[Any]], split_sentences: bool) -> None:
    upload, report = pending_upload.upload, pending_upload.report
    language = upload.corpus.language
    for batch_index, batch in enumerate(_iterate_batches(rows)):
        if batch_index == 1:
            analyze_column(Document, "corpus")
        digests = [compute_text_digest(text) for _, text, _, _ in batch]
        _record_duplicates(pending_upload, batch, digests)
        sentences = [find_sentence_ranges(row[1], language) if split_sentences else [(0, len(row[1]))] for row in batch]
        with write_transaction():
            insert_rows(
                Document,
                ["corpus", "upload", "digest", "external_id", "text", "genre", "columns"],
                [(upload.corpus_id, upload.pk, digest, *row) for digest, row in zip(digests, batch, strict=True)],
            )
            new_documents = Document.objects.filter(corpus=upload.corpus_id, pk__gt=pending_upload.last_document_id)
            document_ids = list(new_documents.order_by("pk").values_list("pk", flat=True))
            insert_rows(
                Segment,
                ["document", "kind", "number", "ranges", "origin"],
                [
                    (pk, "sentence", number, [span], "splitter" if split_sentences else "file")
                    for pk, spans in zip(document_ids, sentences, strict=True)
                    for number, span in enumerate(spans, 1)
                ],
            )
        pending_upload.last_document_id = document_ids[-1]
        report.documents += len(batch)
        report.sentences += sum(map(len, sentences))
        for _, _, genre, columns in batch:
            if genre in pending_upload.genres or len(pending_upload.genres) <= limits.MAX_LABELS:
                pending_upload.genres[genre] += 1
            if not columns.keys() <= pending_upload.column_names.keys():
                pending_upload.column_names.update(dict.fromkeys(columns))


def _iterate_batches(rows: Iterable[Sequence[Any]]) -> Iterator[list[Sequence[Any]]]:
    batch: list[Sequence[Any]] = []
    character_count = 0
    for row_number, row in enumerate(rows, 1):
        external_id, text, genre, columns = row
        if error_message := get_text_row_error(external_id, text, genre):
            raise UserError(f"Text {row_number} {error_message}.")
        batch.append(row)
        character_count += len(text) + sum(len(value) for value in columns.values() if type(value) is str)
        if len(batch) == MAX_BATCH_ROWS or character_count > MAX_BATCH_CHARACTERS:
            yield batch
            batch, character_count = [], 0
    if batch:
        yield batch


def _record_duplicates(pending_upload: PendingUpload, batch: list[Sequence[Any]], digests: list[int]) -> None:
    report = pending_upload.report
    seen_digests = _find_existing_values(pending_upload, "digest", set(digests))
    seen_ids = _find_existing_values(pending_upload, "external_id", {row[0] for row in batch} - {""})
    for digest, (external_id, text, _, _) in zip(digests, batch, strict=True):
        if digest in seen_digests:
            report.duplicates += 1
            if report.duplicates <= MAX_EXAMPLE_COUNT:
                excerpt = repr(text if len(text) <= 60 else text[:57] + "...")
                report.duplicate_examples.append(f"{excerpt} (id {external_id})" if external_id else excerpt)
        if external_id and external_id in seen_ids:
            report.repeated_ids += 1
            if report.repeated_ids <= MAX_EXAMPLE_COUNT:
                report.repeated_id_examples.append(repr(external_id))
        seen_digests.add(digest)
        seen_ids.add(external_id)


def _find_existing_values(pending_upload: PendingUpload, column: str, values: set[Any]) -> set[Any]:
    """Return those of `values` that the corpus has in `column`.

    It costs one index probe per value, whatever the corpus size and the value's frequency.
    """
    if not values or not pending_upload.last_document_id:
        return set()
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT asked.column1 FROM (VALUES {','.join(['(%s)'] * len(values))}) AS asked WHERE"
            f" (SELECT 1 FROM corpus_document WHERE corpus_id = %s AND {column} = asked.column1 LIMIT 1) = 1",
            [*values, pending_upload.upload.corpus_id],
        )
        return {value for (value,) in cursor.fetchall()}
