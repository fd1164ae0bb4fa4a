import re

import pytest
from playwright.sync_api import expect

from corpus.services.corpora import create_corpus
from corpus.services.imports import add_texts
from crowdgold.apps.pilots.services.pilots import start_next_round
from tests.browser.live_server import open_page_as_user
from tests.browser.work_page import answer_hit, get_item_texts, start_work
from tests.factories.pilot_study import get_last_round, label_round, make_pilot
from tests.helpers.environment import assert_accessible


def annotate_arm(page, link, scheme, keys):
    """Annotate the arm for `scheme` through `link`. `keys` has one key for each of "text 0" to "text 3"."""
    page.goto(link)
    if "/return/" in page.url:
        page.get_by_role("button", name=re.compile("Continue|Go on working")).click()
    page.get_by_role("region", name=scheme).get_by_role("link", name="Label").click()
    start_work(page)
    assert answer_hit(page, [keys[int(text[-1])] for text in get_item_texts(page)]) in ("ended", "waiting")


@pytest.mark.sqlite
def test_pilot_runs_from_sample_to_main_job(server, page, new_page, lead):
    add_texts(create_corpus("texts", owner=lead), [("", f"text {n}", "ab"[n % 2], {}) for n in range(4)])
    server.sign_in(page, lead)
    page.goto(f"{server.url}/pilots/")
    page.get_by_label("Name", exact=True).fill("first try")
    page.get_by_label("Annotators").fill("first\nsecond")
    assert_accessible(page)
    page.get_by_role("button", name="Draw the sample").click()
    first, second = ((new_page(), page.get_by_label(f"Link for {name}").input_value()) for name in ("first", "second"))

    annotate_arm(*first, "Plutchik", "1155")
    annotate_arm(*second, "Plutchik", "1151")
    annotate_arm(*first, "Ekman", "1233")
    annotate_arm(*second, "Ekman", "2143")
    page.reload()
    plutchik, ekman = page.get_by_role("region", name="Plutchik"), page.get_by_role("region", name="Ekman")
    expect(plutchik.locator(".stat-value").first).to_have_text("0.47")
    expect(ekman.get_by_role("link", name="Discuss 3 disagreements")).to_be_visible()
    assert_accessible(page)

    first[0].goto(first[1])
    first[0].get_by_role("link", name="Discuss 1 disagreement").click()
    first[0].get_by_label("Your remark").fill("It reads as <fear> to me.")
    first[0].get_by_role("button", name="Add").click()
    expect(first[0].get_by_text("It reads as <fear> to me.")).to_be_visible()
    assert_accessible(first[0])

    plutchik.get_by_role("button", name="Start round 2").click()
    expect(plutchik).to_contain_text("round 2 under way")
    annotate_arm(*first, "Plutchik", "...5")
    annotate_arm(*second, "Plutchik", "...5")
    expect(plutchik).to_contain_text("target met")
    expect(plutchik).to_contain_text("0.47 before any discussion")
    page.reload()
    plutchik.get_by_role("button", name="Make the main job").click()
    expect(page.get_by_text("4 agreed sentences of the pilot are its gold.")).to_be_visible()


@pytest.mark.sqlite
def test_pilot_discussion_saves_remark_to_its_sentence_after_refresh(live_server, transactional_db, page, lead):
    pilot = make_pilot(lead, 3, names=["Ana", "Bo"])
    label_round(pilot, Ana="joy joy joy", Bo="fear fear fear")
    page.clock.install()
    open_page_as_user(page, live_server, lead, f"/pilots/{pilot.pk}/1/")
    page.get_by_label("Your remark on: text 1").fill("About text 1.")

    start_next_round(pilot, 1, lead)
    label_round(pilot, Ana="joy joy joy", Bo="joy fear fear")
    page.clock.fast_forward(11_000)
    expect(page.locator("article .text")).to_have_text(["text 1", "text 2", "text 0"])
    expect(page.get_by_label("Your remark on: text 1")).to_be_focused()
    with page.expect_navigation():
        page.keyboard.press("Enter")
    remark = pilot.remarks.get()
    assert (remark.text, remark.segment) == ("About text 1.", get_last_round(pilot).items.get(text="text 1").segment)
