"""Tests double clicks, repeated Enter presses and unsaved input on the annotator's pages."""

from datetime import timedelta

import pytest
from django.utils import timezone
from msgspec.structs import replace
from playwright.sync_api import expect

from annotation.models import Feedback, Hit
from annotation.services.enrollment.join_links import create_join_link
from annotation.services.gold.creation import NewGold, add_gold
from crowdgold_core.schemes.loading import load_scheme
from crowdgold_core.schemes.validation import validate_answer
from quality.services.gold import disputes
from tests.annotation.test_document_mode import build_target_marks
from tests.browser.live_server import open_page_as_user
from tests.browser.test_work_page import (  # noqa: F401
    MOBILE_OPTIONS,
    begin,
    build_question,
    build_scheme,
    get_answer_keys,
    press_keys,
)
from tests.browser.work_page import (
    answer_hit,
    expect_state,
    get_item_labels,
    get_item_texts,
    start_work,
    submit_bypassing_debounce,
    wait_for_debounce,
    wait_for_state,
)
from tests.factories.projects import Annotator, get_correct_label, get_wrong_label, make_project
from tests.factories.span_projects import create_span_project, create_worker
from tests.helpers.environment import assert_accessible
from tests.helpers.installation import ServerProcess

pytestmark = pytest.mark.sqlite
SPAN_SCHEME = replace(load_scheme("sentiml"), checks="")
# Gives all events the same timestamp, so that a slow machine cannot turn a double press into two single ones.
FREEZE_TIME_SCRIPT = """
    performance.now = () => window.frozenTime ?? 0;
    Object.defineProperty(Event.prototype, "timeStamp", { get() { return (this.time ??= performance.now()); } });
"""


def advance_time(page):
    page.evaluate("window.frozenTime = performance.now() + 1000")


def miss_first_item(page):
    missed_text = get_item_texts(page)[0]
    assert (
        answer_hit(
            page,
            get_answer_keys(
                page, lambda text: get_wrong_label(text) if text == missed_text else get_correct_label(text)
            ),
        )
        == "missed"
    )
    return missed_text


def test_double_click_or_tap_labels_one_item(begin):  # noqa: F811
    page = begin(make_project(5), **MOBILE_OPTIONS)
    page.evaluate(f"() => {{ {FREEZE_TIME_SCRIPT} }}")
    page.get_by_role("button", name="fear").dblclick()
    assert get_item_labels(page) == ["fear", "", "", "", ""]
    advance_time(page)
    for _ in range(2):
        page.get_by_role("button", name="joy").tap()
    assert get_item_labels(page) == ["fear", "joy", "", "", ""]


def test_debounce_protects_miss_review_without_delaying_fast_hits(begin):  # noqa: F811
    project = make_project(20, gold=10)
    page = begin(project)
    page.evaluate(f"() => {{ {FREEZE_TIME_SCRIPT} }}")
    miss_first_item(page)
    press_keys(page, "Enter")
    assert wait_for_state(page) == "missed"
    advance_time(page)
    press_keys(page, "Enter")
    expect_state(page, "working")
    for _ in range(2):
        assert answer_hit(page, get_answer_keys(page)) == "working"
    assert project.judgment_set.count() == 15


def test_repeated_enter_does_not_skip_optional_item(begin):  # noqa: F811
    page = begin(make_project(4, scheme=build_scheme({"name": "remark", "required": False})))
    page.evaluate(f"() => {{ {FREEZE_TIME_SCRIPT} }}")
    page.keyboard.type("odd")
    press_keys(page, "Enter")
    page.keyboard.down("Enter")
    advance_time(page)
    page.keyboard.down("Enter")  # a second keydown is an auto-repeat
    expect(page.locator("li[aria-current] > button")).to_have_text("2")


def test_double_click_or_ctrl_enter_finishes_one_span_item(begin):  # noqa: F811
    page = begin(make_project(texts=[f"Lovely moon {number}" for number in range(5)], scheme=SPAN_SCHEME))
    page.evaluate(f"() => {{ {FREEZE_TIME_SCRIPT} }}")
    steps = page.locator(".work-steps button")
    page.get_by_role("button", name="Next item").dblclick(delay=150)
    expect(steps).to_have_text(["✓", "2", "3", "4", "5"])
    advance_time(page)
    press_keys(page, "Control+Enter")
    expect(steps).to_have_text(["✓", "✓", "3", "4", "5"])
    press_keys(page, "Control+Enter")
    wait_for_debounce(page)
    expect(steps).to_have_text(["✓", "✓", "3", "4", "5"])


def test_dispute_text_survives_reload_and_is_sent_on_continue(begin):  # noqa: F811
    project = make_project(8, gold=10)
    page = begin(project)
    missed_text = miss_first_item(page)
    page.get_by_text("Contest this answer").click()
    page.get_by_label("Why is your answer right?").fill("It is <b>ironic</b>.")
    page.reload()
    expect(page.get_by_label("Why is your answer right?")).to_have_value("It is <b>ironic</b>.")
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_text("Your contest was sent to the lead.")).to_be_visible()
    assert Feedback.objects.values_list("item__text", "text").get() == (missed_text, "It is <b>ironic</b>.")

    disputes.close_feedback(Feedback.objects.get(), "It is literal.", None)
    page.goto(f"{page.url}misses/")
    expect(page.locator("#misses")).to_contain_text("The lead has dismissed your contest. It is literal.")
    expect(page.locator(".work-verdict dd")).to_have_text(
        [get_wrong_label(missed_text), get_correct_label(missed_text)]
    )
    expect(page.get_by_label("Why is your answer right?")).to_be_hidden()
    assert_accessible(page)


def test_partial_hit_is_accepted_and_paid_after_study_ends(begin):  # noqa: F811
    project = make_project(4, judgments=1)
    page = begin(project)
    press_keys(page, "1", "2", "3")
    with page.expect_response("**/leave/"):
        page.get_by_role("button", name="Break").click()
    Hit.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    Annotator(project).work()
    page.get_by_role("button", name="Carry on").click()
    expect(page.get_by_role("alert")).to_contain_text("finish it, and it is still stored and paid")
    assert get_item_labels(page) == ["joy", "trust", "anticipation", ""]
    assert answer_hit(page, "4") == "ended"
    expect(page.get_by_text("You judged 4 items in 1 HIT and earned $0.07.")).to_be_visible()


def test_screen_out_page_shows_reason_and_code(begin):  # noqa: F811
    project = make_project(20, gold=10)
    entrance, _ = create_join_link(project, None, kind="platform", id_parameter="id")
    page = begin(project)
    project.workers.update(entrance=entrance, platform_id="p1")
    worker = project.workers.get()
    project.submissions.create(worker=worker, entrance=entrance, started_at=worker.joined_at)
    answer_hit(page, get_answer_keys(page, get_wrong_label))
    assert start_work(page) == "ended"
    expect(page.get_by_text("is 0%, and this study needs 70%.")).to_be_visible()
    expect(page.get_by_label("Your screen-out code")).to_have_value(entrance.codes["screened_out"])
    expect(page.get_by_role("link", name="review and contest")).to_be_visible()


def test_document_mode_sends_dispute_and_saves_draft_after_relogin(live_server, transactional_db, page):
    text = "Cruel taxes hurt."
    project = create_span_project(f"{text} Rain fell.", scheme=SPAN_SCHEME)
    add_gold(
        project,
        [NewGold(text, [validate_answer(project.scheme, build_target_marks(6, 11), text)], "Taxes are it.")],
        None,
    )
    worker = create_worker(project)
    open_page_as_user(
        page, live_server, worker.user, f"/work/{project.pk}/documents/{project.items.first().document_id}/"
    )
    expect(page.get_by_role("application")).to_be_focused()
    submit_bypassing_debounce(page)
    page.get_by_text("Contest this answer").click()
    page.get_by_label("Why is your answer right?").fill("Nothing is appraised.")
    assert_accessible(page)
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_text("If the lead agrees")).to_be_visible()
    assert Feedback.objects.get().text == "Nothing is appraised."

    page.context.clear_cookies()
    press_keys(page, "t")
    expect(page.get_by_role("alert")).to_contain_text("You have been signed out, so this is not saved yet.")
    ServerProcess.sign_in(live_server, page, worker.user)
    expect(page.get_by_text("Draft saved")).to_be_visible()
    assert '"target"' in worker.drafts.get(submitted=False).state
