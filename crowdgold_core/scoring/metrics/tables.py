"""Formats metrics as tables, including the paper's Tables 1 to 4. This module does not import numpy."""

from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from crowdgold_core.scoring.metrics.records import OTHERS, Metrics

ALL = "(all)"
MEASURES = {"fleiss_kappa": "kappa", "krippendorff_alpha": "alpha"}
TITLES = {"fleiss_kappa": "Fleiss' kappa", "krippendorff_alpha": "Krippendorff's alpha"}
ESTIMATE_COLUMNS = [f"{name}{end}" for name in MEASURES.values() for end in ("", " low", " high")]
ItemFilterParams = dict[str, str]  # filters of the item list


class MetricsCell(NamedTuple):
    value: str | float | None
    where: ItemFilterParams | None = None  # filters that select the items it counts
    decimals: int | None = None
    # For a `value` that holds wording, the labels and numbers in it. Only these are verified in a release.
    data: tuple[str, ...] | None = None


class MetricsTable(NamedTuple):
    title: str
    columns: list[str]
    cells: list[list[MetricsCell]]
    label_columns: range = range(0)  # the indexes of columns whose title is a label, and no wording

    @property
    def rows(self) -> list[list[str | float | None]]:
        return [[cell.value for cell in row] for row in self.cells]


def build_labels_by_genre_table(figures: Metrics) -> MetricsTable:
    rows = [
        [
            _build_genre_cell(genre),
            *(MetricsCell(count, extend_filters(filters, label=label)) for label, count in section["labels"].items()),
            MetricsCell(section["agreed"], extend_filters(filters, state="decided")),
        ]
        for genre, section, filters in iterate_sections(figures)
    ]
    columns = ["genre", *figures["labels"], "items"]
    return MetricsTable("Table 1: labels by genre", columns, rows, range(1, len(columns) - 1))


def build_acc2_table(figures: Metrics) -> MetricsTable:
    acc2, filters = figures["acc2"], get_measured_filters(figures)
    rows = [
        [
            MetricsCell(label),
            MetricsCell(top_count, extend_filters(filters, top=label)),
            MetricsCell(acc2["agreed"][label], extend_filters(filters, top=label, agreeing="yes")),
            _build_percent_cell(acc2["by_label"].get(label), extend_filters(filters, top=label)),
        ]
        for label, top_count in acc2["top"].items()
    ]
    top_count, agreed = sum(acc2["top"].values()), sum(acc2["agreed"].values())
    rows.append(
        [
            MetricsCell("mean over labels", data=()),
            MetricsCell(None),
            MetricsCell(None),
            _build_percent_cell(acc2["mean"]),
        ]
    )
    rows.append(
        [
            MetricsCell("all items", data=()),
            MetricsCell(top_count, filters),
            MetricsCell(agreed, extend_filters(filters, agreeing="yes")),
            _build_percent_cell(acc2["overall"]),
        ]
    )
    return MetricsTable("Table 2: ACC>=2 by label", ["label", "top label of", "two agree on", "ACC>=2 %"], rows)


def build_reference_agreement_table(figures: Metrics) -> MetricsTable:
    rows = []
    for genre, reference, filters in iterate_reference_sections(figures):
        ratios = [reference["acc2"]["by_label"].get(label) for label in reference["by_label"]]
        for ratio, (label, estimate) in zip(ratios, reference["by_label"].items(), strict=True):
            top_label_filters, reference_filters = (
                extend_filters(filters, top=label, **get_measured_filters(figures)),
                extend_filters(filters, earlier=label),
            )
            rows.append(
                [
                    _build_genre_cell(genre),
                    MetricsCell(label),
                    _build_percent_cell(ratio, top_label_filters),
                    *_build_estimate_cells(estimate, reference_filters),
                ]
            )
        mean = _compute_mean([estimate["value"] for estimate in reference["by_label"].values()])
        rows.append(
            [
                _build_genre_cell(genre),
                MetricsCell("mean", data=()),
                _build_percent_cell(_compute_mean(ratios)),
                _build_measure_cell(mean),
                MetricsCell(None),
                MetricsCell(None),
            ]
        )
    measure = "Pearson's r" if "scores" in (figures["earlier_from"] or {}) else "Cohen's kappa"
    columns = ["genre", "label", "ACC>=2 %", measure, "low", "high"]
    return MetricsTable("Table 3: agreement beside the earlier annotation", columns, rows)


def build_reference_confusion_table(figures: Metrics) -> MetricsTable:
    """Build Table 4. Each row is in percent of the items with that reference label."""
    rows = [
        [_build_genre_cell(genre), *row]
        for genre, reference, filters in iterate_reference_sections(figures)
        for row in build_percentage_rows(figures, reference["confusion"], "earlier", filters)
    ]
    columns = ["genre", "earlier label", *figures["labels"], "items"]
    return MetricsTable(
        "Table 4: earlier labels against the crowd's, in percent", columns, rows, range(2, len(columns) - 1)
    )


def build_sentence_clause_table(figures: Metrics) -> MetricsTable:
    rows = build_percentage_rows(figures, figures["sentences"], "sentence", {}, column_filter="label")
    columns = ["sentence label", *figures["labels"], "clauses"]
    return MetricsTable(
        "Sentence labels against their clauses' labels, in percent", columns, rows, range(1, len(columns) - 1)
    )


def build_genre_agreement_table(figures: Metrics) -> MetricsTable:
    rows = [
        [
            _build_genre_cell(genre),
            *_build_agreement_cells(section, extend_filters(filters, **get_measured_filters(figures))),
        ]
        for genre, section, filters in iterate_sections(figures)
    ]
    return MetricsTable("Agreement by genre", ["genre", "items", *ESTIMATE_COLUMNS], rows)


def build_label_agreement_table(figures: Metrics) -> MetricsTable:
    rows = [
        [
            MetricsCell(label),
            *_build_agreement_cells(section, extend_filters(get_measured_filters(figures), voted=label))[1:],
        ]
        for label, section in figures["by_label"].items()
    ]
    return MetricsTable("Agreement on each label against the rest", ["label", *ESTIMATE_COLUMNS], rows)


def build_agreement_over_time_table(figures: Metrics) -> MetricsTable:
    rows = [
        [
            MetricsCell(format_timestamp(window["since"])),
            MetricsCell(format_timestamp(window["until"])),
            *_build_agreement_cells(window, get_window_filters(figures, window)),
        ]
        for window in figures["over_time"]
    ]
    return MetricsTable("Agreement over time", ["from", "to", "items", *ESTIMATE_COLUMNS], rows)


def build_label_pair_table(figures: Metrics) -> MetricsTable:
    """Build the table of judgment pairs, for the labels that were selected at least once."""
    filters, pairs_by_label = (
        get_measured_filters(figures),
        {label: pairs for label, pairs in figures["pairs"].items() if pairs},
    )
    rows = [
        [
            MetricsCell(label),
            *(
                MetricsCell(pairs.get(other_label, 0), extend_filters(filters, voted=label, also=other_label))
                for other_label in pairs_by_label
            ),
        ]
        for label, pairs in pairs_by_label.items()
    ]
    return MetricsTable(
        "Pairs of judgments on one item", ["label", *pairs_by_label], rows, range(1, len(pairs_by_label) + 1)
    )


TABLE_BUILDERS: dict[str, Callable[[Metrics], MetricsTable]] = {
    "labels-by-genre": build_labels_by_genre_table,
    "acc2-by-label": build_acc2_table,
    "beside-earlier": build_reference_agreement_table,
    "confusion-with-earlier": build_reference_confusion_table,
    "agreement-by-genre": build_genre_agreement_table,
    "agreement-by-label": build_label_agreement_table,
    "agreement-over-time": build_agreement_over_time_table,
    "confused-labels": build_label_pair_table,
    "sentences-against-clauses": build_sentence_clause_table,
}


def build_metrics_tables(metrics: Metrics) -> dict[str, MetricsTable]:
    """Return the nonempty tables of `metrics` by name. The first four of TABLE_BUILDERS are the paper's."""
    tables = {name: build_table(metrics) for name, build_table in TABLE_BUILDERS.items()} if metrics["labels"] else {}
    return {name: table for name, table in tables.items() if table.cells}


def iterate_sections(metrics: Metrics) -> Iterator[tuple[str, Metrics, ItemFilterParams | None]]:
    """Yield the name, metrics and filters of each genre, if there are several, and then of the whole project."""
    if len(metrics["genres"]) > 1:
        for genre, section in metrics["genres"].items():
            yield genre, section, None if genre == OTHERS else {"genre": genre}
    yield ALL, metrics, {}


def iterate_reference_sections(metrics: Metrics) -> Iterator[tuple[str, Metrics, ItemFilterParams | None]]:
    for genre, section, filters in iterate_sections(metrics):
        if section["earlier"] and section["earlier"]["items"]:
            yield genre, section["earlier"], filters


def build_percentage_rows(
    metrics: Metrics,
    counts: Mapping[str, Mapping[str, int]],
    row_filter: str,
    filters: ItemFilterParams | None,
    column_filter: str = "",
) -> list[list[MetricsCell]]:
    column_filter = column_filter or ("top" if metrics["ticks"] else "label")
    rows = []
    for name, row in counts.items():
        total = sum(row.values())
        row_filters = None if name == OTHERS else extend_filters(filters, state="decided", **{row_filter: name})
        percent_cells = (
            _build_percent_cell(count / total, extend_filters(row_filters, **{column_filter: label}), 1)
            for label, count in row.items()
        )
        rows.append([MetricsCell(name), *percent_cells, MetricsCell(total, row_filters)])
    return rows


def get_measured_filters(metrics: Metrics) -> ItemFilterParams:
    """Return the filters that select the items on which agreement is measured."""
    return {"measured": "audit" if metrics["audit_only"] else "yes"}


def get_window_filters(metrics: Metrics, window: Metrics) -> ItemFilterParams:
    return get_measured_filters(metrics) | {
        "since": format_timestamp(window["since"]),
        "until": format_timestamp(window["until"]),
    }


def extend_filters(where: ItemFilterParams | None, **extra_filters: str) -> ItemFilterParams | None:
    return None if where is None else where | extra_filters


def format_timestamp(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _build_genre_cell(genre: str) -> MetricsCell:
    return MetricsCell(genre, data=() if genre == ALL else None)


def _build_agreement_cells(section: Metrics, filters: ItemFilterParams | None) -> list[MetricsCell]:
    cells = (cell for name in MEASURES for cell in _build_estimate_cells(section[name], filters))
    return [MetricsCell(section["fleiss_kappa"]["items"], filters), *cells]


def _build_estimate_cells(estimate: Metrics, filters: ItemFilterParams | None) -> list[MetricsCell]:
    return [
        _build_measure_cell(estimate["value"], filters),
        _build_measure_cell(estimate["low"]),
        _build_measure_cell(estimate["high"]),
    ]


def _build_measure_cell(value: float | None, filters: ItemFilterParams | None = None) -> MetricsCell:
    return MetricsCell(None) if value is None else MetricsCell(round(value, 3) + 0.0, filters, 3)


def _build_percent_cell(ratio: float | None, filters: ItemFilterParams | None = None, decimals: int = 2) -> MetricsCell:
    return MetricsCell(None) if ratio is None else MetricsCell(round(100 * ratio, decimals), filters, decimals)


def _compute_mean(values: list[float | None]) -> float | None:
    defined_values = [value for value in values if value is not None]
    return sum(defined_values) / len(defined_values) if defined_values else None
