import math
from datetime import UTC, datetime
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdgold_core.ui.charts import ChartBar, ChartPoint, render_bar_chart, render_line_chart, render_stacked_bar_chart

MARKUP_PAYLOAD = '<script>"x" & </svg>'


def find_elements(chart, tag):
    return ElementTree.fromstring(chart).findall(f".//{{*}}{tag}")


def test_bar_chart_orders_scales_and_links_bars():
    chart = render_bar_chart(
        "Counts", [ChartBar("a", 300, "?label=a&x=1"), ChartBar("b", None), ChartBar("c", 100)], labels=("c", "a")
    )
    top, bottom = sorted(find_elements(chart, "rect"), key=lambda bar: float(bar.get("y")))
    assert float(top.get("width")) == pytest.approx(3 * float(bottom.get("width")))
    assert (top.get("class"), bottom.get("class")) == ("rect color-1", "rect color-0")
    assert [(link.get("href"), link.get("aria-label")) for link in find_elements(chart, "a")] == [
        ("?label=a&x=1", "a: 300")
    ]
    texts = sorted(find_elements(chart, "text"), key=lambda text: (float(text.get("y")), float(text.get("x"))))
    assert [text.text for text in texts] == ["a", "300", "b", "–", "c", "100"]


def test_stacked_bar_chart_handles_missing_segment():
    chart = render_stacked_bar_chart(
        "Genres", {"blog": [ChartBar("joy", 2), ChartBar("fear", 1)], "news": [ChartBar("fear", 4)]}
    )
    assert {title.text for title in find_elements(chart, "title")} == {"blog, joy: 2", "blog, fear: 1", "news, fear: 4"}
    assert [key.text for key in find_elements(chart, "li")] == ["joy", "fear"]


@pytest.mark.parametrize(
    "chart",
    [
        lambda: render_bar_chart(MARKUP_PAYLOAD, [ChartBar(MARKUP_PAYLOAD, 1, MARKUP_PAYLOAD)]),
        lambda: render_stacked_bar_chart(MARKUP_PAYLOAD, {MARKUP_PAYLOAD: [ChartBar(MARKUP_PAYLOAD, 1)]}),
        lambda: render_line_chart(
            MARKUP_PAYLOAD,
            {MARKUP_PAYLOAD: [ChartPoint(1, 1, 0, 2)]},
            reference=(MARKUP_PAYLOAD, 1),
            x_title=MARKUP_PAYLOAD,
        ),
    ],
)
def test_charts_escape_text_and_satisfy_content_security_policy(chart):
    nodes = find_elements(chart(), "*")
    assert not [node for node in nodes if node.tag.endswith(("script", "style")) or "style" in node.attrib]
    assert any(node.get("aria-label") == MARKUP_PAYLOAD for node in nodes)


NUMBERS = st.none() | st.sampled_from([0, 1, -0.25, 0.7, 0.7000001, 10**9, float("nan")])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(NUMBERS, NUMBERS, NUMBERS), max_size=4), st.sampled_from([None, (0, 1)]))
def test_charts_render_one_mark_per_drawable_value(rows, limits):
    timestamp = datetime(2026, 1, 1, tzinfo=UTC)
    finite_values = [value for value, _, _ in rows if value is not None and math.isfinite(value)]
    bars = [ChartBar("a", value, "", low, high) for value, low, high in rows]
    segments = [ChartBar(str(index), value) for index, (value, _, _) in enumerate(rows)]
    indexed_points = [ChartPoint(index, *row) for index, row in enumerate(rows)]
    timed_points = [ChartPoint(timestamp, *row) for row in rows]
    for chart, expected_mark_count in (
        (render_bar_chart("T", bars, limits=limits), len(finite_values)),
        (render_stacked_bar_chart("T", {"a": segments}), sum(value != 0 for value in finite_values)),
        (render_line_chart("T", {"a": indexed_points, "b": []}, limits=limits), len(finite_values)),
        (render_line_chart("T", {"a": timed_points}, reference=("Bar", 0.7)), len(finite_values)),
    ):
        assert "nan" not in chart
        assert len(find_elements(chart, "title")) == expected_mark_count  # each bar or dot has a tooltip
        assert find_elements(chart, "svg") or (not expected_mark_count and "nothing to draw yet" in chart)


def test_wide_chart_includes_narrow_mobile_variant():
    chart = render_bar_chart("Counts", [ChartBar("a", 3)], wide=True)
    assert [svg.get("viewBox").split()[2] for svg in find_elements(chart, "svg")] == ["1000", "480"]
    assert render_bar_chart("Counts", [], wide=True).count("nothing to draw yet") == 1
