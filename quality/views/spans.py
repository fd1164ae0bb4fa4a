"""The dashboard of a project whose scheme is more than labels."""

from collections import Counter, defaultdict
from functools import partial
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotation.models import Project
from annotation.permissions import project_lead_required
from crowdgold_core.accounts.permissions import AuthenticatedRequest
from crowdgold_core.scoring.metrics.records import Metrics
from crowdgold_core.ui.charts import ChartBar, render_bar_chart, render_stacked_bar_chart
from crowdgold_core.ui.formatting import number
from quality.dashboards.context import build_metrics_context
from quality.metrics.display import build_span_tables_with_unset
from quality.selectors.adjudication_queue import count_adjudication_queue

MAX_BAR_COUNT = 24
MAX_LISTED_WORDS = 50
render_agreement_bars = partial(render_bar_chart, format_value=lambda value: number(value, 3), limits=(0, 1))


@project_lead_required
def show_span_dashboard(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    if project.scheme.label_attribute:
        return redirect("project-agreement", project.pk)
    context = build_metrics_context(project)
    if span_metrics := (context["figures"] or {}).get("spans"):
        span_tables = build_span_tables_with_unset(context["figures"])
        tables = {name.replace("-", "_"): (name, table) for name, table in span_tables.items()}
        words = span_metrics["corpus"]["inconsistent_words"][:MAX_LISTED_WORDS]
        examples = [
            (word, [(name, count, word["examples"][name]) for name, count in word["orientations"].items()])
            for word in words
        ]
        context |= span_metrics | {"tables": tables, "drawn": _render_charts(**span_metrics), "words": examples}
        context["waiting"] = count_adjudication_queue(project)
    return render(request, "quality/dashboards/spans.html", context)


def _render_charts(agreement: Metrics, corpus: Metrics) -> dict[str, Any]:
    def build_layer_bars(kind: str, measure: str) -> list[ChartBar]:
        layers_by_frequency = sorted(agreement[f"{kind}_layers"].items(), key=lambda entry: -entry[1]["marks"])
        return [ChartBar(name, metrics[measure]) for name, metrics in layers_by_frequency[:MAX_BAR_COUNT]]

    def build_group_bars(attribute: str) -> dict[str, list[ChartBar]]:
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for metrics in corpus["groups"]:
            counts[metrics[attribute] or "unset"][metrics["orientation"] or "unset"] += metrics["count"]
        return {value: [ChartBar(*part) for part in parts.items()] for value, parts in counts.items()}

    kappas = [
        ChartBar(f"{metrics['layer']} {metrics['attribute']}", kappa["value"], low=kappa["low"], high=kappa["high"])
        for metrics in agreement["attributes"]
        if (kappa := metrics["fleiss_kappa"])["value"] is not None
    ]
    orientations = sorted({metrics["orientation"] or "unset" for metrics in corpus["groups"]})
    return {
        "spans": render_agreement_bars("Exact span F1 by layer", build_layer_bars("span", "exact_f1")),
        "links": render_agreement_bars("Link F1 by layer", build_layer_bars("link", "f1")),
        "attributes": render_agreement_bars("Fleiss' kappa by attribute", kappas[:MAX_BAR_COUNT], wide=True),
        "attitude": render_stacked_bar_chart(
            "Groups by attitude and orientation", build_group_bars("attitude"), labels=orientations
        ),
        "force": render_stacked_bar_chart(
            "Groups by force and orientation", build_group_bars("force"), labels=orientations
        ),
    }
