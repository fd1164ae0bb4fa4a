"""The dashboards' charts. Every bar and point links to its items."""

from collections.abc import Iterable
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from itertools import accumulate

from django.utils.safestring import SafeString

from annotation.models import Project
from crowdgold_core.scoring.metrics import tables
from crowdgold_core.scoring.metrics.records import Metrics
from crowdgold_core.scoring.metrics.tables import TITLES, ItemFilterParams, extend_filters, get_measured_filters
from crowdgold_core.ui.charts import ChartBar, ChartPoint, render_bar_chart, render_line_chart, render_stacked_bar_chart
from crowdgold_core.ui.formatting import money, percent
from quality.dashboards.links import ItemListUrlBuilder

MAX_BAR_COUNT = 30
MAX_PAIR_COUNT = 8


class DashboardCharts:
    """Renders the charts. Templates call these methods, so a page renders only the charts that it shows."""

    def __init__(self, project: Project, metrics: Metrics, measure: str = "fleiss_kappa") -> None:
        self._metrics, self._measure, self._build_url = metrics, measure, ItemListUrlBuilder(project)
        self._colors = project.scheme.labels
        frequent_labels = set(sorted(metrics["labels"], key=lambda label: -metrics["labels"][label])[:MAX_BAR_COUNT])
        if len(metrics["labels"]) > MAX_BAR_COUNT:
            frequent_labels = {label for label in frequent_labels if metrics["labels"][label]}
        self._labels = [label for label in metrics["labels"] if label in frequent_labels]

    def render_label_counts(self) -> SafeString:
        rows = [
            ChartBar(label, self._metrics["labels"][label], self._build_url({"label": label})) for label in self._labels
        ]
        return render_bar_chart("Items with each label", rows if self._metrics["agreed"] else [], labels=self._colors)

    def render_labels_by_genre(self) -> SafeString:
        rows = {
            genre: [
                ChartBar(label, section["labels"][label] / total, self._build_url(extend_filters(filters, label=label)))
                for label in self._labels
            ]
            for genre, section, filters in tables.iterate_sections(self._metrics)
            if (total := sum(section["labels"].values()))
        }
        return render_stacked_bar_chart("Labels by genre", rows, format_value=percent, labels=self._colors, wide=True)

    def render_acc2(self) -> SafeString:
        return self._render_acc2_chart(self._metrics["acc2"], self._labels)

    def render_agreement_by_label(self) -> SafeString:
        filters, estimates = get_measured_filters(self._metrics), self._metrics["by_label"]
        rows = [
            self._build_bar(label, estimates[label][self._measure], filters | {"voted": label})
            for label in self._labels
        ]
        return render_bar_chart(f"{TITLES[self._measure]} by label", rows, limits=(0, 1), labels=self._colors)

    def render_agreement_by_genre(self) -> SafeString:
        rows = [
            self._build_bar(
                genre, section[self._measure], extend_filters(filters, **get_measured_filters(self._metrics))
            )
            for genre, section, filters in tables.iterate_sections(self._metrics)
        ]
        return render_bar_chart(f"{TITLES[self._measure]} by genre", rows, limits=(0, 1), wide=True)

    def render_agreement_over_time(self) -> SafeString:
        points = [
            ChartPoint(
                _convert_timestamp(window["until"]),
                estimate["value"],
                estimate["low"],
                estimate["high"],
                self._build_url(filters),
            )
            for window in self._metrics["over_time"]
            for estimate, filters in [(window[self._measure], tables.get_window_filters(self._metrics, window))]
        ]
        min_value = min((value for point in points for value in (point.y, point.low) if value is not None), default=0)
        title = TITLES[self._measure]
        return render_line_chart(f"{title} over time", {title: points}, limits=(min(0, min_value), 1))

    def render_confused_labels(self) -> SafeString:
        label_indexes, filters = (
            {label: index for index, label in enumerate(self._metrics["labels"])},
            get_measured_filters(self._metrics),
        )
        pairs = [
            (count, first, second)
            for first, row in self._metrics["pairs"].items()
            for second, count in row.items()
            if label_indexes[first] < label_indexes[second]
        ]
        rows = [
            ChartBar(f"{first} and {second}", count, self._build_url(filters | {"voted": first, "also": second}))
            for count, first, second in sorted(pairs, key=lambda pair: -pair[0])[:MAX_PAIR_COUNT]
        ]
        return render_bar_chart("The labels that are confused most", rows, wide=True)

    def render_reference_agreement(self) -> SafeString:
        estimates = self._metrics["earlier"]["by_label"]
        rows = [self._build_bar(name, estimates[name], {"earlier": name}) for name in self._labels if name in estimates]
        return render_bar_chart("Agreement with the earlier annotation", rows, limits=(0, 1), labels=self._colors)

    def render_reference_acc2(self) -> SafeString:
        reference = self._metrics["earlier"]
        return self._render_acc2_chart(
            reference["acc2"], (label for label in self._labels if label in reference["by_label"])
        )

    def render_throughput(self) -> SafeString:
        steps = self._metrics["work"]["timeline"]
        series = {
            kind: [ChartPoint(_convert_timestamp(step["since"]), step[kind]) for step in steps]
            for kind in ("gold", "votes", "tainted")
        }
        return render_line_chart("Judgments over time", series, wide=True)

    def render_spend(self) -> SafeString:
        work = self._metrics["work"]
        totals = accumulate(Decimal(step["cost"]) for step in work["timeline"])
        points = [
            ChartPoint(_convert_timestamp(step["since"] + work["step"]), float(total))
            for step, total in zip(work["timeline"], totals, strict=True)
        ]
        limits = (0, max([point.y or 0 for point in points], default=0) or 1)
        return render_line_chart(
            "Spend so far", {"Spent": points}, format_value=partial(money, currency=work["currency"]), limits=limits
        )

    def render_tainted_ratio(self) -> SafeString:
        points = [
            ChartPoint(_convert_timestamp(step["since"]), step["tainted"] / total)
            for step in self._metrics["work"]["timeline"]
            if (total := step["votes"] + step["gold"] + step["tainted"])
        ]
        return render_line_chart("Tainted share over time", {"Tainted": points}, format_value=percent, limits=(0, 1))

    def _render_acc2_chart(self, acc2: Metrics, labels: Iterable[str]) -> SafeString:
        filters = get_measured_filters(self._metrics)
        rows = [
            ChartBar(label, acc2["by_label"].get(label), self._build_url(filters | {"top": label})) for label in labels
        ]
        return render_bar_chart(
            "ACC>=2 by label", rows, format_value=partial(percent, decimals=1), limits=(0, 1), labels=self._colors
        )

    def _build_bar(self, name: str, estimate: Metrics, filters: ItemFilterParams | None) -> ChartBar:
        return ChartBar(name, estimate["value"], self._build_url(filters), estimate["low"], estimate["high"])


def _convert_timestamp(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
