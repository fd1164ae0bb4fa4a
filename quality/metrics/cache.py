"""Caches each project's metrics, and schedules their recomputation."""

import time
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from django.conf import settings
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from annotation.models import Project
from crowdgold_core.accounts.models import Erasure
from crowdgold_core.db.transactions import read_snapshot, write_transaction
from crowdgold_core.scoring.metrics.records import Metrics
from quality.models import Dashboard

CROWDGOLD_VERSION = version("crowdgold")
LARGE_PROJECT_JUDGMENT_COUNT = 100_000  # judgments
VIEW_TIMEOUT_SECONDS = 30
# The delay after a computation: its minimum in seconds, and its multiple of the computation's duration. It leaves
# capacity for annotators.
VIEWED_BACKOFF = (1, 9)
UNVIEWED_BACKOFF = (15, 50)


class CachedMetrics(NamedTuple):
    figures: Metrics | None  # None until the first computation
    counted_at: datetime | None
    current: bool  # nothing has happened since


def get_cached_metrics(project: Project) -> CachedMetrics:
    """Return the cached metrics of `project`, and mark it as viewed so that they are refreshed more often."""
    _get_view_marker_path(project.pk).touch()
    projects = _annotate_lock_versions().filter(pk=project.pk, dashboard__counted_by=CROWDGOLD_VERSION)
    row = projects.values_list("turn", "dashboard__turn", "dashboard__counted_at", "dashboard__figures").first()
    if row is None:
        return CachedMetrics(None, None, current=False)
    lock_version, cached_lock_version, computed_at, metrics_json = row
    return CachedMetrics(msgspec.json.decode(metrics_json), computed_at, lock_version == cached_lock_version)


def get_due_project_ids(*, large: bool) -> list[int]:
    """Return the ids of the `large` or small projects whose metrics are due for a refresh, the fastest first.

    Large projects are scheduled separately, so that they never delay a small one.
    """
    is_current = Q(dashboard__turn=F("turn"), dashboard__turn__isnull=False, dashboard__counted_by=CROWDGOLD_VERSION)
    changed_projects = _annotate_lock_versions().filter(ready=True).exclude(is_current)
    changed_projects = (
        changed_projects.filter(queue__bought__gte=LARGE_PROJECT_JUDGMENT_COUNT)
        if large
        else changed_projects.filter(queue__bought__lt=LARGE_PROJECT_JUDGMENT_COUNT)
    )
    rows = changed_projects.values_list("pk", "dashboard__turn", "dashboard__counted_at", "dashboard__seconds")
    due_rows = [
        (compute_seconds or 0, pk)
        for pk, lock_version, computed_at, compute_seconds in rows
        if lock_version is None or _has_backoff_elapsed(pk, computed_at, compute_seconds)
    ]
    return [project_id for _, project_id in sorted(due_rows)]


def refresh_metrics(project_id: int) -> None:
    from quality.metrics.computation import compute_project_metrics

    start_time = time.monotonic()
    erasures = Erasure.objects.filter(project_id=project_id)
    with read_snapshot():
        project = _annotate_lock_versions().filter(pk=project_id).first()
        if project is None:
            return
        erasure_count = erasures.count()
        metrics = compute_project_metrics(project)
    cache_fields = {"turn": project.turn, "counted_at": timezone.now(), "seconds": time.monotonic() - start_time}
    with write_transaction():
        # The metrics can name a worker who was erased during the computation.
        if Project.objects.filter(pk=project_id).exists() and erasures.count() == erasure_count:
            metrics_json = msgspec.json.encode(metrics).decode()
            Dashboard.objects.update_or_create(
                project=project, defaults={**cache_fields, "counted_by": CROWDGOLD_VERSION, "figures": metrics_json}
            )


def _annotate_lock_versions() -> QuerySet[Any]:
    return Project.objects.annotate(turn=F("queue__turn") + Coalesce("source__queue__turn", 0))


def _has_backoff_elapsed(project_id: int, computed_at: datetime, compute_seconds: float) -> bool:
    marker_path = _get_view_marker_path(project_id)
    is_viewed = marker_path.exists() and time.time() - marker_path.stat().st_mtime < VIEW_TIMEOUT_SECONDS
    min_delay, factor = VIEWED_BACKOFF if is_viewed else UNVIEWED_BACKOFF
    return (timezone.now() - computed_at).total_seconds() >= max(min_delay, factor * compute_seconds)


def _get_view_marker_path(project_id: int) -> Path:
    # A file, since opening a page must not queue for the database's one writer.
    return settings.RUN / f"watched-{project_id}"
