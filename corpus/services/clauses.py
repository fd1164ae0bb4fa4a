"""Stores the clauses of sentences: from the splitter, from a file, or from a lead's correction."""

from collections.abc import Sequence

from django.conf import settings
from django.db import connection
from django.db.models import F

from corpus.models import Corpus, Segment
from corpus.nlp.clauses import ClauseRanges, create_splitter
from corpus.selectors.units import SentenceRow, get_visible_documents, iterate_document_pages, load_sentences
from crowdgold_core import limits
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import audit
from crowdgold_core.batching import split_into_batches
from crowdgold_core.db.transactions import insert_rows, write_transaction
from crowdgold_core.exceptions import UserError
from crowdgold_core.file_locks import file_lock
from crowdgold_core.progress import ProgressCallback, ignore_progress

SentenceSplits = Sequence[tuple[SentenceRow, Sequence[ClauseRanges]]]
SENTENCES_PER_BATCH = 500


def split_corpus(corpus: Corpus, progress: ProgressCallback | None = None) -> int:
    """Split every sentence of `corpus` that has no clauses, and return the count. It resumes after an interruption."""
    progress = progress or ignore_progress
    with file_lock(settings.RUN / f"split-{corpus.pk}.lock"):
        corpus.refresh_from_db()
        total = corpus.sentence_count - corpus.split_count
        if not total:
            return 0
        progress(0, total, "Loading the parser")
        clause_splitter = create_splitter(corpus.language)
        processed_count = 0
        for page in iterate_document_pages(get_visible_documents(corpus)):
            unsplit_sentences = [sentence for sentence in load_sentences(page) if not sentence.clauses]
            for batch in split_into_batches(unsplit_sentences, SENTENCES_PER_BATCH):
                clause_lists = clause_splitter.split(sentence.text for sentence in batch)
                splits = [
                    (batch_sentence, clauses or [((0, len(batch_sentence.text)),)])
                    for batch_sentence, clauses in zip(batch, clause_lists, strict=True)
                ]
                replace_clauses(corpus, splits, Segment.Origin.SPLITTER)
                processed_count += len(batch)
                progress(processed_count, max(processed_count, total), "Cutting clauses")
        Corpus.objects.filter(pk=corpus.pk).update(splitter=clause_splitter.name)
        corpus.refresh_from_db()
    return processed_count


def get_used_sentence_ids(sentence_ids: Sequence[int]) -> set[int]:
    """Return those of `sentence_ids` whose clauses are items of a project."""
    clauses = Segment.objects.filter(parent__in=sentence_ids, items__isnull=False)
    return set(clauses.values_list("parent", flat=True))


def insert_clauses(splits: SentenceSplits, origin: str) -> None:
    insert_rows(
        Segment,
        ["document", "parent", "kind", "number", "ranges", "origin"],
        [
            (sentence.document_id, sentence.id, "clause", number, clause, str(origin))
            for sentence, clauses in splits
            for number, clause in enumerate(sorted(clauses), 1)
        ],
    )


def replace_clauses(corpus: Corpus, splits: SentenceSplits, origin: str) -> None:
    """Store `splits` and update the totals of `corpus`.

    With the splitter as `origin`, existing clauses are never replaced, even those that a lead saved during parsing.
    """
    if not splits:
        return
    corpus_query = Corpus.objects.filter(pk=corpus.pk, deleting=False)
    with write_transaction():
        # Updating the corpus's row first serializes all changes to its clauses.
        if not corpus_query.update(split_count=F("split_count")):
            raise UserError("The corpus has been deleted.")
        sentence_ids = [sentence.id for sentence, _ in splits]
        old_parent_ids = list(Segment.objects.filter(parent__in=sentence_ids).values_list("parent", flat=True))
        split_sentence_ids = set(old_parent_ids)
        if origin == Segment.Origin.SPLITTER:
            splits, old_parent_ids, split_sentence_ids = (
                [split for split in splits if split[0].id not in split_sentence_ids],
                [],
                set(),
            )
        elif old_parent_ids:
            if get_used_sentence_ids(sentence_ids):
                raise UserError("A project's items use this split, so it cannot change. Delete that project first.")
            with connection.cursor() as cursor:
                cursor.execute(
                    f"DELETE FROM corpus_segment WHERE parent_id IN ({','.join(map(str, split_sentence_ids))})"
                )
        insert_clauses(splits, origin)
        corpus_query.update(
            split_count=F("split_count") + len(splits) - len(split_sentence_ids),
            clause_count=F("clause_count") + sum(len(clauses) for _, clauses in splits) - len(old_parent_ids),
        )


def correct_split(
    corpus: Corpus, sentence: SentenceRow, clauses: Sequence[Sequence[Sequence[int]]], actor: User
) -> None:
    """Replace the clauses of `sentence` with a lead's `clauses`, and record the change in the audit log."""
    validated_clauses = [
        _validate_clause_ranges(clause, sentence.text, number) for number, clause in enumerate(clauses, 1)
    ]
    if not 0 < sum(map(len, validated_clauses)) <= limits.MAX_MARKS:
        raise UserError(f"A sentence needs at least one clause, and may have {limits.MAX_MARKS:,} ranges.")
    if len(set(validated_clauses)) < len(validated_clauses):
        raise UserError("Two of the clauses are the same.")
    with write_transaction():
        replace_clauses(corpus, [(sentence, validated_clauses)], Segment.Origin.LEAD)
        previous_ranges = [clause.ranges for clause in sentence.clauses]
        audit.record_event(
            actor,
            "corpus.split_corrected",
            corpus=corpus.name,
            sentence=sentence.id,
            before=previous_ranges,
            after=validated_clauses,
        )


def _validate_clause_ranges(ranges: Sequence[Sequence[int]], text: str, clause_number: int) -> ClauseRanges:
    """Return `ranges` sorted, trimmed of whitespace, and merged where only whitespace separates them."""
    merged_ranges: list[tuple[int, int]] = []
    for start, end in sorted(map(tuple, ranges)):
        if not 0 <= start < end <= len(text):
            raise UserError(
                f"Clause {clause_number}: {start} to {end} is not a range in a sentence of {len(text)} characters."
            )
        range_text = text[start:end]
        start, end = end - len(range_text.lstrip()), start + len(range_text.rstrip())
        if start >= end:
            continue
        if merged_ranges and not text[merged_ranges[-1][1] : start].strip():
            previous_range = merged_ranges.pop()
            start, end = previous_range[0], max(previous_range[1], end)
        merged_ranges.append((start, end))
    if not merged_ranges:
        raise UserError(f"Clause {clause_number} has no words.")
    return tuple(merged_ranges)
