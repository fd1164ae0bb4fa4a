"""Tests the standalone span editor. Answers are checked in Python, by code point offsets."""

import random

import pytest
from playwright.sync_api import expect

from crowdgold_core.schemes.loading import parse_scheme, serialize_scheme
from crowdgold_core.schemes.validation import validate_answer
from tests.browser.span_page import SpanPage
from tests.helpers.environment import assert_accessible

EVENTS_SCHEME = parse_scheme(
    {
        "name": "Events",
        "layers": [
            {"name": "entity", "kind": "span", "key": "e", "discontinuous": True, "anchorless": True,
             "attributes": [{"name": "comment", "required": False}]},
            {"name": "trigger", "kind": "span", "key": "t"},
            {"name": "gift", "kind": "link", "key": "g", "ends": [
                {"name": "verb", "layers": ["trigger"]}, {"name": "giver", "layers": ["entity"]},
                {"name": "thing", "layers": ["entity"]}, {"name": "taker", "layers": ["entity"], "required": False}]},
            {"name": "doubt", "kind": "link", "key": "d", "ends": [
                {"name": "cue", "layers": ["trigger"]}, {"name": "of", "layers": ["gift"]}]},
            {"name": "whole", "key": "w", "attributes": [
                {"name": "topics", "multiple": True, "values": [{"name": "law"}, {"name": "sport"}]}]},
        ],
    }
)  # fmt: skip


@pytest.fixture
def editor(page):
    return SpanPage(page)


def build_span(layer, start, end, **attributes):
    return {"layer": layer, "ranges": [[start, end]], "attributes": attributes}


def build_group(target, modifier, orientation):
    return {
        "layer": "group",
        "ends": {"target": target, "modifier": modifier},
        "attributes": {"orientation": orientation},
    }


def test_editor_creates_group_with_five_keys(editor):
    editor.open("cruel taxes").press("m 2 → t g 2")
    assert editor.answer == [
        build_span("modifier", 0, 5, attitude="affect", orientation="negative", force="normal", polarity="unmarked"),
        build_span("target", 6, 11, type="thing", orientation="neutral"),
        build_group(1, 0, "negative"),
    ]
    table = editor.page.get_by_role("group", name="Table: modifier")
    expect(table.locator(".is-default")).to_have_text(["affect", "normal", "unmarked"])
    editor.press("Home Enter")
    expect(table.locator(".is-default")).to_have_count(0)
    editor.press("Enter Enter")
    expect(editor.page.locator("td .is-default")).to_have_count(0)


def test_editor_uses_code_point_offsets_for_pointer_and_keyboard(editor):
    editor.open("Off we go 🚀 moon").click("moon")
    editor.press("t")
    assert editor.answer[0]["ranges"] == [[12, 16]]
    for text, words in {
        "Off we go 👩‍👩‍👧 moon": ["Off", "we", "go", "👩‍👩‍👧", "moon"],
        "a\r\nb 😀 c": ["a", "b", "😀", "c"],
        "\n Paris,  France\r\n\r\ncafe\u0301 𝒳y": ["Paris", "France", "cafe\u0301", "𝒳y"],
        "vittime dell'odio, un’amica": ["vittime", "dell'", "odio", "un’", "amica"],
        "Low-budget U.S. man's O'Hara don't": ["Low-budget", "U.S.", "man", "'s", "O'Hara", "don't"],
        "Кто-то сказал: «мир»": ["Кто-то", "сказал", "мир"],
        "<i>x &amp;": ["<", "i", ">", "x", "amp"],
    }.items():
        editor.open(text).press("t → " * len(words))
        assert editor.span_texts == words
        editor.open(text).click(words[-1])
        editor.press("t")
        assert editor.span_texts == words[-1:]


def test_editor_supports_right_to_left_text(editor):
    editor.open("שָׁלוֹם עולם Paris مرحبا", language="he").press("t ← m g")
    editor.click("مرحبا")
    editor.press("t")
    assert editor.span_texts == ["שָׁלוֹם", "עולם", "مرحبا"]
    highlight_box = editor.page.locator("[data-mark=M1] .spans-tint").bounding_box()
    assert (
        highlight_box["x"] + highlight_box["width"] / 2,
        highlight_box["y"] + highlight_box["height"] / 2,
    ) == pytest.approx(editor.get_text_center("עולם"), abs=3)


def test_editor_without_snapping_never_splits_grapheme(editor):
    editor.open("unhappy e\u0301👩‍👩‍👧").press(". Shift+→ m End t ← t")
    assert editor.span_texts == ["un", "👩‍👩‍👧", "e\u0301"]
    mouse = editor.open("truly unhappy people").page.mouse
    for snapping in (True, False):
        mouse.move(*editor.get_text_center("unhappy", 2))
        if not snapping:
            editor.page.keyboard.down("Alt")
        mouse.down()
        mouse.move(*editor.get_text_center("people", 2), steps=3)
        mouse.up()
        editor.page.keyboard.up("Alt")
        editor.page.get_by_role("button", name="target", exact=True).click()
    assert editor.span_texts == ["unhappy people", "happy peo"]


def test_editor_arrow_keys_move_between_lines_and_paragraphs(editor):
    editor.open("one two\r\n\r\nsix ten\n" + "word " * 60).press("→ ↓ t ↓ ↓ ↑ ↑ ↑ m")
    assert editor.span_texts == ["ten", "two"]


def test_editor_allows_nested_overlapping_and_duplicate_spans(editor):
    editor.open("far worse power").press("Shift+→ m → ← m Shift+M t Shift+→ t t")
    assert editor.span_texts == ["far worse", "worse", "worse", "worse", "worse power"]
    boxes = [tag.bounding_box() for tag in editor.page.locator(".spans-tag").all()]
    assert len({box["y"] for box in boxes}) == 5


def test_editor_prevents_dangling_and_duplicate_links_and_supports_undo(editor):
    editor.open("cruel taxes").press("m g")
    expect(editor.page.locator(".spans-note")).to_contain_text("has no target yet")
    editor.press("→ t g g")
    full_answer = editor.answer
    assert [mark["layer"] for mark in full_answer] == ["modifier", "target", "group"]
    editor.press("Delete")
    assert editor.answer == full_answer[:2]
    editor.press("Control+z Home Delete")
    assert editor.answer == full_answer[1:2]
    editor.press("Control+z")
    assert editor.answer == full_answer
    editor.press("Control+Shift+z")
    assert editor.answer == full_answer[1:2]


def test_editor_links_spans_by_dragging(editor):
    page = editor.open("cruel taxes hurt").page
    editor.press("m → t → m")
    for words in ("hurt", "taxes"):
        page.locator("g[data-mark=M1] .spans-tag").hover()
        page.mouse.down()
        page.mouse.move(*editor.get_text_center(words), steps=3)
        page.mouse.up()
        if words == "hurt":
            expect(page.locator(".spans-note")).to_contain_text("No link joins modifier M1 to modifier M2")
    editor.press("2")
    assert editor.answer[3:] == [build_group(1, 0, "negative")]


def test_editor_synchronizes_table_and_text_selection(editor):
    editor.open("cruel taxes hurt").press("m → t g → m")
    row = editor.page.locator("tr[data-mark=A1]")
    row.hover()
    expect(editor.page.locator("g.is-lit")).to_have_attribute("data-mark", "A1")
    row.click()
    editor.press("2")
    assert editor.answer[2] == build_group(1, 0, "negative")
    editor.page.locator("g[data-mark=M1] .spans-tag").click()
    expect(editor.page.locator("tr.is-current")).to_contain_text("cruel")


def test_editor_supports_touch_only_input(new_page):
    editor = SpanPage(new_page(viewport={"width": 375, "height": 720}, has_touch=True, is_mobile=True))
    page = editor.open("They gave up the fight").page
    for step in ["gave", "Extend", "up", "modifier", "reverse", "fight", "target", "group", "negative"]:
        if step in editor.text:
            page.touchscreen.tap(*editor.get_text_center(step))
        else:
            page.get_by_role("button", name=step, exact=True).tap()
    assert editor.span_texts == ["gave up", "fight"]
    assert editor.answer[0]["attributes"]["force"] == "reverse"
    assert editor.answer[2] == build_group(1, 0, "negative")
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_editor_shortcuts_work_with_russian_layout(editor):
    editor.open("мир", language="ru").page.locator(".spans-text").dispatch_event(
        "keydown", {"key": "е", "code": "KeyT"}
    )
    assert editor.span_texts == ["мир"]


def test_editor_supports_discontinuous_spans_nary_links_and_questions(editor):
    editor.open("Perhaps Ana handed the keys over to Omar", EVENTS_SCHEME).press("→ e → t → → e → → → e g Home t d")
    editor.press("→ → → → e → Shift+→ ← ← → → + Escape e c")
    editor.page.keyboard.type("not said, get it")
    editor.press("Enter")
    assert not editor.page.evaluate("editor.review()")
    assert not editor.page.evaluate("editor.review()")
    expect(editor.page.locator(".spans-note")).to_contain_text("needs topics")
    editor.press("s Escape l")
    assert editor.page.evaluate("editor.review()")
    assert_accessible(editor.page)
    answer = validate_answer(EVENTS_SCHEME, editor.answer, editor.text)
    words = ["…".join(editor.text[start:end] for start, end in mark.ranges) or mark.layer for mark in answer]
    assert {mark.layer: {end: words[index] for end, index in mark.ends.items()} for mark in answer if mark.ends} == {
        "gift": {"verb": "handed", "giver": "Ana", "thing": "keys…to", "taker": "Omar"},
        "doubt": {"cue": "Perhaps", "of": "gift"},
    }
    assert [mark.attributes for mark in answer[:2]] == [{"topics": ("law", "sport")}, {"comment": "not said, get it"}]
    editor.press("Home → Delete")
    assert not [mark for mark in editor.answer if "ends" in mark]


def test_editor_defers_warnings_and_saves_dismissals_in_draft(editor):
    text, notes = "The plan is not very good", editor.page.locator(".spans-note")
    editor.open(text, checkUrl="/check").press("End m")
    expect(notes).to_contain_text(["high force", "polarity marked"])
    expect(notes).to_have_count(2)
    editor.press("* * Enter")
    assert editor.answer[0]["attributes"].items() >= {"force": "high", "polarity": "marked"}.items()
    assert not editor.page.evaluate("editor.review()")
    expect(notes).to_contain_text("is in no group")
    assert_accessible(editor.page)
    editor.press("!")
    editor.open(text, checkUrl="/check", draft=editor.page.evaluate("editor.getDraft()"))
    assert editor.page.evaluate("editor.review()")
    assert editor.span_texts == ["good"]


def test_editor_restores_draft_after_scheme_change(editor):
    editor.open("cruel taxes").press("m → t p g")
    data = serialize_scheme(editor.scheme)
    data["layers"][0]["attributes"].pop()
    data["layers"][1]["name"] = data["layers"][2]["ends"][1]["layers"][0] = "cue"
    editor.open(editor.text, parse_scheme(data), draft=editor.page.evaluate("editor.getDraft()"))
    assert editor.answer == [build_span("target", 6, 11, type="person")]


def test_editor_renders_visible_marks_of_long_text(editor):
    text = "word " * 3000 + "end"
    editor.open(text, answer=[build_span("target", 0, 4), build_span("modifier", 15000, 15003)])
    expect(editor.page.locator("g[data-mark]")).to_have_text(["T1"])
    editor.press("[")
    expect(editor.page.locator("g[data-mark]")).to_have_text(["M1"])
    expect(editor.page.locator(".spans-cursor")).to_be_in_viewport()


def test_editor_blocks_submit_once_for_unconfirmed_defaults(editor):
    editor.open("taxes").press("t")
    assert not editor.page.evaluate("editor.review()")
    expect(editor.page.locator(".spans-note")).to_contain_text("2 default values")
    assert editor.page.evaluate("editor.review()")


def test_editor_includes_only_accepted_suggestions(editor):
    suggestions = [
        build_span("target", 6, 11),
        build_span("modifier", 0, 5),
        {"layer": "group", "ends": {"target": 0, "modifier": 1}},
    ]
    editor.open("cruel taxes hurt", suggestions=suggestions)
    assert editor.answer == []
    editor.press("End t ] Enter 2")
    assert editor.span_texts == ["hurt", "taxes", "cruel"]
    assert editor.answer[3] == build_group(1, 2, "negative")
    assert editor.page.evaluate("editor.getAcceptedIndexes()") == [1, 2, 3]


def test_editor_accepts_disputed_mark_with_one_key(editor):
    taxes = build_span("target", 6, 11, type="thing", orientation="negative")
    hurt = build_span(
        "modifier", 12, 16, attitude="affect", orientation="negative", force="normal", polarity="unmarked"
    )
    others = [
        {"name": "ana", "answer": [taxes, hurt, build_group(0, 1, "negative")]},
        {"name": "omar", "answer": [build_span("target", 0, 5, type="other", orientation="neutral"), taxes]},
    ]
    editor.open("cruel taxes hurt", answer=[taxes], others=others)
    expect(editor.page.locator("tr.is-offer .spans-id")).to_have_text(["ana", "omar", "ana"])
    assert_accessible(editor.page)
    editor.press("] Delete Enter Enter")
    assert editor.answer == others[0]["answer"]
    assert editor.page.evaluate("editor.getAcceptedIndexes()") == []


def test_draw_difference_shows_missed_extra_and_changed_marks(editor):
    correct_answer = [
        build_span("target", 6, 11, type="thing"),
        build_span("modifier", 0, 5, force="high"),
        build_group(0, 1, "negative"),
    ]
    submitted_answer = [
        build_span("modifier", 0, 5, force="low"),
        build_span("target", 6, 11, type="thing"),
        build_span("modifier", 12, 16),
    ]
    editor.draw("drawDifference", "cruel taxes hurt", given=submitted_answer, right=correct_answer)
    for status, words in {
        "right": "taxes",
        "changed": "high (not low)",
        "missed": "negative",
        "extra": "hurt",
    }.items():
        expect(editor.page.locator(f"tr.is-{status}")).to_contain_text(words)
    editor.page.emulate_media(color_scheme="dark")
    assert_accessible(editor.page)


def test_editor_renders_and_deletes_irregular_imported_marks(editor):
    loop = {"layer": "doubt", "ends": {"cue": 0, "of": 1}, "id": "T1"}
    answer = [
        build_span("trigger", 2, 2),
        loop,
        {"layer": "gift"},
        build_span("entity", 1, 4),
        build_span("entity", 4, 5),
    ]
    editor.draw("drawAnswer", "a\r\nb\n", EVENTS_SCHEME, answer=answer)
    expect(editor.page.locator("tbody tr")).to_have_count(5)
    editor.open("a\r\nb\n", EVENTS_SCHEME, answer=answer).press("] → Delete " * 12)
    editor.open("", EVENTS_SCHEME).press("→ ↓ . t e")
    assert editor.answer == [{"layer": "entity", "attributes": {}}]


def test_editor_produces_valid_answers_for_random_keys(editor):
    rng = random.Random(3)
    keys = [
        "t",
        "m",
        "g",
        "g",
        "→",
        "→",
        "←",
        "Shift+→",
        "Shift+M",
        ".",
        "Space",
        "]",
        "[",
        "=",
        "+",
        "Delete",
        "Escape",
        "Enter",
        "1",
        "h",
        "Control+z",
        "Control+y",
    ]
    editor.open("A  low-cost 🚀,\r\ne\u0301 plan.")
    for _ in range(12):
        editor.press(" ".join(rng.choices(keys, k=15)))
        answer = editor.answer
        stored = validate_answer(editor.scheme, answer, editor.text)
        assert sorted(mark.ranges for mark in stored) == sorted(
            tuple(map(tuple, raw_mark.get("ranges", ()))) for raw_mark in answer
        )


def test_editor_reuses_dom_nodes_when_editing_large_answer(editor):
    """Rebuilding the DOM causes lag. benchmarks/editor.py times the same edit."""
    marks = []
    for first in range(0, 2500, 25):
        marks += [build_span("target", first + 5, first + 9), build_span("modifier", first + 10, first + 14)]
        marks.append(build_group(len(marks) - 2, len(marks) - 1, "positive"))
    editor.open("word " * 499 + "word", answer=marks)
    editor.page.evaluate("window.before = [...document.querySelectorAll('#here *')]")
    editor.press("t")
    assert len(editor.answer) == 301
    assert editor.page.evaluate("before.filter((node) => node.isConnected).length / before.length") > 0.8
