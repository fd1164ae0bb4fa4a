"""Adapts figures for pages and the text report. Stored figures, downloads, JSON and releases do not pass here."""

from typing import Any

from crowdgold_core.scoring.metrics.records import Metrics
from crowdgold_core.scoring.metrics.tables import (
    MetricsCell,
    MetricsTable,
    build_reference_agreement_table,
    iterate_reference_sections,
)
from crowdgold_core.scoring.span_tables import build_span_tables

# The intervals are large-sample approximations, which mislead on fewer items than this.
MIN_INTERVAL_ITEMS = 20


def is_interval_reliable(low: float | None, high: float | None, item_count: int) -> bool:
    """Return whether the interval from `low` to `high` has a width and rests on enough items."""
    return low is not None and high is not None and low < high and item_count >= MIN_INTERVAL_ITEMS


def hide_unreliable_intervals(figures: Any) -> Any:
    """Return a copy of `figures` in which every estimate with an unreliable interval has none."""
    if isinstance(figures, list):
        return [hide_unreliable_intervals(element) for element in figures]
    if not isinstance(figures, dict):
        return figures
    if not isinstance(figures.get("undefined"), str) or "low" not in figures:  # not an estimate
        return {name: hide_unreliable_intervals(value) for name, value in figures.items()}
    if is_interval_reliable(figures["low"], figures["high"], figures["items"]):
        return figures
    return figures | {"low": None, "high": None}


def build_earlier_table_with_counts(figures: Metrics) -> MetricsTable:
    """Return the comparison with the earlier annotation, with the number of items behind each row."""
    table = build_reference_agreement_table(figures)
    item_counts: list[int | None] = []
    for _, earlier, _ in iterate_reference_sections(figures):
        item_counts += [estimate["items"] for estimate in earlier["by_label"].values()]
        item_counts.append(None)  # the row of the mean
    cells = [[*row, MetricsCell(item_count)] for row, item_count in zip(table.cells, item_counts, strict=True)]
    return table._replace(columns=[*table.columns, "items"], cells=cells)


def build_span_tables_with_unset(figures: Metrics) -> dict[str, MetricsTable]:
    """Return the span tables of `figures`, with the share of unset values beside each attribute's kappa."""
    tables = build_span_tables(figures)
    if table := tables.get("attribute-agreement"):
        attributes = figures["spans"]["agreement"]["attributes"]
        ratios = [attribute.get("unset_ratio") for attribute in attributes]
        unset_cells = [MetricsCell(None if ratio is None else 100 * ratio, decimals=1) for ratio in ratios]
        cells = [[*row, unset_cell] for row, unset_cell in zip(table.cells, unset_cells, strict=True)]
        tables["attribute-agreement"] = table._replace(columns=[*table.columns, "unset %"], cells=cells)
    return tables
