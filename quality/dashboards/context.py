"""The template context that all metrics pages share."""

from datetime import timedelta
from typing import Any

from django.utils import timezone

from annotation.models import Project
from quality.dashboards.charts import DashboardCharts
from quality.metrics.cache import get_cached_metrics
from quality.metrics.display import MIN_INTERVAL_ITEMS, hide_unreliable_intervals

STALE_METRICS_AGE = timedelta(minutes=2)  # older metrics get a notice at the top of the page


def build_metrics_context(project: Project, measure: str = "fleiss_kappa") -> dict[str, Any]:
    """Return the context for a template that extends quality/dashboards/base.html."""
    metrics, computed_at, is_current = get_cached_metrics(project)
    metrics = hide_unreliable_intervals(metrics)
    age = timezone.now() - computed_at if computed_at else None
    return {
        "project": project,
        "figures": metrics,
        "charts": DashboardCharts(project, metrics, measure) if metrics else None,
        "min_interval_items": MIN_INTERVAL_ITEMS,
        "current": is_current,
        "age": age,
        "stale": not is_current and age is not None and age > STALE_METRICS_AGE,
    }
