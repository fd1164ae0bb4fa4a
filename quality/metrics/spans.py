"""Computes agreement on a project's spans and links, and its corpus statistics, from rows."""

from collections.abc import Iterator
from typing import Any

from annotation.models import Project
from crowdgold_core.db import sql
from crowdgold_core.progress import ProgressCallback, ignore_progress
from crowdgold_core.scoring.outcome import Outcome
from crowdgold_core.scoring.span_metrics import compute_span_metrics
from quality.selectors.outcomes import OutcomeCalculator


def compute_project_span_metrics(project: Project, progress: ProgressCallback = ignore_progress) -> dict[str, Any]:
    """Return the span and link metrics of `project`. Call it within a snapshot."""

    def iterate_items() -> Iterator[tuple[int, str, Outcome]]:
        for batch in OutcomeCalculator(project).iterate_outcome_batches(progress=progress):
            item_ids = [item_outcome.item_id for item_outcome in batch]
            condition = f"document_id IS NOT NULL AND id IN ({sql.build_placeholders(item_ids)})"
            texts = dict(sql.fetch_rows(f"SELECT id, text FROM annotation_item WHERE {condition}", item_ids))
            yield from (
                (item_outcome.item_id, texts[item_outcome.item_id], item_outcome.outcome)
                for item_outcome in batch
                if item_outcome.item_id in texts
            )

    def get_worker_names(worker_ids: set[int]) -> dict[int, str]:
        return dict(project.workers.filter(pk__in=worker_ids).values_list("pk", "name"))

    return compute_span_metrics(project.scheme, iterate_items(), get_worker_names, with_unset_ratio=True)
