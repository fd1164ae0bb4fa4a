"""One worker's page."""

from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.safestring import SafeString

from annotation.models import Project, Worker
from annotation.permissions import project_lead_required
from annotation.services.trust_status import compute_screening_finding
from crowdgold_core.accounts.permissions import AuthenticatedRequest
from crowdgold_core.db.transactions import read_snapshot
from crowdgold_core.scoring.screening import ScreeningFinding
from crowdgold_core.ui.charts import ChartBar, ChartPoint, render_bar_chart, render_line_chart
from crowdgold_core.ui.downloads import build_csv_download
from crowdgold_core.ui.formatting import duration, percent
from quality.dashboards.links import ItemListUrlBuilder
from quality.dashboards.worker_metrics import LabelBias, TrustHistoryPoint, WorkerMetrics, compute_worker_metrics

MAX_BIAS_BAR_COUNT = 12
CONSTANT_ANSWER_TEXT = "They gave one answer to a long run of items, gold with other answers among them."
TAINT_REASONS = {
    ScreeningFinding.CONSTANT_ANSWER: CONSTANT_ANSWER_TEXT,
    ScreeningFinding.PERSISTENT_CONSTANT_ANSWER: CONSTANT_ANSWER_TEXT,
    ScreeningFinding.ACCURACY_DROP: "Their latest answers to gold are far worse than before, as if they were guessing.",
}


@project_lead_required
def show_worker(request: AuthenticatedRequest, project: Project, worker_id: int) -> HttpResponse:
    worker, metrics = _get_worker_with_metrics(project, worker_id)
    duration_points = [ChartPoint(submitted_at, seconds) for submitted_at, seconds in metrics.seconds]
    max_seconds = max((seconds for _, seconds in metrics.seconds), default=0)
    context = {
        "project": project,
        "worker": worker,
        "record": metrics,
        "taint_reason": TAINT_REASONS.get(compute_screening_finding(project, worker)) if worker.tainted else None,
        "trust_chart": _render_trust_chart(project, metrics),
        "pace_chart": render_line_chart(
            "Seconds an item", {"Seconds": duration_points}, format_value=duration, limits=(0, max(max_seconds, 1))
        ),
        "bias_chart": _render_bias_chart(project, worker, metrics),
    }
    return render(request, "quality/dashboards/worker.html", context)


@project_lead_required
def download_worker_table(request: AuthenticatedRequest, project: Project, worker_id: int, name: str) -> HttpResponse:
    _, metrics = _get_worker_with_metrics(project, worker_id)
    tables: dict[str, tuple[Any, Any]] = {
        "trust": (
            TrustHistoryPoint._fields,
            [(*row[:2], row.at and row.at.isoformat(), row.item) for row in metrics.trust],
        ),
        "seconds": (
            ("at", "seconds_an_item"),
            [(submitted_at.isoformat(), seconds) for submitted_at, seconds in metrics.seconds],
        ),
        "bias": (LabelBias._fields, metrics.bias),
    }
    if name not in tables:
        raise Http404
    return build_csv_download(f"worker-{worker_id}-{name}.csv", *tables[name])


def _get_worker_with_metrics(project: Project, worker_id: int) -> tuple[Worker, WorkerMetrics]:
    with read_snapshot():
        worker = get_object_or_404(project.workers, pk=worker_id)
        return worker, compute_worker_metrics(project, worker)


def _render_trust_chart(project: Project, metrics: WorkerMetrics) -> SafeString:
    items_url = reverse("project-items", args=[project.pk])
    points = [
        ChartPoint(history_point.gold_seen, history_point.trust, url=f"{items_url}{history_point.item}/")
        for history_point in metrics.trust
    ]
    threshold = ("Threshold", project.threshold / 100)
    return render_line_chart(
        "Trust", {"Trust": points}, format_value=percent, limits=(0, 1), reference=threshold, x_title="Gold seen"
    )


def _render_bias_chart(project: Project, worker: Worker, metrics: WorkerMetrics) -> SafeString:
    build_link = ItemListUrlBuilder(project)
    rows = [
        ChartBar(bias.label, bias.own - bias.others, build_link({"worker": str(worker.pk), "said": bias.label}))
        for bias in metrics.bias
        if bias.others is not None
    ]
    largest_rows = sorted(rows, key=lambda row: -abs(row.value or 0))[:MAX_BIAS_BAR_COUNT]
    format_points = "{:+z.1f} points".format
    visible_rows = [row for row in rows if row in largest_rows]
    return render_bar_chart(
        "Label bias",
        visible_rows,
        format_value=lambda difference: format_points(100 * difference),
        limits=(-0.1, 0.1),
        labels=project.scheme.labels,
    )
