"""Tests editing gold with the keyboard, and confirming changes that propagate to a clause project."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from annotation.services.workers import reject_worker
from crowdgold_core.schemes.answers import format_label
from tests.browser.live_server import open_page_as_user
from tests.factories.clause_study import choose_anger_for_single_clauses, choose_true_label, create_clause_study
from tests.factories.projects import SCHEME, Annotator
from tests.helpers.environment import assert_accessible

KEYS = {value.name: value.key for value in SCHEME.label_attribute.values}

pytestmark = pytest.mark.sqlite


def test_gold_editor_replaces_label_unless_multiple_answers_enabled(live_server, transactional_db, page, lead):
    study = create_clause_study(choose_anger_for_single_clauses, lead)
    open_page_as_user(
        page, live_server, lead, reverse("project-gold-item", args=[study.clauses.pk, study.get_gold().pk])
    )

    def apply_label(label):
        page.keyboard.press(KEYS[label])
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Apply the change").click()
        expect(page.locator("main")).to_contain_text("The gold is changed.")
        return [format_label(SCHEME, answer) for answer in study.get_gold().right]

    page.locator("#answering[data-ready]").wait_for(state="attached")
    assert_accessible(page)
    assert apply_label("joy") == ["joy"]
    page.get_by_label("Several labels are right").check()
    assert apply_label("trust") == ["joy", "trust"]


def test_changes_affecting_derived_gold_require_confirmation(live_server, transactional_db, page, lead):
    study = create_clause_study(choose_anger_for_single_clauses, lead)
    Annotator(study.clauses, "Honest").work(choose_true_label)
    open_page_as_user(page, live_server, lead, reverse("project-gold", args=[study.sentences.pk]))
    page.get_by_role("button", name="Grow the pool").click()
    expect(page.get_by_role("heading", name="Make 1 of 12 items gold?")).to_be_visible()
    assert_accessible(page)

    page.goto(live_server.url + reverse("project-scheme", args=[study.sentences.pk]))
    page.get_by_role("button", name="Add a label").click()
    page.keyboard.type("awe")
    page.get_by_role("button", name="Save as version 2").click()
    expect(page.locator("[data-effect]")).to_contain_text("Its labels follow: Added awe.")
    page.get_by_role("button", name="Back to the editor").click()
    expect(page.get_by_label("Name of label 11")).to_have_value("awe")
    page.get_by_role("button", name="Save as version 2").click()
    page.locator("[data-effect]").wait_for()
    page.get_by_role("button", name="Save as version 2").click()
    expect(page.locator("main")).to_contain_text("Saved as version 2.")

    reject_worker(study.voters[0].worker, lead)
    page.goto(live_server.url + reverse("project-worker-reject", args=[study.sentences.pk, study.voters[1].worker_id]))
    expect(page.get_by_role("row", name="Honest")).to_contain_text("reinstated let back in")
    assert_accessible(page)
    page.get_by_role("button", name="Reject the worker").click()
    expect(page.locator("main")).to_contain_text("their judgments will be collected again")
    assert study.get_gold_labels() == []
