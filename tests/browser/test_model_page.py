import pytest
from playwright.sync_api import expect

from tests.factories.classifier_corpora import write_corpus
from tests.helpers.environment import assert_accessible


@pytest.mark.sqlite
def test_model_page_trains_on_upload_and_predicts_text(server, page, lead, tmp_path):
    sentences, clauses = write_corpus(tmp_path)
    server.sign_in(page, lead)
    page.goto(f"{server.url}/models/")
    assert_accessible(page)
    page.get_by_label("Labelled texts").set_input_files(sentences)
    page.get_by_label("Their labelled clauses").set_input_files(clauses)
    page.get_by_role("button", name="Train").click()

    page.get_by_label("Try a text").fill("😀 My <b>aunt</b> was furious when the bell rang.")
    underlined = page.locator("#try-result u")
    expect(underlined).to_have_text(["😀 My <b>aunt</b> was furious", "when the bell rang."])
    expect(page.locator("#try-result .said .label")).to_have_text(["anger", "no-emotion"])
    assert_accessible(page)
    page.get_by_label("Try a text").fill("")
    expect(underlined).to_have_count(0)
