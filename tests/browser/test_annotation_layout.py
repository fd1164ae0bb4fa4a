"""Layout of span adjudication, the span editor and the work page, on wide screens and on phones."""

import pytest
from django.urls import reverse
from msgspec.structs import replace
from playwright.sync_api import expect

from crowdgold_core.formats.mae.writer import MaeWriter
from crowdgold_core.jobs.services.queue import run_pending_tasks
from crowdgold_core.schemes.answers import decode_answer
from crowdgold_core.schemes.loading import load_scheme, parse_scheme
from tests.browser.live_server import open_page_as_user
from tests.browser.span_page import SpanPage, press_key_sequence
from tests.browser.work_page import start_work, wait_for_debounce
from tests.factories.projects import Annotator, make_project
from tests.factories.span_answers import SENTIML, TEXT, build_answer
from tests.factories.span_projects import create_span_project, create_worker
from tests.helpers.environment import assert_accessible

PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
COUNT_LINES = """(element) => {
  const range = new Range();
  range.selectNodeContents(element);
  return range.getClientRects().length;
}"""
MEASURE_RIGHT_GAP = """(element) => {
  const range = new Range();
  range.selectNodeContents(element);
  return element.getBoundingClientRect().right - range.getBoundingClientRect().right;
}"""

pytestmark = pytest.mark.sqlite


def test_span_adjudication_shows_selected_mark_and_accepts_clicked_tie(live_server, transactional_db, new_page, lead):
    prefix = "The meeting is on Monday. " * 120
    answers = {
        name: tuple(
            replace(mark, ranges=tuple((start + len(prefix), end + len(prefix)) for start, end in mark.ranges))
            for mark in build_answer(("offer", "generous", {"force": force}))
        )
        for name, force in (("ana", "high"), ("omar", "normal"))
    }
    writer = MaeWriter(SENTIML)
    files = [
        {
            "name": f"a_{name}.xml",
            "mimeType": "text/xml",
            "buffer": writer.format_annotation(prefix + TEXT, marks).encode(),
        }
        for name, marks in answers.items()
    ]
    page = open_page_as_user(new_page(), live_server, lead, reverse("import-annotations"))
    page.locator("input[name=files]").set_input_files(files)
    page.get_by_label("Project", exact=True).fill("speech")
    page.get_by_text("Scheme and question").click()
    page.get_by_label("Scheme", exact=True).select_option("sentiml")
    page.get_by_role("button", name="Import").click()
    page.wait_for_url("**/jobs/**")
    run_pending_tasks()
    project = lead.led_projects.get()
    path = reverse("project-adjudicate-item", args=[project.pk, project.items.get().pk])

    for page in (new_page(), new_page(**PHONE)):
        open_page_as_user(page, live_server, lead, path)
        expect(page.locator("#answering g.is-current .spans-tint")).to_be_in_viewport(ratio=1)
        expect(page.locator("#settle")).to_be_in_viewport(ratio=1)
    tie_button = page.locator(".spans-ties").get_by_role("button", name="high")
    tie_button.tap()
    expect(tie_button).to_have_attribute("aria-pressed", "true")
    page.locator("#settle").tap()
    page.wait_for_url("**ruled=*")
    assert decode_answer(project.rulings.get().answer) == answers["ana"]


def test_span_table_does_not_break_long_words(new_page):
    editor = SpanPage(new_page(viewport={"width": 900, "height": 700}))
    editor.open("incomprehensible responsibilities").press("m → t g")
    words = editor.page.locator(".spans-words").all()
    assert [word.evaluate(COUNT_LINES) for word in words] == [1, 1, 1, 1]


def test_span_editor_on_phone_labels_cells_and_shows_submit_result(live_server, transactional_db, new_page):
    worker = create_worker(create_span_project("Cruel taxes hurt poor people in cold towns. They left."))
    page = open_page_as_user(new_page(**PHONE), live_server, worker.user, f"/work/{worker.project_id}/documents/")
    page.get_by_role("link", name="text-1").tap()
    expect(page.get_by_role("application")).to_be_focused()
    press_key_sequence(page, "m → t g → m → m → t g → → m → t g")
    expect(page.locator("kbd:visible")).to_have_count(0)
    table = page.get_by_role("group", name="Table: modifier")
    assert table.locator("thead th").nth(1).bounding_box()["width"] <= 1
    cell_heading = table.locator("td").nth(1).evaluate("(cell) => getComputedStyle(cell, '::before').content")
    assert load_scheme("sentiml").layer["modifier"].attributes[0].name in cell_heading

    submit_button = page.get_by_role("button", name="Submit")
    submit_button.tap()
    expect(page.locator(".spans-notes li").first).to_be_in_viewport(ratio=1)
    page.context.clear_cookies()
    wait_for_debounce(page)
    submit_button.tap()
    alert = page.get_by_role("alert")
    expect(alert).to_contain_text("You have been signed out")
    expect(alert).to_be_in_viewport(ratio=0.9)


def test_work_page_explains_hit_and_shows_all_labels_in_landscape(live_server, transactional_db, new_page):
    project = make_project(5)
    page = open_page_as_user(new_page(**PHONE), live_server, Annotator(project).user, f"/work/{project.pk}/")
    expect(page.get_by_text("A HIT (Human Intelligence Task) is")).to_be_in_viewport()
    start_work(page)
    for width, height in ((568, 320), (640, 360), (915, 412)):
        page.set_viewport_size({"width": width, "height": height})
        expect(page.locator(".work-choices button").last).to_be_in_viewport(ratio=0.99)
        expect(page.locator(".work-send button").last).to_be_in_viewport(ratio=0.99)
    assert_accessible(page)


def test_work_page_aligns_right_to_left_definitions_right(live_server, transactional_db, new_page):
    values = [{"name": "good", "definition": "رأي إيجابي"}, {"name": "bad", "definition": "A negative view"}]
    layer = {"name": "item", "attributes": [{"name": "tone", "values": values}]}
    project = make_project(5, scheme=parse_scheme({"name": "own", "layers": [layer]}))
    page = open_page_as_user(new_page(), live_server, Annotator(project).user, f"/work/{project.pk}/")
    start_work(page)
    arabic_gap, english_gap = (text.evaluate(MEASURE_RIGHT_GAP) for text in page.locator(".work-choices small").all())
    assert arabic_gap < 1
    assert english_gap > 100
