"""End-to-end browser tests for a new user, from the setup link to both exported gold corpora."""

import csv
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.work_page import answer_hit, get_item_texts, start_work
from tests.helpers.environment import PASSWORD, assert_accessible

KEYS = {"joy": "1", "fear": "5", "sadness": "6"}
NOUNS = ["film", "meal", "walk", "song", "book", "trip", "show", "game", "talk", "play", "gift", "view"]
SINGLE_CLAUSE_TEXTS = [f"The {thing} was {word}." for word in ("lovely", "scary") for thing in NOUNS[:6]]
TWO_CLAUSE_TEXTS = [f"We cried because the {thing} had ended." for thing in NOUNS[:8]]
GOLD_TEXTS = [f"What a {word} {thing}!" for word in ("lovely", "scary") for thing in NOUNS]


def get_true_label(text):
    return "joy" if "lovely" in text else "fear" if "scary" in text else "sadness"


def write_csv(path, rows):
    with path.open("w", newline="", encoding="cp1252") as file:
        csv.writer(file, delimiter=";").writerows(rows)
    return path


def create_project(page, name):
    page.get_by_label("Name", exact=True).fill(name)
    assert_accessible(page)
    page.get_by_role("button", name="Create the project").click()


def create_invitation_link(page, project_url):
    page.goto(f"{project_url}invite/")
    page.get_by_role("button", name="Make the link").click()
    expect(page.get_by_text("Only this machine can open this link.")).to_be_visible()
    return page.get_by_label("Invitation link").input_value()


def annotate_all_hits(page, link, name, *, honest_hits=100):
    """Join as `name` and work until no HIT remains. After `honest_hits` HITs, answer "trust" to every item."""
    page.goto(link)
    page.get_by_label("Your name").fill(name)
    page.get_by_role("button", name="Join the study").click()
    hit_count = 0
    while start_work(page) == "working":
        answer_hit(
            page, [KEYS[get_true_label(text)] if hit_count < honest_hits else "2" for text in get_item_texts(page)]
        )
        hit_count += 1
    return page


def download_export(page, project_url, title):
    page.goto(f"{project_url}export/")
    page.get_by_role("button", name=f"Export {title}").click()
    with page.expect_download() as download_info:
        page.get_by_role("link", name="Download").click()
    return [line.split("\t") for line in Path(download_info.value.path()).read_text(encoding="utf-8").splitlines()]


def test_study_runs_from_setup_link_to_both_exports(server, page, new_page, tmp_path):
    page.goto(server.link)
    page.get_by_label("Username").fill("researcher")
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("The password again").fill(PASSWORD)
    page.get_by_role("button", name="Create the account").click()
    assert_accessible(page)

    rows = [
        (f"{n:03}", text, ("blog", "review")[n % 2]) for n, text in enumerate(SINGLE_CLAUSE_TEXTS + TWO_CLAUSE_TEXTS)
    ]
    page.get_by_role("link", name="Upload a corpus").click()
    page.set_input_files("#files", write_csv(tmp_path / "texts.csv", [("ID", "Text", "Genre"), *rows]))
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_role("link", name="New project").click()
    create_project(page, "sentences")
    expect(page.get_by_role("heading", name="Get started")).to_be_visible()
    sentence_project_url = page.url

    page.goto(f"{sentence_project_url}gold/")
    page.set_input_files(
        "input[type=file]",
        write_csv(
            tmp_path / "gold.csv",
            [("text", "label"), *((gold_text, get_true_label(gold_text)) for gold_text in GOLD_TEXTS)],
        ),
    )
    page.get_by_role("button", name="Add the file").click()
    expect(page.get_by_text("Added 24 gold items")).to_be_visible()
    link = create_invitation_link(page, sentence_project_url)

    spammer = annotate_all_hits(new_page(), link, "spammer", honest_hits=1)
    expect(spammer.get_by_text("The lead will decide")).to_be_visible()
    for name in ("first", "second", "third"):
        annotate_all_hits(new_page(), link, name)
    page.goto(sentence_project_url)
    expect(page.get_by_text("Every item has its judgments.")).to_be_visible()
    expect(page.get_by_role("row", name="spammer")).to_contain_text("tainted")
    expect(page.get_by_role("row", name="first")).to_contain_text("100%")

    page.get_by_role("link", name="Make the clause project").click()
    create_project(page, "clauses")
    expect(page.get_by_text("12 single-clause sentences carry")).to_be_visible()
    page.get_by_role("link", name="Continue").click()
    clause_project_url = page.url
    link = create_invitation_link(page, clause_project_url)
    for name in ("fourth", "fifth", "sixth"):
        annotate_all_hits(new_page(), link, name)

    assert download_export(page, sentence_project_url, "SBHM") == [
        [external_id, text, get_true_label(text), genre] for external_id, text, genre in rows
    ]
    cbhm = download_export(page, clause_project_url, "CBHM")
    assert [row[2:4] for row in cbhm[:12]] == [[text, get_true_label(text)] for text in SINGLE_CLAUSE_TEXTS]
    assert [row[1:4] for row in cbhm[12:14]] == [
        ["012_1", "We cried", "sadness"],
        ["012_2", "because the film had ended.", "sadness"],
    ]
    assert len(cbhm) == 12 + 2 * 8


def test_demo_accepts_annotations_and_finishes_with_simulated_crowd(server, page, admin, cli):
    server.sign_in(page, admin)
    page.goto(server.url)
    page.get_by_role("button", name="Try the demo").click()
    assert start_work(page) == "working"
    answer_hit(page, "11111")
    page.get_by_role("button", name="Watch a simulated crowd finish").click()
    expect(page.get_by_text("simulated work", exact=True)).to_be_visible()
    expect(page.get_by_text("Every item has its judgments.")).to_be_visible()
    project_url = page.url
    for tab in ("workers/", "invite/", "pay/", "settings/", "export/", "history/"):
        page.goto(project_url + tab)
        assert_accessible(page)
    assert "No differences" in cli("check").stdout
