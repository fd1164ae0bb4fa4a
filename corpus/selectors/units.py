"""Streams a corpus as annotation units: documents, sentences or clauses."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from django.db import connection
from django.db.models import QuerySet

from corpus.models import Corpus, Document

Ranges = list[list[int]]
DOCUMENTS_PER_PAGE = 1000


class CorpusUnit(NamedTuple):
    document_id: int
    segment_id: int | None
    sentence_id: int | None
    text: str  # the displayed text: the whole document or sentence
    ranges: Ranges | None  # a clause's offsets in that text
    genre: str


class ClauseRow(NamedTuple):
    id: int
    ranges: Ranges
    origin: str


class SentenceRow(NamedTuple):
    id: int
    document_id: int
    external_id: str
    number: int
    text: str
    genre: str
    clauses: list[ClauseRow]


DOCUMENT_FIELDS = ("pk", "external_id", "text", "genre")
DocumentRow = tuple[int, str, str, str]


def get_last_visible_document_id(corpus: Corpus) -> int:
    """Return the id of the last document of a complete upload.

    Imports into a corpus are serialized, so later ids are unfinished.
    """
    return Corpus.objects.filter(pk=corpus.pk).values_list("last_document_id", flat=True).first() or 0


def get_visible_documents(corpus: Corpus) -> QuerySet[Document]:
    """Return the documents of the complete uploads of `corpus`."""
    return corpus.documents.filter(pk__lte=get_last_visible_document_id(corpus))


def iterate_document_pages(
    documents: QuerySet[Document], after: int = 0, size: int = DOCUMENTS_PER_PAGE
) -> Iterator[list[DocumentRow]]:
    """Yield `documents` past the id `after` in pages of `size`.

    No cursor stays open, so the caller may write between pages.
    """
    rows = documents.order_by("pk").values_list(*DOCUMENT_FIELDS)
    while page := list(rows.filter(pk__gt=after)[:size]):
        yield page
        after = page[-1][0]


def load_sentences(page: list[DocumentRow]) -> list[SentenceRow]:
    """Return the sentences of the documents in `page` in reading order, each with its clauses."""
    if not page:
        return []
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT id, document_id, parent_id, number, ranges, origin FROM corpus_segment"
            f" WHERE document_id IN ({','.join(str(int(row[0])) for row in page)}) ORDER BY document_id, number"
        )
        segments = cursor.fetchall()
    documents_by_id = {row[0]: row for row in page}
    clauses: defaultdict[int, list[ClauseRow]] = defaultdict(list)
    sentences = []
    for pk, document_id, parent_id, number, ranges_json, origin in segments:
        ranges = msgspec.json.decode(ranges_json)
        if parent_id is None:
            _, external_id, text, genre = documents_by_id[document_id]
            start, end = ranges[0]
            sentences.append(SentenceRow(pk, document_id, external_id, number, text[start:end], genre, clauses[pk]))
        else:
            clauses[parent_id].append(ClauseRow(pk, ranges, origin))
    return sentences


def iterate_units(corpus: Corpus, unit: str, after: int = 0) -> Iterator[CorpusUnit]:
    """Yield each document, sentence or clause (by `unit`) of the documents past the id `after`, in reading order."""
    for page in iterate_document_pages(get_visible_documents(corpus), after):
        if unit == "document":
            for pk, _, text, genre in page:
                yield CorpusUnit(pk, None, None, text, None, genre)
            continue
        for pk, document_id, _, _, text, genre, clauses in load_sentences(page):
            if unit == "sentence":
                yield CorpusUnit(document_id, pk, pk, text, None, genre)
            else:
                for clause in clauses:
                    yield CorpusUnit(document_id, clause.id, pk, text, clause.ranges, genre)
