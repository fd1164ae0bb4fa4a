"""Tests the shared scripts and UI components on purpose-built pages."""

from datetime import UTC, datetime

import pytest
from django.template import engines
from playwright.sync_api import expect

from crowdgold.http.middleware import CONTENT_SECURITY_POLICY
from crowdgold_core.ui.charts import ChartBar, ChartPoint, render_bar_chart, render_line_chart, render_stacked_bar_chart
from tests.helpers.environment import assert_accessible

pytestmark = pytest.mark.sqlite


@pytest.fixture
def show(live_server, transactional_db, page):
    """Return a function that renders `content` inside base.html.

    Mutating the context it returns changes the next response.
    """

    def show(content, **context):
        source = '{% extends "base.html" %}{% block content %}<h1>Test</h1>' + content + "{% endblock %}"
        template = engines["django"].from_string(source)
        headers = {"Content-Type": "text/html; charset=utf-8", "Content-Security-Policy": CONTENT_SECURITY_POLICY}
        page.route("**/sample/**", lambda route: route.fulfill(body=template.render(context), headers=headers))
        page.goto(f"{live_server.url}/sample/")
        return context

    return show


def test_live_region_preserves_focus_input_and_open_details(show, page):
    context = show(
        """<div id="region" data-live="0.05"{% if away %} data-redirect="/sample/next/"{% endif %}>
        <p>{{ count }} done</p><details><summary>More</summary><p>{{ count }} inside</p></details>
        <form><input aria-label="Note" value="{{ count }}"></form></div>""",
        count=1,
    )
    page.get_by_text("More").click()
    page.get_by_label("Note").fill("half typed")
    context["count"] = 2
    expect(page.get_by_text("2 inside")).to_be_visible()
    expect(page.get_by_label("Note")).to_be_focused()
    expect(page.get_by_label("Note")).to_have_value("half typed")
    context["away"] = True
    page.wait_for_url("**/sample/next/")


def test_shared_script_handles_confirmation_shortcuts_filters_and_clipboard(show, page):
    show(
        """<form><button name="act" value="drop" data-key="d" data-confirm="Drop <it>?">Drop</button></form>
        <form data-auto-submit><select name="genre" aria-label="Genre"><option>all<option>blog</select></form>
        {% include "ui/copy_field.html" with value="a&b" label="Link" %}"""
    )
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == "a&b"

    page.keyboard.press("d")
    page.get_by_role("alertdialog", name="Drop <it>?").get_by_role("button", name="Cancel").click()
    expect(page.locator("dialog")).to_have_count(0)
    assert page.url.endswith("/sample/")
    page.keyboard.press("d")
    page.get_by_role("alertdialog").get_by_role("button", name="Drop").click()
    page.wait_for_url("**/?act=drop")
    page.get_by_label("Genre").select_option("blog")
    page.wait_for_url("**/?genre=blog")


def test_components_and_charts_are_accessible_in_both_themes_on_mobile(show, page):
    dates = [datetime(2026, 1, number, tzinfo=UTC) for number in (1, 9)]
    page.set_viewport_size({"width": 360, "height": 640})
    show(
        """{% for tone in tones %}<p class="alert {{ tone }}"><strong>Mind.</strong> <a href="/">See</a>
        <span class="muted">more</span></p><p><span class="badge {{ tone }}">state</span></p>{% endfor %}
        <p><button class="primary">Go</button> <button class="danger">Drop</button> <button class="quiet">Hush</button>
        <div class="table-wrap"><table class="heatmap"><tr>{% for step in steps %}
        <td class="{{ step|heat:5 }}">1,000,000,000</td>{% endfor %}</tr></table></div>
        {% for chart in charts %}<div class="card">{{ chart }}</div>{% endfor %}""",
        tones=["", "good", "warn", "bad", "info", "gold", "simulated", "tainted"],
        steps=range(6),
        charts=[
            render_bar_chart("Kappa", [ChartBar("joy", 0.5, "/sample/joy/", 0.4, 0.6), ChartBar("fear", None)]),
            render_stacked_bar_chart("Genres", {"blog": [ChartBar("joy", 3), ChartBar("fear", 1)]}),
            render_line_chart(
                "Trust", {"all": [ChartPoint(dates[0], 0.5, 0.4, 0.6), ChartPoint(dates[1], 0.7, 0.6, 0.8)]}, wide=True
            ),
        ],
    )
    expect(page.locator(".table-wrap")).to_have_attribute("tabindex", "0")
    for theme in ("light", "dark"):
        page.emulate_media(color_scheme=theme)
        assert_accessible(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_role("link", name="joy: 0.50 (0.40 to 0.60)").click(position={"x": 5, "y": 5})
    page.wait_for_url("**/sample/joy/")
