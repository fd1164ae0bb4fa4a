"""Converts a project's items to the records from which the scoring package computes metrics."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache

import msgspec

from annotation.models import Project
from annotation.selectors.source_ids import get_sentence_item_ids
from crowdgold_core.db import sql
from crowdgold_core.progress import ProgressCallback, ignore_progress
from crowdgold_core.scoring.metrics.records import MetricsRecord
from quality.selectors.outcomes import ItemOutcome, OutcomeCalculator

SECOND = "SUBSTR(CAST({}.submitted_at AS TEXT), 1, 19)"  # SQL for `parse_epoch_seconds`; format it with a table's alias


def iterate_item_records(
    project: Project,
    item_ids: Sequence[int] | None = None,
    progress: ProgressCallback = ignore_progress,
    *,
    with_columns: bool,
) -> Iterator[tuple[int, MetricsRecord]]:
    """Yield the id and record of each of `item_ids`, or by default of each judged item.

    Gold from outside the corpus is omitted.
    """
    sentence_calculator = OutcomeCalculator(project.source) if project.source else None
    for batch in OutcomeCalculator(project).iterate_outcome_batches(item_ids, progress):
        batch_ids = [item_outcome.item_id for item_outcome in batch]
        columns = dict(
            sql.fetch_rows(
                f"SELECT i.id, {'d.columns' if with_columns else 'NULL'} FROM annotation_item i"
                f" JOIN corpus_document d ON d.id = i.document_id WHERE i.id IN ({sql.build_placeholders(batch_ids)})",
                batch_ids,
            )
        )
        completion_times = _get_completion_times(batch)
        sentence_labels = _get_sentence_labels(sentence_calculator, batch) if sentence_calculator else {}
        for item_outcome in batch:
            if (item_id := item_outcome.item_id) in columns:
                column_values = msgspec.json.decode(columns[item_id]) if with_columns else {}
                sentence_label = sentence_labels.get(item_id, "")
                yield (
                    item_id,
                    MetricsRecord(
                        item_outcome.genre,
                        item_outcome.outcome,
                        item_outcome.audit,
                        completion_times.get(item_id),
                        column_values,
                        sentence_label,
                    ),
                )


@lru_cache(maxsize=4096)
def parse_epoch_seconds(timestamp_text: str) -> int:
    """Convert `timestamp_text`, which both databases format in UTC, to seconds since the epoch."""
    return int(datetime.fromisoformat(timestamp_text[:19]).replace(tzinfo=UTC).timestamp())


def _get_completion_times(batch: Sequence[ItemOutcome]) -> dict[int, int]:
    judgment_ids = [item_outcome.outcome.counted[-1].key for item_outcome in batch if item_outcome.outcome.counted]
    query = (
        "SELECT item_id, CAST(submitted_at AS TEXT) FROM annotation_judgment WHERE id IN"
        f" ({sql.build_placeholders(judgment_ids)})"
    )
    return {
        item_id: parse_epoch_seconds(timestamp_text)
        for item_id, timestamp_text in (sql.fetch_rows(query, judgment_ids) if judgment_ids else ())
        if timestamp_text
    }


def _get_sentence_labels(sentence_calculator: OutcomeCalculator, batch: Sequence[ItemOutcome]) -> dict[int, str]:
    """Return each clause's sentence label, by item id.

    Gold and inheriting clauses are omitted, since theirs always matches.
    """
    batch_ids = [
        item_outcome.item_id
        for item_outcome in batch
        if item_outcome.outcome.label and not item_outcome.is_gold and not item_outcome.source_id
    ]
    if not batch_ids:
        return {}
    sentence_ids = get_sentence_item_ids(batch_ids, sentence_calculator.project.pk)
    labels = {
        item_outcome.item_id: item_outcome.outcome.label
        for item_outcome in sentence_calculator.compute_outcomes(list(set(sentence_ids.values())))
    }
    return {item_id: labels[sentence_id] for item_id, sentence_id in sentence_ids.items()}
