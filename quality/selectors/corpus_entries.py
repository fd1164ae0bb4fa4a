"""The corpus's items that have been judged or are gold, each with its text and its outcome."""

from collections.abc import Iterator

import msgspec

from annotation.models import Project
from annotation.selectors.source_ids import get_source_ids
from crowdgold_core.db import sql
from crowdgold_core.formats.results.entries import CorpusEntry
from crowdgold_core.progress import ProgressCallback, ignore_progress
from quality.selectors.outcomes import OutcomeCalculator


def iterate_corpus_entries(project: Project, progress: ProgressCallback = ignore_progress) -> Iterator[CorpusEntry]:
    """Yield an entry for each judged or gold item of the corpus. Call it within a snapshot."""
    for batch in OutcomeCalculator(project).iterate_outcome_batches(progress=progress):
        item_ids = [item_outcome.item_id for item_outcome in batch]
        source_ids = get_source_ids(item_ids)
        rows = sql.fetch_rows(
            "SELECT i.id, i.text, i.ranges, d.columns FROM annotation_item i"
            f" JOIN corpus_document d ON d.id = i.document_id WHERE i.id IN ({sql.build_placeholders(item_ids)})",
            item_ids,
        )
        rows_by_id = {row[0]: row for row in rows}
        for item_outcome in batch:
            if (source_id := source_ids[item_outcome.item_id]).in_corpus:
                _, text, ranges, columns = rows_by_id[item_outcome.item_id]
                ranges = msgspec.json.decode(ranges) if ranges else None
                yield CorpusEntry(
                    source_id.id, source_id.sentence_id, text, ranges, msgspec.json.decode(columns), item_outcome
                )
