import pytest
from playwright.sync_api import expect

from corpus.models import Corpus
from corpus.selectors.units import iterate_units
from corpus.services.corpora import create_corpus
from corpus.services.imports import add_texts
from tests.helpers.environment import assert_accessible

pytestmark = pytest.mark.sqlite

CSV_CONTENT = """nr;premise;hypothesis;genre
007;The café is <b>shut</b> today;We went home for tea;blog
8;It rained all day long;The match was called off;news
"""
DROP_FILE_SCRIPT = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  document.querySelector(".drop-zone").dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""


def get_clause_texts(corpus):
    return [" … ".join(unit.text[start:end] for start, end in unit.ranges) for unit in iterate_units(corpus, "clause")]


def test_corpus_upload_imports_dropped_file_with_selected_columns(server, page, lead):
    server.sign_in(page, lead)
    page.goto(f"{server.url}/corpora/")
    page.get_by_role("link", name="Upload a corpus").click()
    page.wait_for_load_state()
    assert_accessible(page)
    page.evaluate(DROP_FILE_SCRIPT, ["pairs.csv", CSV_CONTENT])

    expect(page.get_by_role("alert")).to_contain_text("cannot tell which column holds the text")
    page.wait_for_load_state()
    page.get_by_label("Name of the corpus").fill("Pairs")
    page.get_by_label("Text column").select_option("premise")
    expect(page.locator("td.text").first).to_have_text("The café is <b>shut</b> today")
    page.get_by_label("Id column").select_option("nr")
    expect(page.locator("td.mono").first).to_have_text("007")
    page.get_by_label("Remove XML markup").check()
    expect(page.locator("td.text").first).to_have_text("The café is shut today")
    assert_accessible(page)
    page.get_by_role("button", name="Import").click()

    expect(page.get_by_role("heading", name="Latest imports")).to_be_visible()
    assert_accessible(page)
    assert list(
        Corpus.objects.get(name="Pairs").documents.order_by("pk").values_list("external_id", "text", "genre")
    ) == [
        ("007", "The café is shut today", "blog"),
        ("8", "It rained all day long", "news"),
    ]


def test_clause_editor_corrects_split_by_touch_and_keyboard(server, new_page, lead):
    corpus = create_corpus("Stories", owner=lead)
    add_texts(corpus, [("1", "👩‍🚀 The man who left smiled", "", {}), ("2", "I ran but she stayed", "", {})])
    page = new_page(has_touch=True, viewport={"width": 390, "height": 800})
    server.sign_in(page, lead)
    page.goto(f"{server.url}/corpora/{corpus.pk}/clauses/")
    first, second = page.locator("#splits > li").all()

    def wait_for_saved_clauses(row):
        expect(row.get_by_role("status")).to_have_text("saved")
        return get_clause_texts(corpus)

    first.get_by_role("button", name="who").tap()
    first.get_by_role("button", name="smiled").tap()
    first.get_by_label("Clause of the piece from “smiled”").select_option("1")
    assert wait_for_saved_clauses(first) == ["👩‍🚀 The man … smiled", "who left"]
    assert_accessible(page)

    for key in ("ArrowDown", "ArrowRight", "ArrowRight", "Enter", "ArrowRight", "Enter", "ArrowLeft", "0"):
        page.keyboard.press(key)
    assert wait_for_saved_clauses(second)[2:] == ["I ran", "she stayed"]

    page.context.set_offline(True)
    page.keyboard.press("u")
    expect(second.get_by_role("status")).to_contain_text("Not saved")
    page.context.set_offline(False)
    second.get_by_role("button", name="Save again").tap()
    assert wait_for_saved_clauses(second)[2:] == ["I ran", "but", "she stayed"]

    page.reload()
    expect(first.locator(".piece")).to_have_count(3)
    expect(first).to_contain_text("2 clauses")
