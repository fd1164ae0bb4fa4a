"""The tables that can be downloaded, by name."""

from django.http import Http404

from annotation.models import Project
from crowdgold_core.exceptions import UserError
from crowdgold_core.scoring.metrics.records import Metrics
from crowdgold_core.scoring.metrics.tables import TABLE_BUILDERS, MetricsCell, MetricsTable, format_timestamp
from crowdgold_core.scoring.span_tables import build_span_tables
from quality.metrics.cache import get_cached_metrics


def build_timeline_table(figures: Metrics) -> MetricsTable:
    columns = ["votes", "gold", "tainted", "cost"]
    rows = [
        [MetricsCell(format_timestamp(step["since"])), *(MetricsCell(step[name]) for name in columns)]
        for step in figures["work"]["timeline"]
    ]
    return MetricsTable("Judgments and spend over time", ["from", *columns], rows)


DOWNLOADABLE_TABLES = {**TABLE_BUILDERS, "work-over-time": build_timeline_table}


def get_metrics_table(project: Project, name: str) -> MetricsTable:
    metrics = get_cached_metrics(project).figures
    if metrics is None:
        raise UserError("The figures are still being counted. Try again in a moment.")
    if name in DOWNLOADABLE_TABLES and (metrics["labels"] or name not in TABLE_BUILDERS):
        return DOWNLOADABLE_TABLES[name](metrics)
    if table := build_span_tables(metrics).get(name):
        return table
    raise Http404
