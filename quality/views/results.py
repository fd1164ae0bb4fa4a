"""The Results pages, and their tables as CSV downloads."""

from decimal import Decimal
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotation.models import Project
from annotation.permissions import project_lead_required
from crowdgold_core.accounts.permissions import AuthenticatedRequest
from crowdgold_core.scoring.metrics import tables
from crowdgold_core.scoring.metrics.reference_annotation import ReferenceAnnotation
from crowdgold_core.ui.downloads import build_csv_download
from quality.dashboards.context import build_metrics_context
from quality.dashboards.downloads import get_metrics_table
from quality.dashboards.forecast import compute_completion_forecast
from quality.dashboards.links import ItemListUrlBuilder
from quality.metrics.reference_annotation import (
    get_available_score_columns,
    get_reference_annotation,
    set_reference_annotation,
)

SCORES_SOURCE = "scores"
COLUMN_SOURCE_PREFIX = "column:"


@project_lead_required
def show_label_distribution(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    return _render_metrics_page(request, project, "labels", build_metrics_context(project))


@project_lead_required
def show_agreement(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    measure = "krippendorff_alpha" if request.GET.get("measure") == "alpha" else "fleiss_kappa"
    context: dict[str, Any] = build_metrics_context(project, measure) | {"measure": tables.MEASURES[measure]}
    if context["figures"]:
        context["measured"] = ItemListUrlBuilder(project)(tables.get_measured_filters(context["figures"]))
    return _render_metrics_page(request, project, "agreement", context)


@project_lead_required
def show_reference_comparison(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    scores = get_available_score_columns(project)
    if request.method == "POST":
        source = request.POST.get("source", "")
        reference = (
            ReferenceAnnotation(scores=scores)
            if source == SCORES_SOURCE
            else ReferenceAnnotation(column=source.removeprefix(COLUMN_SOURCE_PREFIX))
        )
        set_reference_annotation(project, reference, request.user)
        messages.success(request, "The comparison is being counted again.")
        return redirect("project-earlier", project.pk)
    context: dict[str, Any] = build_metrics_context(project) | {
        "scores": scores,
        "chosen": get_reference_annotation(project),
    }
    if (metrics := context["figures"]) and metrics["earlier"] and metrics["earlier"]["items"]:
        context["same"] = metrics["earlier"]["same"] / metrics["earlier"]["items"]
        context["genres"] = [genre for genre, *_ in tables.iterate_reference_sections(metrics)]
    return _render_metrics_page(request, project, "earlier", context)


@project_lead_required
def show_throughput(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    context = build_metrics_context(project)
    if metrics := context["figures"]:
        context |= {"forecast": compute_completion_forecast(project, metrics), "paid": Decimal(metrics["work"]["cost"])}
    return render(request, "quality/dashboards/throughput.html", context)


@project_lead_required
def download_metrics_table(request: AuthenticatedRequest, project: Project, name: str) -> HttpResponse:
    metrics_table = get_metrics_table(project, name)
    if project.simulated:
        return build_csv_download(
            f"{name}.csv", [*metrics_table.columns, "simulated"], ([*row, True] for row in metrics_table.rows)
        )
    return build_csv_download(f"{name}.csv", metrics_table.columns, metrics_table.rows)


def _render_metrics_page(
    request: AuthenticatedRequest, project: Project, name: str, context: dict[str, Any]
) -> HttpResponse:
    if not project.scheme.labels:
        return redirect("project-spans", project.pk)
    return render(request, f"quality/dashboards/{name}.html", context)
