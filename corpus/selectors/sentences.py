"""Pages and searches of a corpus's sentences.

A request scans a bounded number of documents, whatever the corpus size.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from django.db.models import Q, QuerySet

from corpus.models import Corpus, Document, Segment
from corpus.selectors.units import (
    DOCUMENT_FIELDS,
    SentenceRow,
    get_last_visible_document_id,
    get_visible_documents,
    load_sentences,
)
from crowdgold_core.exceptions import UserError

END_CURSOR = "end"
MAX_SEARCHED_DOCUMENTS = 100_000  # per request
MAX_SPLIT_FILTERED_DOCUMENTS = 5_000
SPLIT_FILTERS: dict[str, Callable[[SentenceRow], bool]] = {
    "several": lambda sentence: len(sentence.clauses) > 1,
    "one": lambda sentence: len(sentence.clauses) == 1,
    "corrected": lambda sentence: any(clause.origin == Segment.Origin.LEAD for clause in sentence.clauses),
}
SentenceKey = tuple[int, int]  # a document's id and a sentence's number


@dataclass(frozen=True)
class SentencePage:
    sentences: list[SentenceRow]
    before: str  # the cursor for the page before, or "" if there is none
    after: str
    cut_short: bool  # the scan limit was reached before the page was full


def find_sentence(corpus: Corpus, sentence_id: int) -> SentenceRow | None:
    rows = get_visible_documents(corpus).filter(segments=sentence_id).values_list(*DOCUMENT_FIELDS)
    return next((sentence for sentence in load_sentences(list(rows)) if sentence.id == sentence_id), None)


def search_sentences(
    corpus: Corpus,
    *,
    query: str = "",
    genre: str = "",
    split: str = "",
    after: str = "",
    before: str = "",
    size: int = 50,
) -> SentencePage:
    """Return a page of up to `size` matching sentences.

    `query` is a case-insensitive substring or a whole external id.
    """
    if "\0" in query + genre or len(query) > 500:
        raise UserError("Search for up to 500 characters of text.")
    is_backward = bool(before)
    start_key = _parse_cursor(before or after)
    min_id, max_id = 0, get_last_visible_document_id(corpus)
    if start_key:
        min_id, max_id = (min_id, min(max_id, start_key[0])) if is_backward else (start_key[0], max_id)

    def get_remaining_documents() -> QuerySet[Document]:
        # Given two bounds on one side, SQLite may scan up to the looser one.
        return corpus.documents.filter(pk__range=(min_id, max_id)).order_by("-pk" if is_backward else "pk")

    scan_limit = MAX_SPLIT_FILTERED_DOCUMENTS if split else MAX_SEARCHED_DOCUMENTS
    boundary_id = None
    if query or genre or split:
        boundary_id = next(
            iter(get_remaining_documents().values_list("pk", flat=True)[scan_limit : scan_limit + 1]), None
        )
    if boundary_id:
        min_id, max_id = (boundary_id, max_id) if is_backward else (min_id, boundary_id)

    def is_match(sentence: SentenceRow) -> bool:
        key = (sentence.document_id, sentence.number)
        return (
            (not start_key or (key < start_key if is_backward else key > start_key))
            and (not query or query == sentence.external_id or query.casefold() in sentence.text.casefold())
            and (split not in SPLIT_FILTERS or SPLIT_FILTERS[split](sentence))
        )

    matches: list[SentenceRow] = []
    fetch_count = 2 + size * corpus.document_count // max(1, corpus.sentence_count)
    while page := list(
        _filter_documents(get_remaining_documents(), query, genre).values_list(*DOCUMENT_FIELDS)[:fetch_count]
    ):
        matches += filter(is_match, load_sentences(page)[:: -1 if is_backward else 1])
        if len(matches) > size or len(page) < fetch_count:
            break
        fetch_count = min(2 * fetch_count, 1000)
        min_id, max_id = (min_id, page[-1][0] - 1) if is_backward else (page[-1][0] + 1, max_id)
    has_more = len(matches) > size
    del matches[size:]
    reverse_cursor = "" if not start_key else _format_cursor(matches[0]) if matches else before or after
    forward_cursor = (
        _format_cursor(matches[-1])
        if has_more
        else ""
        if not boundary_id
        else f"{boundary_id}.0"
        if is_backward
        else f"{boundary_id + 1}.0"
    )
    if is_backward:
        return SentencePage(matches[::-1], forward_cursor, reverse_cursor, bool(forward_cursor) and not has_more)
    return SentencePage(matches, reverse_cursor, forward_cursor, bool(forward_cursor) and not has_more)


def _filter_documents(rows: QuerySet[Document], query: str, genre: str) -> QuerySet[Document]:
    if query:
        rows = rows.filter(build_text_filter(query) | Q(external_id=query))
    return rows.filter(genre=genre) if genre else rows


def build_text_filter(query: str, field: str = "text") -> Q:
    """Return a filter for rows whose `field` contains `query`, ignoring case."""
    # SQLite's LIKE ignores the case of ASCII letters only.
    return Q(
        (f"{field}__icontains", query)
        if query.isascii()
        else (f"{field}__iregex", _build_case_insensitive_pattern(query))
    )


def _build_case_insensitive_pattern(query: str) -> str:
    """Return a regular expression that lists both cases of each letter, since PostgreSQL's depend on its locale."""
    return "".join(
        f"(?:{character.lower()}|{character.upper()})" if character.isalpha() else re.escape(character)
        for character in query
    )


def _format_cursor(sentence: SentenceRow) -> str:
    return f"{sentence.document_id}.{sentence.number}"


def _parse_cursor(cursor: str) -> SentenceKey | None:
    if cursor in ("", END_CURSOR):
        return None
    if not (parts := re.fullmatch(r"([0-9]{1,18})\.([0-9]{1,9})", cursor)):
        raise UserError(f"{cursor[:40]!r} is not a place in this list.")
    return int(parts[1]), int(parts[2])
