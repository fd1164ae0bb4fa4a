"""Tests the annotator's work page against the real API."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone
from msgspec.structs import replace
from playwright.sync_api import expect

from annotation.models import Feedback, Hit
from annotation.services.enrollment.join_links import create_join_link
from annotation.services.projects import update_project_settings
from annotation.services.scheme_versions import revise_scheme
from crowdgold_core.schemes.loading import load_scheme, parse_scheme
from tests.browser.live_server import open_page_as_user
from tests.browser.work_page import (
    answer_hit,
    expect_state,
    get_item_labels,
    get_item_texts,
    start_work,
    wait_for_debounce,
    wait_for_state,
)
from tests.factories.projects import SCHEME, Annotator, get_correct_label, get_wrong_label, make_project
from tests.helpers.environment import assert_accessible

KEYS = {value.name: value.key for value in SCHEME.label_attribute.values}
MOBILE_OPTIONS = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
SUBMIT_URL_PATTERN = "**/submit/"

pytestmark = pytest.mark.sqlite


@pytest.fixture
def begin(live_server, transactional_db, new_page):
    def begin(project, *, read=True, **browser_options):
        page = open_page_as_user(
            new_page(**browser_options), live_server, Annotator(project).user, f"/work/{project.pk}/"
        )
        if read:
            start_work(page)
        return page

    return begin


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def get_answer_keys(page, choose_label=get_correct_label):
    return [KEYS[choose_label(text)] for text in get_item_texts(page)]


def get_stored_judgments(project, field="label"):
    return dict(project.judgment_set.values_list("item__text", field))


def build_scheme(*attributes):
    return parse_scheme({"name": "own", "layers": [{"name": "item", "attributes": list(attributes)}]})


def build_question(name, labels, **options):
    return {"name": name, "values": [{"name": label} for label in labels], **options}


def test_work_page_runs_guidelines_quiz_and_hits_without_reload(begin):
    project = make_project(8, gold=10, judgments=1)
    page = begin(project, read=False)
    assert wait_for_state(page) == "guidelines"
    expect(page.get_by_text("We danced in the kitchen")).to_be_visible()
    assert not Hit.objects.exists(), "reading must not use up a lease"
    assert_accessible(page)
    loads = []
    page.on("load", loads.append)

    start_work(page)
    expect(page.get_by_text("Quiz", exact=True)).to_be_visible()
    assert answer_hit(page, get_answer_keys(page)) == "working"

    texts = get_item_texts(page)
    assert sorted(text.split()[0] for text in texts) == ["gold"] + ["item"] * 4
    press_keys(page, "ArrowDown", "ArrowUp")
    row_markups = page.locator(".work-items > li").evaluate_all("rows => rows.map(row => row.innerHTML)")
    assert (
        len({re.sub(r"\d", "", markup.replace(text, "")) for markup, text in zip(row_markups, texts, strict=True)}) == 1
    )
    assert_accessible(page)
    answer_hit(page, get_answer_keys(page))
    assert answer_hit(page, get_answer_keys(page)) == "ended"

    expect(page.get_by_text("You judged 15 items in 3 HITs and earned $0.21.")).to_be_visible()
    assert page.locator(".work-standing dd").all_text_contents()[:3] == ["3", "100%", "$0.21"]
    assert all(label == get_correct_label(text) for text, label in get_stored_judgments(project).items())
    assert not loads
    assert_accessible(page)


def test_work_page_allows_revision_and_blocks_incomplete_hit(begin):
    project = make_project(5)
    page = begin(project)
    texts = get_item_texts(page)
    press_keys(page, "1", "1", "ArrowUp", "8", "Enter")
    expect(page.get_by_role("alert")).to_have_text("Item 3 still needs an answer.")
    page.keyboard.down("2")
    page.keyboard.down("2")  # a second keydown is an auto-repeat
    page.keyboard.up("2")
    assert get_item_labels(page) == ["joy", "anger", "trust", "", ""]

    press_keys(page, "0", "w")
    page.keyboard.type("envy 1?")
    press_keys(page, "Enter", "n")
    page.keyboard.type("A typo <b>here</b>")
    press_keys(page, "Enter", "5", "6")
    expect(page.get_by_role("status")).to_have_text("Item 5: sadness. All answered. Press Enter to send.")
    answer_hit(page, [])

    assert get_stored_judgments(project) == dict(
        zip(texts, ["joy", "anger", "trust", "other-emotion", "sadness"], strict=True)
    )
    assert "envy 1?" in str(get_stored_judgments(project, "answer")[texts[3]])
    assert list(Feedback.objects.values_list("item__text", "text")) == [(texts[4], "A typo <b>here</b>")]


def test_missed_gold_review_survives_reload_and_accepts_dispute(begin):
    project = make_project(8, gold=10)
    page = begin(project, color_scheme="dark")
    missed = get_item_texts(page)[2]
    assert (
        answer_hit(
            page,
            get_answer_keys(page, lambda text: get_wrong_label(text) if text == missed else get_correct_label(text)),
        )
        == "missed"
    )
    page.reload()
    expect(page.locator(".work-verdict dd")).to_have_text([get_wrong_label(missed), get_correct_label(missed)])
    expect(page.get_by_text("It says so.")).to_be_visible()

    page.get_by_text("Contest this answer").click()
    assert_accessible(page)
    page.get_by_label("Why is your answer right?").fill("It is ironic.")
    page.get_by_role("button", name="Send to the lead").click()
    expect(page.get_by_text("If the lead agrees")).to_be_visible()
    assert Feedback.objects.values_list("kind", "item__text", "text").get() == ("contest", missed, "It is ironic.")
    assert start_work(page) == "working"
    expect(page.locator("#trust")).to_have_text("80%")


def test_work_page_submits_exactly_once_despite_reload_and_network_errors(begin):
    project = make_project(15)
    page = begin(project)
    press_keys(page, "1", "2")
    page.reload()
    assert wait_for_state(page) == "working"
    assert get_item_labels(page) == ["joy", "trust", "", "", ""]

    page.route(SUBMIT_URL_PATTERN, lambda route: route.abort())
    press_keys(page, "3", "4", "5", "Enter")
    expect(page.get_by_text("No connection.")).to_be_visible()
    page.goto("about:blank")
    page.unroute(SUBMIT_URL_PATTERN)
    assert not get_stored_judgments(project)
    page.go_back()
    assert wait_for_state(page) == "working"
    assert sorted(get_stored_judgments(project).values()) == ["anticipation", "fear", "joy", "surprise", "trust"]

    page.route(SUBMIT_URL_PATTERN, lambda route: (route.fetch(), route.abort()), times=1)
    assert answer_hit(page, "99999") == "working"
    expect(page.get_by_text("No connection.")).to_be_hidden()
    expect(page.locator("#earned")).to_have_text("$0.14")
    assert project.judgment_set.count() == 10


def test_work_page_submits_partial_hit_after_lease_reassignment(begin):
    project = make_project(10, judgments=1)
    page = begin(project)
    texts = get_item_texts(page)
    press_keys(page, "8", "8")
    with page.expect_response("**/leave/"):
        page.get_by_role("button", name="Break").click()
    assert Hit.objects.get().expires_at < timezone.now() + timedelta(minutes=2)
    Hit.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    other = Annotator(project)
    other.work(hits=1)

    page.get_by_role("button", name="Carry on").click()
    assert wait_for_state(page) == "working"
    assert get_item_texts(page) == texts
    answer_hit(page, "888")
    worker_judgments = project.judgment_set.exclude(worker=other.worker)
    assert dict(worker_judgments.values_list("item__text", "label")) == dict.fromkeys(texts, "anger")


def test_work_page_announces_takeover_by_second_tab(begin):
    first = begin(make_project(5))
    press_keys(first, "1")
    second = first.context.new_page()
    second.goto(first.url)
    wait_for_state(second)
    press_keys(second, "8")
    expect(first.get_by_text("This study is open in another tab")).to_be_visible()
    press_keys(first, "3")
    first.get_by_role("button", name="Continue here").click()
    wait_for_state(first)
    assert get_item_labels(first)[:3] == ["joy", "anger", ""]


def test_guidelines_open_by_shortcut_and_announce_new_version(begin):
    project = make_project(10)
    page = begin(project)
    press_keys(page, "?")
    expect(page.get_by_role("dialog")).to_contain_text("Read the whole sentence.")
    assert_accessible(page)
    press_keys(page, "1", "Escape")
    assert get_item_labels(page) == [""] * 5

    revise_scheme(project, replace(SCHEME, guidelines="Mind the *irony*. <script>x</script>"), None)
    press_keys(page, *"11111", "Enter")
    expect(page.get_by_role("heading", name="The guidelines have changed")).to_be_visible()
    expect(page.locator("#work .prose").first).to_have_text("Mind the irony. <script>x</script>")
    start_work(page)
    answer_hit(page, "22222")
    assert set(project.judgment_set.values_list("label", "scheme_version")) == {("joy", 1), ("trust", 2)}


def test_work_page_underlines_code_point_ranges_and_escapes_html(begin):
    cases = {
        "Off we go 🚀 moon": ([[12, 16]], ["moon"]),
        "👩‍🚀 waves, e\u0301 <i>then</i>  left": ([[4, 9], [27, 31]], ["waves", "left"]),
        "אני שמח מאוד היום": ([[4, 7]], ["שמח"]),
    }
    project = make_project(texts=list(cases))
    project.corpus.language = "he"
    project.corpus.save()
    for text, (ranges, _) in cases.items():
        project.items.filter(text=text).update(ranges=ranges)
    page = begin(project)
    assert sorted(get_item_texts(page)) == sorted(cases)
    for text_element in page.locator(".work-items .text").all():
        text = text_element.text_content()
        assert text_element.locator("u").all_text_contents() == cases[text][1]
        assert text_element.evaluate("text => [text.lang, text.matches(':dir(rtl)')]") == ["he", text.startswith("אני")]
    expect(page.locator(":focus")).to_have_accessible_name(re.compile(r"^Item 1 of 3 .+ Underlined: .+ Which emotion"))


def test_work_page_keeps_current_item_in_mobile_viewport(begin):
    project = make_project(texts=[f"A rather long sentence that takes some lines on a phone, {n}" for n in range(5)])
    page = begin(project, **MOBILE_OPTIONS)
    assert_accessible(page)
    for _ in range(5):
        item, dock = page.locator("li[aria-current]").bounding_box(), page.locator(".work-dock").bounding_box()
        assert 0 <= item["y"] < item["y"] + item["height"] <= dock["y"] + 1
        button = page.get_by_role("button", name="fear")
        assert button.bounding_box()["height"] >= 44
        button.tap()
        wait_for_debounce(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_role("button", name="Send").tap()
    wait_for_state(page)
    assert list(get_stored_judgments(project).values()) == ["fear"] * 5


def test_work_page_supports_multi_label_question(begin):
    project = make_project(2, scheme=build_scheme(build_question("topics", ["art", "law", "war"], multiple=True)))
    page = begin(project)
    texts = get_item_texts(page)
    answer_hit(page, ["1", "2", "3", "2", "Enter", "2"])
    assert get_stored_judgments(project) == {texts[0]: "art|war", texts[1]: "law"}


def test_work_page_searches_labels_without_shortcut(begin):
    project = make_project(2, scheme=build_scheme(build_question("code", [f"code {n}" for n in range(1, 121)])))
    page = begin(project)
    texts = get_item_texts(page)
    assert_accessible(page)
    press_keys(page, "/")
    page.keyboard.type("e 117")
    answer_hit(page, ["Enter", "a"])
    assert get_stored_judgments(project) == {texts[0]: "code 117", texts[1]: "code 11"}


def test_work_page_supports_multiple_questions_defaults_and_free_text(begin):
    scheme = build_scheme(
        build_question("tone", ["calm", "tense"]),
        build_question("irony", ["no", "yes"], default="no"),
        {"name": "remark", "required": False},
    )
    project = make_project(2, scheme=scheme)
    page = begin(project)
    texts = get_item_texts(page)
    assert_accessible(page)
    press_keys(page, "2", "Enter")
    page.keyboard.type("1 odd word")
    answer_hit(page, ["Enter", "1", "2"])
    answers = {judgment.item.text: judgment.answer[0]["attributes"] for judgment in project.judgment_set.all()}
    assert answers == {
        texts[0]: {"tone": "tense", "irony": "no", "remark": "1 odd word"},
        texts[1]: {"tone": "calm", "irony": "yes"},
    }


def test_work_page_resumes_after_pause_and_enforces_minimum_time(begin):
    project = make_project(5, paused=True, min_seconds=3000)
    page = begin(project, read=False)
    page.clock.install()
    assert start_work(page) == "waiting"
    expect(page.get_by_text("The lead has paused the study.")).to_be_visible()
    assert_accessible(page)
    update_project_settings(project, None, paused=False)
    page.clock.fast_forward(20_000)
    expect_state(page, "working")

    assert answer_hit(page, "11111") == "working"
    expect(page.get_by_role("alert")).to_contain_text("take a little longer")
    expect(page.get_by_role("button", name=re.compile(r"Send in \d+ s"))).to_be_visible()
    assert not get_stored_judgments(project)


def test_work_page_shows_completion_code_and_return_url(begin):
    project = make_project(20, gold=10, max_hits=1)
    entrance, _ = create_join_link(
        project, None, kind="platform", id_parameter="id", exit_url="https://a.example/?c={code}"
    )
    page = begin(project, **MOBILE_OPTIONS)
    project.workers.update(entrance=entrance, platform_id="p1")
    worker = project.workers.get()
    project.submissions.create(worker=worker, entrance=entrance, started_at=worker.joined_at)
    assert answer_hit(page, get_answer_keys(page)) == "ended"
    code = entrance.codes["completed"]
    expect(page.get_by_label("Your completion code")).to_have_value(code)
    expect(page.get_by_role("link", name="Finish on your platform")).to_have_attribute(
        "href", f"https://a.example/?c={code}"
    )
    assert_accessible(page)


def test_work_page_keeps_answers_and_shows_reason_after_rejection(begin):
    project = make_project(5)
    page = begin(project)
    update_project_settings(project, None, min_seconds=3000)
    assert answer_hit(page, "12345") == "working"
    expect(page.get_by_role("alert")).to_contain_text("A HIT takes at least 3000 s.")
    update_project_settings(project, None, min_seconds=0)
    wait_for_debounce(page)
    answer_hit(page, [])
    assert len(get_stored_judgments(project)) == 5


def test_span_hit_survives_reload_and_submits_on_ctrl_enter(begin):
    scheme = replace(load_scheme("sentiml"), checks="")
    project = make_project(texts=["Lovely 🚀 moon", "Lovely 🚀 stars"], scheme=scheme)
    page = begin(project)
    first = page.locator(".work-spans").inner_text()
    press_keys(page, "m")
    page.reload()
    wait_for_state(page)
    assert_accessible(page)
    while wait_for_state(page) == "working":
        press_keys(page, "Control+Enter")
    marked, plain = sorted(project.judgment_set.all(), key=lambda judgment: not judgment.answer)
    assert marked.item.text.split()[-1] in first
    assert [(mark["layer"], mark["ranges"]) for mark in marked.answer] == [("modifier", [[0, 6]])]
    assert plain.answer == []
