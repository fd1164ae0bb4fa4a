"""A live region's refresh never moves typed text, or a pending confirmation, to another row."""

import pytest
from playwright.sync_api import expect

from tests.browser.test_shared_components import show as show

pytestmark = pytest.mark.sqlite

ROWS_TEMPLATE = """<div id="region" data-live="0.05"><p>{{ rows|join:"" }} listed</p>{% for row in rows %}
<article><h2>Row {{ row }}</h2><form><input name="text" aria-label="Remark">
<button name="row" value="{{ row }}" data-confirm="Add to {{ row }}?">Add</button></form></article>
{% endfor %}</div>"""


def get_row(page, name):
    return page.locator("article").filter(has_text=f"Row {name}")


def test_live_region_keeps_input_and_focus_when_rows_move(show, page):
    context = show(ROWS_TEMPLATE, rows="bc")
    get_row(page, "b").get_by_label("Remark").fill("about b")
    get_row(page, "c").get_by_label("Remark").fill("about c")
    for rows in ("abc", "cab", "bdc"):
        context["rows"] = rows
        expect(page.locator("article h2")).to_have_text([f"Row {row}" for row in rows])
        values = [field.input_value() for field in page.get_by_label("Remark").all()]
        assert values == [f"about {row}" if row in "bc" else "" for row in rows]
        expect(get_row(page, "c").get_by_label("Remark")).to_be_focused()

    get_row(page, "b").get_by_role("button").click()
    context["rows"] = "abc"
    expect(page.get_by_text("abc listed")).to_be_visible()
    page.get_by_role("alertdialog").get_by_role("button", name="Add").click()
    page.wait_for_url("**/?text=about+b&row=b")


def test_live_region_defers_refresh_that_would_discard_input(show, page):
    context = show(ROWS_TEMPLATE, rows="ab")
    get_row(page, "a").get_by_label("Remark").fill("about a")
    context["rows"] = "b"
    for _ in range(3):
        page.wait_for_event("requestfinished")
    expect(get_row(page, "a").get_by_label("Remark")).to_have_value("about a")
    get_row(page, "a").get_by_label("Remark").fill("")
    expect(page.locator("article h2")).to_have_text(["Row b"])
