"""Renders charts as inline SVG that is safe to insert in a template.

pygal computes the layout, and the stylesheet sets the colours.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import wraps
from typing import Any, ParamSpec, TypeGuard

from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.text import Truncator

from crowdgold_core.ui import formatting
from crowdgold_core.ui.chart_svg import LAYOUT_FONT_SIZE, create_chart, render_figure
from crowdgold_core.ui.palette import get_color_class, label_color

ValueFormatter = Callable[[Any], str]
AxisLimits = tuple[float, float]
RenderParameters = ParamSpec("RenderParameters")
ROW_HEIGHT = 28
AXIS_HEIGHT = 34
MAX_LABEL_LENGTH = 20  # on an axis; doubled on a wide chart. The tooltip has the full label.
MAX_DOTS = 40  # more dots would hide the line


@dataclass(frozen=True)
class ChartBar:
    label: str
    value: float | None  # None: undefined, and drawn as no bar
    url: str = ""
    low: float | None = None  # of a confidence interval
    high: float | None = None


@dataclass(frozen=True)
class ChartPoint:
    x: float | datetime
    y: float | None
    low: float | None = None  # of a band around the line
    high: float | None = None
    url: str = ""


def _add_narrow_variant(render_chart: Callable[RenderParameters, SafeString]) -> Callable[RenderParameters, SafeString]:
    """Decorate `render_chart` to add a narrow variant of a wide chart, which the stylesheet shows on phones."""

    @wraps(render_chart)
    def wrapper(*args: RenderParameters.args, **options: RenderParameters.kwargs) -> SafeString:
        chart = render_chart(*args, **options)
        if not options.get("wide"):
            return chart
        options["wide"] = False
        narrow_chart = render_chart(*args, **options)
        return (
            chart if narrow_chart == chart else format_html('<div class="two-widths">{}{}</div>', chart, narrow_chart)
        )

    return wrapper


@_add_narrow_variant
def render_bar_chart(
    title: str,
    rows: Sequence[ChartBar],
    *,
    format_value: ValueFormatter = formatting.number,
    limits: AxisLimits | None = None,
    labels: Sequence[str] = (),
    wide: bool = False,
) -> SafeString:
    """Render one horizontal bar per row, with its value. Given a scheme's `labels`, each bar has its label's colour."""
    if not any(_is_finite(row.value) for row in rows):
        return _render_empty_state(title)
    rows = rows[::-1]  # pygal draws from the bottom up
    finite_values = [value for row in rows for value in (row.value, row.low, row.high) if _is_finite(value)]
    formatted_values = [format_value(row.value) if _is_finite(row.value) else formatting.MISSING_VALUE for row in rows]
    chart = create_chart(
        "HorizontalBar",
        wide=wide,
        height=ROW_HEIGHT * len(rows) + 8,
        range=(min(0, *finite_values, *(limits or ())), max(0, *finite_values, *(limits or ())) or 1),
        x_labels=[_truncate_label(row.label, wide) for row in rows],
        show_x_labels=False,
        rounded_bars=3,
        margin_right=LAYOUT_FONT_SIZE * 0.62 * max(map(len, formatted_values)) + 8,
    )
    chart.add(title, [_build_bar(row, row.label, format_value, label_color(row.label, labels)) for row in rows])
    return render_figure(chart, title, wide=wide, row_values=formatted_values)


@_add_narrow_variant
def render_stacked_bar_chart(
    title: str,
    rows: Mapping[str, Sequence[ChartBar]],
    *,
    format_value: ValueFormatter = formatting.number,
    labels: Sequence[str] = (),
    wide: bool = False,
) -> SafeString:
    """Render one stacked bar per entry of `rows`, which maps a name to the bar's parts.

    Parts with the same label share a colour.
    """
    if not any(part.value for parts in rows.values() for part in parts):
        return _render_empty_state(title)
    parts_by_row = {name: {part.label: part for part in parts} for name, parts in reversed(list(rows.items()))}
    series = list(dict.fromkeys(part.label for parts in rows.values() for part in parts))
    chart = create_chart(
        "HorizontalStackedBar",
        wide=wide,
        height=(ROW_HEIGHT + 8) * len(rows) + AXIS_HEIGHT,
        x_labels=[_truncate_label(name, wide) for name in parts_by_row],
        value_formatter=_build_axis_formatter(format_value),
        margin_right=24,
    )
    for label in series:
        chart.add(
            label,
            [
                _build_bar(parts[label], f"{name}, {label}", format_value)
                if label in parts and parts[label].value
                else None
                for name, parts in parts_by_row.items()
            ],
        )
    colors = [label_color(label, labels) or get_color_class(index) for index, label in enumerate(series)]
    return render_figure(chart, title, wide=wide, series_classes=colors, legend=list(zip(colors, series, strict=True)))


@_add_narrow_variant
def render_line_chart(
    title: str,
    series: Mapping[str, Sequence[ChartPoint]],
    *,
    format_value: ValueFormatter = formatting.number,
    limits: AxisLimits | None = None,
    reference: tuple[str, float] | None = None,
    x_title: str = "",
    wide: bool = False,
) -> SafeString:
    """Render `series` over numbers or times (shown in UTC).

    `reference` is a named horizontal line, such as ("Threshold", 0.7).
    """
    series = {name: [point for point in points if _is_finite(point.y)] for name, points in series.items()}
    all_points = [point for points in series.values() for point in points]
    if not all_points:
        return _render_empty_state(title)
    min_x, max_x = min(map(_get_x_coordinate, all_points)), max(map(_get_x_coordinate, all_points))
    is_time_axis = isinstance(all_points[0].x, datetime)
    format_x = _build_time_formatter(max_x - min_x) if is_time_axis else _build_axis_formatter(formatting.number)
    chart = create_chart(
        "XY", wide=wide, height=260, range=limits, x_title=x_title or None, margin_right=36, margin_top=10,
        value_formatter=_build_axis_formatter(format_value), x_value_formatter=format_x, show_x_guides=False,
    )  # fmt: skip
    if is_time_axis:
        chart.x_labels = sorted({min_x + (max_x - min_x) * step / 3 for step in range(4)})
    series_classes, legend = [], []
    for index, (name, points) in enumerate(series.items()):
        color = get_color_class(index)
        if interval_points := [point for point in points if _is_finite(point.low) and _is_finite(point.high)]:
            outline = [(_get_x_coordinate(point), point.low) for point in interval_points] + [
                (_get_x_coordinate(point), point.high) for point in interval_points[::-1]
            ]
            chart.add(name, outline, show_dots=False)
            series_classes.append(f"band {color}")
        dots = [
            _build_data_point(
                (_get_x_coordinate(point), point.y),
                f"{name}, {format_x(_get_x_coordinate(point))}:"
                f" {_format_value_with_interval(point.y, point, format_value)}",
                point.url,
            )
            for point in points
        ]
        chart.add(name, dots, show_dots=len(points) <= MAX_DOTS, dots_size=3)
        series_classes.append(color)
        legend.append((color, name))
    if reference:
        chart.add(reference[0], [(min_x, reference[1]), (max_x, reference[1])], show_dots=False)
        series_classes.append("reference")
        legend.append(("reference", f"{reference[0]}: {format_value(reference[1])}"))
    return render_figure(
        chart, title, wide=wide, series_classes=series_classes, legend=legend if len(legend) > 1 else ()
    )


def _build_bar(bar: ChartBar, name: str, format_value: ValueFormatter, color: str = "") -> dict[str, Any] | None:
    if not _is_finite(bar.value):
        return None
    data_point = _build_data_point(
        bar.value, f"{name}: {_format_value_with_interval(bar.value, bar, format_value)}", bar.url
    )
    if _is_finite(bar.low) and _is_finite(bar.high):
        data_point["ci"] = {"low": bar.low, "high": bar.high}
    return data_point | {"node": {"class": f"rect {color}"}}


def _truncate_label(label: str, wide: bool) -> str:
    return Truncator(label).chars(MAX_LABEL_LENGTH * (1 + wide))


def _build_data_point(value: object, tooltip: str, url: str) -> dict[str, Any]:
    return {"value": value, "tooltip": tooltip} | ({"xlink": {"href": url}} if url else {})


def _format_value_with_interval(
    value: float | None, interval: ChartBar | ChartPoint, format_value: ValueFormatter
) -> str:
    has_interval = _is_finite(interval.low) and _is_finite(interval.high)
    return (
        f"{format_value(value)} ({format_value(interval.low)} to {format_value(interval.high)})"
        if has_interval
        else format_value(value)
    )


def _build_axis_formatter(format_value: ValueFormatter) -> ValueFormatter:
    """Wrap `format_value` so that whole ticks have no decimals. pygal converts all ticks to floats."""
    return lambda value: format_value(int(value) if float(value).is_integer() else value)


def _build_time_formatter(span_seconds: float) -> ValueFormatter:
    span = timedelta(seconds=span_seconds)
    if span > timedelta(days=4):
        pattern = "%d %b"
    elif span > timedelta(hours=12):
        pattern = "%a %H:%M"
    else:
        pattern = "%H:%M" if span > timedelta(minutes=5) else "%H:%M:%S"
    return lambda seconds: datetime.fromtimestamp(seconds, UTC).strftime(pattern)


def _get_x_coordinate(point: ChartPoint) -> float:
    return point.x.timestamp() if isinstance(point.x, datetime) else point.x


def _is_finite(value: float | None) -> TypeGuard[float]:
    return value is not None and math.isfinite(value)


def _render_empty_state(title: str) -> SafeString:
    return format_html('<p class="empty">{}: nothing to draw yet.</p>', title)
