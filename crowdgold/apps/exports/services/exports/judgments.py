"""Exports all of a project's judgments, one per row."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from annotation.models import Project
from annotation.selectors.source_ids import get_source_ids
from annotation.services.assignment.judgments import ARRIVAL_ORDER_SQL
from crowdgold_core.db import sql
from crowdgold_core.formats.results.corpus_tables import ColumnsAndRows
from crowdgold_core.progress import ProgressCallback, ignore_progress
from crowdgold_core.schemes.answers import decode_answer
from crowdgold_core.scoring.trust import FULL_CREDIT
from quality.selectors.outcomes import OutcomeCalculator, iterate_id_batches

JUDGMENT_EXPORT_COLUMNS = [
    *("item", "worker", "label", "gold", "correct", "tainted", "counted", "trust", "started_at", "submitted_at"),
    *("guidelines_version", "write_in", "simulated"),
]
BOOLEAN_TEXT = {True: "true", False: "false"}


def build_judgments_table(project: Project, progress: ProgressCallback = ignore_progress) -> ColumnsAndRows:
    """Return the columns and a row iterator, which must be consumed within a snapshot.

    If the scheme is more than a list of labels, the column `label` holds the marks as JSON.
    """
    return JUDGMENT_EXPORT_COLUMNS, _iterate_judgment_rows(project, progress)


def _iterate_judgment_rows(project: Project, progress: ProgressCallback) -> Iterator[list[Any]]:
    workers = {
        worker.pk: (
            worker.name,
            worker.tainted,
            "" if worker.trust is None else f"{worker.trust:.4f}",
            worker.simulated,
        )
        for worker in project.workers.all()
    }
    has_labels = project.scheme.label_attribute is not None
    for item_ids in iterate_id_batches(OutcomeCalculator(project).get_active_item_ids(), progress):
        source_ids, vote_counts = get_source_ids(item_ids), Counter[int]()
        for item_id, target, worker_id, answer, label, credit, version, started_at, submitted_at in sql.fetch_rows(
            "SELECT j.item_id, i.target, j.worker_id, j.answer, j.label, j.credit, j.scheme_version,"
            " CAST(j.started_at AS TEXT), CAST(j.submitted_at AS TEXT)"
            " FROM annotation_judgment j JOIN annotation_item i ON i.id = j.item_id"
            f" WHERE j.item_id IN ({sql.build_placeholders(item_ids)}) AND NOT j.superseded ORDER BY j.item_id,"
            f" {ARRIVAL_ORDER_SQL}",
            item_ids,
        ):
            name, tainted, trust, simulated = workers[worker_id]
            is_counted = credit is None and not tainted and vote_counts[item_id] < target
            vote_counts[item_id] += is_counted
            yield [
                *(source_ids[item_id].id, name, label if has_labels else answer),
                *(
                    BOOLEAN_TEXT[credit is not None],
                    BOOLEAN_TEXT[credit == FULL_CREDIT],
                    BOOLEAN_TEXT[tainted],
                    BOOLEAN_TEXT[is_counted],
                    trust,
                ),
                *(format_iso_timestamp(started_at), format_iso_timestamp(submitted_at), version),
                decode_answer(answer)[0].write_in if has_labels and "write_in" in answer else "",
                BOOLEAN_TEXT[simulated],
            ]


def format_iso_timestamp(timestamp_text: str | None) -> str:
    # Both databases format in UTC. Slicing the text avoids creating two datetimes per row.
    return f"{timestamp_text[:10]}T{timestamp_text[11:19]}Z" if timestamp_text else ""
