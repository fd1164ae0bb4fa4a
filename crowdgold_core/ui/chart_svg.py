"""Renders a pygal chart as accessible markup that the content security policy allows."""

from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import tostring

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

LAYOUT_FONT_SIZE = 14  # pygal reserves room for monospaced text of this size; ours is narrower
WIDTH, WIDE_WIDTH = 480, 1000
XLINK_HREF = "{http://www.w3.org/1999/xlink}href"
REMOVED_TAGS = ("defs", "desc")
REMOVED_CLASSES = {"background", "tooltip-overlay"}


def create_chart(chart_type: str, *, wide: bool, **options: Any) -> Any:
    """Return an empty chart of the pygal class named `chart_type`, without pygal's CSS and JavaScript."""
    import pygal
    from pygal.etree import etree
    from pygal.style import Style

    etree.to_etree()  # lxml, which pygal prefers when it is installed, refuses text with control characters
    font_size = LAYOUT_FONT_SIZE
    return getattr(pygal, chart_type)(
        width=WIDE_WIDTH if wide else WIDTH,
        style=Style(label_font_size=font_size, major_label_font_size=font_size, title_font_size=font_size),
        css=[],
        js=[],
        show_legend=False,
        margin=4,
        spacing=6,
        min_scale=2,
        max_scale=5,
        truncate_label=-1,
        **options,
    )


def render_figure(
    chart: Any,
    title: str,
    *,
    wide: bool,
    series_classes: Sequence[str] = (),
    legend: Sequence[tuple[str, str]] = (),
    row_values: Sequence[str] = (),
) -> SafeString:
    """Render `chart` as a `<figure>` with inline SVG. `legend` holds (CSS class, caption) pairs."""
    svg = chart.render_tree()
    _remove_styles_and_scripts(svg)
    svg.attrib.pop("id")
    svg.attrib.update({"role": "group", "aria-label": title})
    if row_values:
        _add_value_labels(svg, row_values, chart.config.width)
    for group in svg.iter("g"):
        match group.get("class", "").split():
            case ["series", series_class, _] if series_classes:
                group.set("class", f"series {series_classes[int(series_class.removeprefix('serie-'))]}")
            case ["axis", *_]:
                group.set("aria-hidden", "true")  # each data point has its own ARIA label
            case ["bar" | "dots"] if (tooltip := group.find("title")) is not None:
                group.attrib.update({"role": "img", "aria-label": tooltip.text})
    for link in svg.iter("a"):
        link.attrib.update({"href": link.attrib.pop(XLINK_HREF), "aria-label": link.findtext("title")})
    legend_items = format_html_join("", '<li class="label {}">{}</li>', legend)
    return format_html(
        '<figure class="chart{}">{}{}</figure>',
        " wide" if wide else "",
        mark_safe(tostring(svg, encoding="unicode")),
        format_html('<ul class="legend">{}</ul>', legend_items) if legend_items else "",
    )


def _remove_styles_and_scripts(svg: Any) -> None:
    """Remove pygal's styles and scripts from `svg`, and the elements that only they use."""
    for parent in list(svg.iter()):
        for child in list(parent):
            is_comment = not isinstance(child.tag, str)
            is_axis_hint = child.tag == "title" and (parent is svg or parent.get("class") == "guides")
            classes = () if is_comment else child.get("class", "").split()
            if is_comment or is_axis_hint or child.tag in REMOVED_TAGS or REMOVED_CLASSES.intersection(classes):
                parent.remove(child)


def _add_value_labels(svg: Any, values: Sequence[str], width: int) -> None:
    """Add `values` in a right-hand column. pygal's own value labels would overlap the confidence intervals."""
    plot = svg.find(".//g[@class='plot']")
    left_offset = float(plot.get("transform").removeprefix("translate(").split(",")[0])
    for guide, value in zip(plot.find("g[@class='axis y']").iterfind("g"), values, strict=True):
        attributes = {"x": str(width - left_offset - 2), "y": guide.find("text").get("y"), "class": "value"}
        text = guide.makeelement("text", attributes)
        text.text = value
        guide.append(text)
