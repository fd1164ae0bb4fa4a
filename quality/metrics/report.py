"""Formats a project's metrics, the headline values first, for `crowdgold report` and the API."""

from collections.abc import Iterator
from typing import Any

from annotation.models import Project
from annotation.selectors.project_status import get_project_status
from crowdgold_core.scoring.metrics.records import Metrics
from crowdgold_core.scoring.metrics.tables import MEASURES, TITLES, MetricsCell, MetricsTable, build_metrics_tables
from crowdgold_core.ui.formatting import MISSING_VALUE, format_count, money, number, percent
from quality.metrics.display import (
    MIN_INTERVAL_ITEMS,
    build_earlier_table_with_counts,
    build_span_tables_with_unset,
    hide_unreliable_intervals,
)

PRINTED_TABLE_NAMES = (
    "labels-by-genre",
    "acc2-by-label",
    "beside-earlier",
    "confusion-with-earlier",
    "agreement-by-genre",
)


def build_report(project: Project, metrics: Metrics) -> dict[str, Any]:
    """Return `metrics` with a summary first.

    Kappa and alpha are numbers, as in `crowdgold agreement`, or None if undefined.
    """
    estimates = {name: metrics[name] for name in MEASURES}
    summary = {
        "project": project.name,
        "status": get_project_status(project).name.value,
        "simulated": project.simulated,
        "rule": project.rule,
        **{name: metrics[name] for name in ("items", "agreed", "judgments")},
        **{name: estimate["value"] for name, estimate in estimates.items()},
        "intervals": {
            name: None if interval_estimate["low"] is None else [interval_estimate["low"], interval_estimate["high"]]
            for name, interval_estimate in estimates.items()
        },
        "undefined": {name: estimate["undefined"] for name, estimate in estimates.items() if estimate["value"] is None},
        "measured_items": metrics["fleiss_kappa"]["items"],
    }
    return summary | {name: value for name, value in metrics.items() if name not in summary}


def format_report_lines(project: Project, metrics: Metrics) -> Iterator[str]:
    metrics = hide_unreliable_intervals(metrics)
    work, status = metrics["work"], get_project_status(project)
    yield f"{project.name}: {status.name}{' (simulated work)' * project.simulated}. {status.why}".rstrip()
    yield ""
    agreed_percent = percent(metrics["agreed"] / metrics["items"], 1) if metrics["items"] else MISSING_VALUE
    summary = {
        "Items": f"{metrics['items']:,}",
        "Agreed": f"{metrics['agreed']:,} ({agreed_percent})",
        "Judgments": f"{metrics['judgments']:,}: {work['votes']:,} votes, {work['gold']:,} on gold, "
        f"{work['tainted']:,} tainted",
        "Workers": f"{work['workers']:,}, of whom {work['tainted_workers']:,} tainted",
        "Cost": money(work["cost"], work["currency"]),
    }
    if metrics["labels"]:
        summary |= {title: format_estimate(metrics[name]) for name, title in TITLES.items()}
    yield from (f"{name:22}{value}" for name, value in summary.items())
    if metrics["audit_only"]:
        yield "Under the adaptive policy, agreement is measured on the audit items alone."
    tables = build_metrics_tables(metrics)
    if "beside-earlier" in tables:
        tables["beside-earlier"] = build_earlier_table_with_counts(metrics)
    for name, table in tables.items():
        if name in PRINTED_TABLE_NAMES and metrics["judged"]:
            yield from ("", table.title, *format_table_lines(table))
    for table in build_span_tables_with_unset(metrics).values():
        yield from ("", table.title, *format_table_lines(table))


def format_estimate(estimate: Metrics) -> str:
    if estimate["value"] is None:
        return f"undefined. {estimate['undefined']}"
    interval = "" if estimate["low"] is None else f" (95%: {estimate['low']:.3f} to {estimate['high']:.3f})"
    caveat = ", too few for an interval" if estimate["items"] < MIN_INTERVAL_ITEMS else ""
    return f"{estimate['value']:.3f}{interval} on {format_count(estimate['items'], 'item')}{caveat}"


def format_cell(cell: MetricsCell) -> str:
    return cell.value if isinstance(cell.value, str) else number(cell.value, cell.decimals)


def format_table_lines(table: MetricsTable) -> Iterator[str]:
    rows = [table.columns, *([" ".join(format_cell(cell).split()) for cell in row] for row in table.cells)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    alignments = ["<" if isinstance(cell.value, str) else ">" for cell in table.cells[0]]
    for row in rows:
        yield "  ".join(
            f"{text:{alignment}{width}}" for text, alignment, width in zip(row, alignments, widths, strict=True)
        ).rstrip()
