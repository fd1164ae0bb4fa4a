"""Computes all of a project's metrics from its rows. Importing this loads numpy, so views read `cache` instead."""

from annotation.models import Project
from crowdgold_core.db.transactions import read_snapshot
from crowdgold_core.progress import ProgressCallback, ignore_progress
from crowdgold_core.scoring.metrics.accumulator import compute_label_metrics
from crowdgold_core.scoring.metrics.records import Metrics
from quality.metrics.records import iterate_item_records
from quality.metrics.reference_annotation import get_reference_annotation
from quality.metrics.spans import compute_project_span_metrics
from quality.metrics.work import compute_work_metrics
from quality.selectors.adjudication_queue import count_adjudication_queue
from quality.selectors.suspect_gold import find_suspect_gold_ids


def compute_item_metrics(project: Project, progress: ProgressCallback = ignore_progress) -> Metrics:
    """Return the metrics that depend only on items, which a release can recompute. Call it within a snapshot."""
    reference = get_reference_annotation(project)
    item_records = (
        record for _, record in iterate_item_records(project, progress=progress, with_columns=bool(reference))
    )
    return compute_label_metrics(project.scheme, item_records, reference=reference, audit_only=bool(project.adaptive))


def compute_project_metrics(project: Project, progress: ProgressCallback = ignore_progress) -> Metrics:
    with read_snapshot():
        span_metrics = None if project.scheme.label_attribute else compute_project_span_metrics(project, progress)
        pending_review = {
            "disagreements": count_adjudication_queue(project, exact=True),
            "suspects": find_suspect_gold_ids(project),
        }
        return {
            **compute_work_metrics(project),
            **compute_item_metrics(project, progress),
            "spans": span_metrics,
            "waiting": pending_review,
        }
