"""Tests creating gold with the keyboard, and correcting wrong gold in a paid job."""

from decimal import Decimal

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from annotation.services.assignment.hit_submission import HitSubmission, submit_hit
from annotation.services.assignment.leases import get_or_lease_hit
from annotation.services.assignment.worker_context import lock_worker
from annotation.services.feedback import create_dispute
from crowdgold_core.schemes.answers import format_label
from tests.browser.live_server import open_page_as_user
from tests.browser.span_page import press_key_sequence
from tests.browser.work_page import answer_hit, expect_state, get_item_texts, start_work
from tests.factories.projects import (
    SCHEME,
    Annotator,
    assert_consistent,
    get_correct_label,
    get_wrong_label,
    make_project,
)
from tests.factories.span_projects import create_span_project
from tests.helpers.environment import assert_accessible
from tests.helpers.participants import make_prolific_id, make_query

KEYS = {value.name: value.key for value in SCHEME.label_attribute.values}

pytestmark = pytest.mark.sqlite


def wait_for_editor(page):
    page.locator("#answering[data-ready]").wait_for(state="attached")


def expect_main_text(page, text):
    expect(page.locator("main")).to_contain_text(text)


def get_gold_by_text(project):
    return {
        gold.item.text: ([format_label(SCHEME, answer) for answer in gold.right], gold.reason)
        for gold in project.gold.all()
    }


def test_upheld_gold_dispute_reinstates_and_pays_worker(live_server, transactional_db, new_page, lead):
    project = make_project(40, lead=lead, policy="paper", judgments=1)
    lead_page = open_page_as_user(new_page(), live_server, lead, reverse("project-gold", args=[project.pk]))

    def upload_gold_file(rows):
        content = "text,label,reason\n" + "".join(f"{text},{label},It says so.\n" for text, label in rows)
        lead_page.get_by_label("File of gold").set_input_files(
            {"name": "g.csv", "mimeType": "text/csv", "buffer": content.encode()}
        )
        lead_page.get_by_role("button", name="Add the file").click()
        expect_main_text(lead_page, f"Added {len(rows)} gold items")

    upload_gold_file([("the bad gold is joy", "fear"), *((f"gold {n} is trust", "trust") for n in range(4))])
    assert_accessible(lead_page)
    lead_page.goto(live_server.url + reverse("project-entrances", args=[project.pk]))
    lead_page.get_by_role("radio", name="Prolific").check()
    terms = {"base_reward": "0.14", "hits_covered": "2", "screen_out_reward": "0.05", "screened_out": "OUT"}
    for name, value in terms.items():
        lead_page.locator(f"[name={name}]").fill(value)
    lead_page.get_by_role("button", name="Make the link").click()
    link = lead_page.get_by_label("Invitation link").input_value().partition("?")[0]

    # One real error plus the wrong gold gives 3 of 5, which is below the paper policy's threshold.
    worker_page = new_page()
    worker_page.goto(link + make_query("worker"))
    participant_id = make_prolific_id("worker")
    worker_page.get_by_role("button", name="Join the study").click()
    start_work(worker_page)
    quiz = [
        get_wrong_label(text) if text.startswith("gold 0") else get_correct_label(text)
        for text in get_item_texts(worker_page)
    ]
    assert answer_hit(worker_page, [KEYS[label] for label in quiz]) == "missed"
    miss = worker_page.locator(".card", has_text="the bad gold")
    miss.get_by_text("Contest this answer").click()
    miss.get_by_label("Why is your answer right?").fill("It says <b>joy</b>.")
    miss.get_by_role("button", name="Send to the lead").click()
    expect_main_text(worker_page, "Sent.")
    worker_page.get_by_role("button", name="Continue").click()
    expect(worker_page.get_by_label("Your screen-out code")).to_have_value("OUT")

    lead_page.goto(live_server.url + reverse("project", args=[project.pk]))
    lead_page.locator("[data-need=contests]").get_by_role("link").click()
    expect_main_text(lead_page, "It says <b>joy</b>.")
    assert_accessible(lead_page)
    lead_page.get_by_role("link", name="Their answer is the right one").click()
    expect(lead_page.get_by_role("row", name=participant_id)).to_contain_text("reinstated let back in")
    expect(lead_page.get_by_role("row", name=participant_id)).to_contain_text("60% → 80%")
    assert_accessible(lead_page)
    lead_page.get_by_label("Reply to those").fill("You are right. Sorry!")
    lead_page.get_by_role("button", name="Apply the change").click()
    expect_main_text(lead_page, "Workers: 1 regraded, 1 reinstated, 1 let back in.")
    assert_accessible(lead_page)
    lead_page.goto(live_server.url + reverse("project-gold", args=[project.pk]))
    upload_gold_file([(f"more gold {n} is anger", "anger") for n in range(3)])

    worker_page.reload()
    worker_page.get_by_role("link", name="Read the answer").click()
    expect_main_text(worker_page, "upheld You are right. Sorry!")
    assert_accessible(worker_page)
    worker_page.get_by_role("link", name="Back to the work").click()
    for _ in range(3):
        expect_state(worker_page, "working")
        answer_hit(worker_page, [KEYS[get_correct_label(text)] for text in get_item_texts(worker_page)])
    expect_main_text(worker_page, "You judged 20 items in 4 HITs")
    assert_consistent(project)
    assert project.results.filter(item__document__isnull=False, state="decided").count() == 12

    lead_page.goto(live_server.url + reverse("project-pay", args=[project.pk]))
    lead_page.get_by_role("button", name="Write the bonus file").click()
    with lead_page.expect_download() as download:
        lead_page.get_by_role("link", name="Prolific bonuses").click()
    # Prolific paid the screen-out reward, so the bonus is the pay for four HITs minus that reward.
    assert download.value.path().read_text().split() == [f"{participant_id},{4 * Decimal('0.07') - Decimal('0.05')}"]


def test_gold_editor_creates_edits_and_reverts_by_keyboard(live_server, transactional_db, page, lead):
    project = make_project(texts=["Rain, rain.", "Sun at last.", "More rain.", "Rain again."], lead=lead)
    open_page_as_user(page, live_server, lead, reverse("project-gold-pick", args=[project.pk]))
    page.get_by_label("Search").fill("rain")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Label the matches").click()
    wait_for_editor(page)
    assert_accessible(page)
    page.keyboard.press("Enter")
    expect_main_text(page, "Choose the right answer first.")
    for key in (KEYS["sadness"], KEYS["anger"], "n"):
        page.keyboard.press(key)
    page.keyboard.type("Nobody likes it.\n")
    expect_main_text(page, "Added Rain, rain.")
    wait_for_editor(page)
    page.keyboard.press("ArrowRight")
    expect_main_text(page, "Rain again.")
    wait_for_editor(page)
    page.keyboard.press(KEYS["fear"])
    page.keyboard.press("Enter")
    expect_main_text(page, "2 gold items in use")
    page.get_by_role("link", name="Type a text").click()
    wait_for_editor(page)
    page.get_by_role("textbox", name="Text", exact=True).press_sequentially(f"We won!\n{KEYS['joy']}\n")
    expect_main_text(page, "Added. Type another")
    expected_gold = {
        "Rain, rain.": (["sadness", "anger"], "Nobody likes it."),
        "Rain again.": (["fear"], ""),
        "We won!": (["joy"], ""),
    }
    assert get_gold_by_text(project) == expected_gold

    page.goto(
        live_server.url + reverse("project-gold-item", args=[project.pk, project.gold.get(text="Rain, rain.").pk])
    )
    wait_for_editor(page)
    page.keyboard.press(KEYS["anger"])
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Apply the change").click()
    expect_main_text(page, "The gold is changed.")
    assert get_gold_by_text(project)["Rain, rain."] == (["sadness"], "Nobody likes it.")
    page.get_by_role("link", name="Undo").click()
    page.get_by_role("button", name="Apply the change").click()
    expect(page.get_by_text("Nobody was regraded.")).to_have_count(3)
    assert get_gold_by_text(project) == expected_gold
    page.get_by_role("link", name="Audit").click()
    expect_main_text(page, "No gold tests")
    assert_accessible(page)


def test_gold_editor_accepts_multiple_span_answers(live_server, transactional_db, page, lead):
    project = create_span_project("Something else.")
    project.leads.add(lead)
    open_page_as_user(page, live_server, lead, reverse("project-gold-new", args=[project.pk]))
    wait_for_editor(page)
    page.get_by_role("textbox", name="Text", exact=True).press_sequentially("Taxes hurt\n")
    page.get_by_role("button", name="Add another right answer").click()
    expect(page.get_by_role("button", name="Answer 2")).to_have_attribute("aria-pressed", "true")
    press_key_sequence(page, "t")
    assert_accessible(page)
    page.get_by_role("button", name="Add as gold").click()
    expect_main_text(page, "link")
    page.get_by_role("button", name="Add as gold").click()
    expect_main_text(page, "Added. Type another")
    assert [[(mark.layer, mark.ranges) for mark in answer] for answer in project.gold.get().right] == [
        [],
        [("target", ((0, 5),))],
    ]

    gold, annotator = project.gold.get(), Annotator(project)
    with lock_worker(project.pk, annotator.worker_id) as worker_context:
        marks = [{"layer": "modifier", "ranges": [[6, 10]], "attributes": {"orientation": "negative"}}]
        [miss] = submit_hit(worker_context, HitSubmission(get_or_lease_hit(worker_context).token, [marks])).misses
    create_dispute(annotator.worker, miss.judgment, "Only this word judges.")
    page.goto(live_server.url + reverse("project-feedback", args=[project.pk]))
    page.get_by_text("Their marks").click()
    expect(page.locator("[data-drawing] > div")).to_contain_text("hurt")
    page.get_by_role("link", name="Both are right").click()
    page.get_by_role("button", name="Apply the change").click()
    expect_main_text(page, "1 reinstated")
    assert len(project.gold.get(pk=gold.pk).right) == 3
