"""Tests SentiML annotation on a real server: keyboard-only document mode, concurrent tabs, and a HIT."""

import pytest
from playwright.sync_api import expect

from annotation.models import Judgment
from crowdgold_core.schemes.answers import decode_answer
from quality.invariants.consistency import find_inconsistencies
from tests.browser.span_page import press_key_sequence
from tests.browser.work_page import expect_state, start_work, submit_bypassing_debounce
from tests.factories.span_projects import create_span_project, create_worker
from tests.helpers.environment import assert_accessible, wait_until

pytestmark = pytest.mark.sqlite

# A sentence, the keys pressed from its first word, and its groups: target, modifier and non-default values.
CONSTRUCTIONS = [
    ("A generous offer came.", "→ m a 1 → t g 1", ["offer+generous: appreciation positive / positive"]),
    ("The bridge collapsed.", "→ t → m a g 2", ["bridge+collapsed: appreciation / negative"]),
    ("She drove recklessly.", "→ t a → m g 2", ["drove+recklessly: action / negative"]),
    ("A decade of neglect.", "→ t End m 2 g 2", ["decade+neglect: negative / negative"]),
    ("The city's pride.", "→ m End t g 1", ["pride+city: / positive"]),
    ("They are heroes.", "t p End m j g 1", ["They+heroes: person judgement / positive"]),
    ("Ana and Omar are kind.", "t End m g 1 ← ← t g 1", ["Ana+kind: / positive", "Omar+kind: / positive"]),
    ("Cold, cruel winters.", "End t Home m g 2 → m g 2", ["winters+Cold: / negative", "winters+cruel: / negative"]),
    ("They gave up hope.", "→ Shift+→ m r → t g 2", ["hope+gave up: reverse / negative"]),
    ("It tore families apart.", "End m ← t g 2", ["families+apart: / negative"]),
    ("Kenya is under pressure.", "t l End Shift+← m g 4", ["Kenya+under pressure: place / ambiguous"]),
    ("A low-budget film.", "→ m → t g 2", ["film+low-budget: / negative"]),
    ("Roads are not very good.", "t End m h x g 2", ["Roads+good: high marked / negative"]),
    ("Maps are somewhat useful.", "t End m l g 1", ["Maps+useful: low / positive"]),
    ("Barely usable.", "m → t o g 2", ["usable+Barely: other / negative"]),
    ("He foolishly sought power.", "→ m → t a g 2 m → t g 4",
     ["sought+foolishly: action / negative", "power+sought: / ambiguous"]),
    ("If Peru were as rich as Chile.", "→ t → → → m r g 2 Shift+M End t g 1",
     ["Peru+rich: reverse / negative", "Chile+rich: / positive"]),
    ("Prices: rising; wages flat.", "t → m g 2", ["Prices+rising: / negative"]),
    ("We have an Einstein 🚀 here.", "→ → → t p", []),
    ("The meeting is on Monday.", "", []),
]  # fmt: skip
DEFAULT_VALUES = {"thing", "neutral", "affect", "normal", "unmarked"}


def format_groups(judgment):
    answer = decode_answer(judgment.answer)
    descriptions = []
    for group in (mark for mark in answer if mark.layer == "group"):
        endpoints = [answer[group.ends[name]] for name in ("target", "modifier")]
        words = "+".join(judgment.item.text[slice(*endpoint.ranges[0])] for endpoint in endpoints)
        values = [
            value
            for endpoint in endpoints
            for _, value in sorted(endpoint.attributes.items())
            if value not in DEFAULT_VALUES
        ]
        descriptions.append(" ".join([f"{words}:", *values, "/", group.attributes["orientation"]]))
    return sorted(descriptions)


def submit_current_item(page):
    """Submit the current item, dismissing the editor's reminder if it shows one."""
    item = page.locator(f"#{page.locator('.reading > [aria-current]').get_attribute('id')}")
    submit_bypassing_debounce(page)
    reminder = item.get_by_text("Settle these")
    expect(reminder.or_(item.and_(page.locator(":not([aria-current])")))).to_be_visible()
    if reminder.is_visible():
        submit_bypassing_debounce(page)
    expect(item).not_to_have_attribute("aria-current", "step")


def open_document(server, page, worker):
    server.sign_in(page, worker.user)
    page.goto(f"{server.url}/work/{worker.project_id}/documents/")
    page.get_by_role("link", name="text-1").press("Enter")
    expect(page.get_by_role("application")).to_be_focused()


def test_document_mode_annotates_all_guideline_constructions_by_keyboard(server, page):
    project = create_span_project(" ".join(sentence for sentence, _, _ in CONSTRUCTIONS), judgments=1)
    open_document(server, page, create_worker(project))
    for _, keys, _ in CONSTRUCTIONS:
        press_key_sequence(page, keys)
        submit_current_item(page)
    expect(page.get_by_role("link", name="All documents")).to_be_focused()
    judgments = list(Judgment.objects.order_by("item"))
    assert [(judgment.item.text, format_groups(judgment)) for judgment in judgments] == [
        (sentence, sorted(groups)) for sentence, _, groups in CONSTRUCTIONS
    ]
    assert [mark["ranges"] for mark in judgments[-2].answer] == [[[11, 19]]]
    assert_accessible(page)
    wait_until(lambda: not project.recounts.exists(), "the recount")
    assert list(find_inconsistencies(project)) == []


def test_document_mode_resumes_drafts_detects_conflicts_and_keeps_versions(server, page):
    text = "a\r\nb 😀 cruel taxes"
    worker = create_worker(create_span_project(text, unit="document"))
    open_document(server, page, worker)
    other_tab = page.context.new_page()
    open_document(server, other_tab, worker)

    press_key_sequence(page, "↓ End t Enter")
    expect(page.get_by_text("Draft saved")).to_be_visible()
    press_key_sequence(other_tab, "t")
    conflict = other_tab.get_by_role("alert")
    expect(conflict).to_contain_text("Another tab has changed this.")
    expect(conflict.locator("tbody")).to_contain_text("taxes")
    assert_accessible(other_tab)
    other_tab.get_by_role("button", name="Use the other tab's marks").click()
    submit_current_item(other_tab)

    page.goto(f"{server.url}/work/{worker.project_id}/documents/")
    assert_accessible(page)
    page.get_by_role("link", name="Go on where you stopped").click()
    expect(page.get_by_role("application")).to_be_focused()
    press_key_sequence(page, "↓ → t Enter")
    submit_current_item(page)
    span_texts = [
        [text[slice(*mark["ranges"][0])] for mark in judgment.answer]
        for judgment in worker.judgments.order_by("version")
    ]
    assert span_texts == [["taxes"], ["😀", "taxes"]]

    page.get_by_role("button", name="Item 1").click()
    page.get_by_role("combobox", name="earlier version").select_option(index=1)
    expect(page.locator("tbody .spans-words")).to_have_text(["taxes"])


def test_span_hit_records_accepted_suggestions(server, page):
    worker = create_worker(create_span_project("Cruel taxes and rain.", suggestions=True))
    server.sign_in(page, worker.user)
    page.goto(f"{server.url}/work/{worker.project_id}/")
    start_work(page)
    expect(page.locator("tr.is-offer").first).to_be_visible()
    press_key_sequence(page, "→ → t ] Enter 2 Control+Enter")
    expect(page.get_by_text("Settle these")).to_be_visible()
    submit_bypassing_debounce(page)
    expect_state(page, "ended")
    judgment = worker.judgments.get()
    assert [mark.get("ranges") for mark in judgment.answer] == [[[0, 5]], [[12, 15]], [[16, 20]], None]
    assert judgment.accepted == [0, 2, 3]
