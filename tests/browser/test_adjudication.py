"""Tests importing annotations and adjudicating them with the keyboard."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from crowdgold_core.formats.mae.writer import MaeWriter
from crowdgold_core.jobs.services.queue import run_pending_tasks
from crowdgold_core.schemes.answers import decode_answer, format_label
from quality.metrics.cache import refresh_metrics
from tests.browser.live_server import open_page_as_user
from tests.factories.projects import SCHEME
from tests.factories.span_answers import SENTIML, TEXT, build_answer
from tests.helpers.environment import assert_accessible
from tests.quality.test_adjudication import create_project_with_ties
from tests.quality.test_completeness import get_gold_labels, make_contradicted_project

KEYS = {value.name: value.key for value in SCHEME.label_attribute.values}

pytestmark = pytest.mark.sqlite


def press_and_expect_text(page, key, expected_text):
    page.locator("#answering[data-ready]").wait_for()
    page.keyboard.press(key)
    expect(page.locator("main")).to_contain_text(expected_text)


def test_adjudication_resolves_each_tie_with_one_key(live_server, transactional_db, page, lead):
    project, (_, first, second, third) = create_project_with_ties(lead)
    open_page_as_user(page, live_server, lead, reverse("project-adjudicate", args=[project.pk]))
    assert_accessible(page)
    page.keyboard.press("Enter")
    press_and_expect_text(page, KEYS["trust"], "Settled item 1")
    assert_accessible(page)
    press_and_expect_text(page, "Backspace", "3 waiting")
    press_and_expect_text(page, KEYS["fear"], "Settled item 1")
    press_and_expect_text(page, "ArrowRight", "item 3")
    press_and_expect_text(page, "+", "Asked for another judgment of item 3")
    press_and_expect_text(page, KEYS["joy"], "Nothing to settle")
    adjudicated_labels = {
        adjudication.item_id: format_label(SCHEME, decode_answer(adjudication.answer))
        for adjudication in project.rulings.all()
    }
    assert (adjudicated_labels, project.items.get(pk=third).target) == ({first: "fear", second: "joy"}, 4)


def test_adjudication_resolves_span_tie_between_imported_annotators(live_server, transactional_db, page, lead):
    expected = build_answer(("offer", "generous", {"force": "high"}), ("winter", "cruel"))
    files = [
        {
            "name": f"speech_{name}.xml",
            "mimeType": "text/xml",
            "buffer": MaeWriter(SENTIML).format_annotation(TEXT, marks).encode(),
        }
        for name, marks in (("ana", expected), ("omar", build_answer(("offer", "generous"))))
    ]
    open_page_as_user(page, live_server, lead, reverse("import-annotations"))
    page.get_by_label("Files", exact=True).set_input_files(files)
    page.get_by_label("Project", exact=True).fill("speech")
    page.get_by_text("Scheme and question").click()
    page.get_by_label("Scheme", exact=True).select_option("sentiml")
    assert_accessible(page)
    page.get_by_role("button", name="Import").click()
    page.wait_for_url("**/jobs/**")
    run_pending_tasks()
    project = lead.led_projects.get()
    page.goto(live_server.url + reverse("project-adjudicate-item", args=[project.pk, project.items.get().pk]))
    expect(page.locator("main")).to_contain_text("modifier generous, force: high or normal")
    expect(page.locator("tr.is-offer").filter(has_text="cruel").first).to_contain_text("ana")
    assert_accessible(page)

    expect(page.locator("tr.is-current")).to_contain_text("generous")
    press_and_expect_text(page, "Control+Enter", "force")
    assert not project.rulings.exists()
    page.locator("tr:not(.is-offer)").filter(has_text="appreciation").click()
    page.keyboard.press("h")
    page.locator("tr.is-offer").filter(has_text="cruel").filter(has_text="winter").click()
    page.keyboard.press("Enter")
    press_and_expect_text(page, "Control+Enter", "Nothing to settle")
    assert decode_answer(project.rulings.get().answer) == expected

    refresh_metrics(project.pk)
    page.goto(live_server.url + reverse("project-spans", args=[project.pk]))
    expect(page.locator(".stat").first).to_contain_text("0.667")
    assert_accessible(page)


def test_adjudication_previews_effects_before_overriding_gold(live_server, transactional_db, page, lead):
    project, gold = make_contradicted_project(lead)
    open_page_as_user(page, live_server, lead, reverse("project-adjudicate", args=[project.pk]))
    expect(page.locator("main")).to_contain_text("Trusted workers contradict its gold answer.")
    page.keyboard.press("Enter")
    press_and_expect_text(page, KEYS["fear"], "The gold answer is")
    dialog = page.get_by_role("alertdialog")
    expect(dialog).to_contain_text("3 regraded")
    assert_accessible(page)
    dialog.get_by_role("button", name="Cancel").click()
    expect(dialog).to_have_count(0)
    assert (get_gold_labels(gold), project.rulings.count()) == (["joy"], 0)

    page.keyboard.press(KEYS["fear"])
    dialog.get_by_role("button", name="Change the gold").click()
    expect(page.locator("main")).to_contain_text("Settled the contradicted one")
    assert get_gold_labels(gold) == ["fear"]
