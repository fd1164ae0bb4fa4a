"""Tests that the data statement describes how the corpus was actually produced."""

from decimal import Decimal

import pytest

from annotation.services.gold.creation import NewGold, add_gold
from annotation.services.projects import create_items, create_project, update_project_settings
from corpus.services.imports import import_files
from corpus.services.text_files import CorpusImportFile, CorpusImportOptions
from crowdgold.apps.exports.services.releases.writer import create_release
from crowdgold_core.formats.releases.verification import verify_release
from crowdgold_core.progress import ignore_progress
from crowdgold_core.schemes.answers import build_label_answer
from quality.services.adjudication.adjudications import request_more_judgments
from quality.services.gold.clause_gold import derive_clause_gold
from tests.factories.projects import SCHEME, Annotator, make_project

pytestmark = pytest.mark.django_db

NOUNS = ["film", "meal", "walk", "song", "book", "trip"]


def write_statement(project, tmp_path):
    create_release([project], tmp_path / "release")
    assert verify_release(tmp_path / "release", ignore_progress).differences == []
    return (tmp_path / "release/DATA_STATEMENT.md").read_text()


def get_label(text):
    return "joy" if "lovely" in text else "sadness"


def import_custom_clauses(tmp_path, listed_nouns):
    """Import a one-clause and a two-clause sentence for each noun, with custom clauses for `listed_nouns` only."""
    sentences, clauses = ["id\ttext"], ["sentence_id\ttext"]
    for noun in NOUNS:
        sentences += [f"{noun}-1\tThe {noun} was lovely.", f"{noun}-2\tWe cried, because the {noun} had ended."]
    for noun in listed_nouns:
        clauses += [f"{noun}-1\tThe {noun} was lovely.", f"{noun}-2\tWe cried,"]
        clauses.append(f"{noun}-2\tbecause the {noun} had ended.")
    files = []
    for name, lines in (("sentences.tsv", sentences), ("clauses.tsv", clauses)):
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        files.append(CorpusImportFile(tmp_path / name, name))
    corpus = import_files("own", files[:1], CorpusImportOptions(), clauses=files[1]).corpus
    corpus.refresh_from_db()
    return corpus


def create_finished_project(name, corpus, unit, source=None):
    project = create_project(name, corpus, SCHEME, unit, judgments=2)
    create_items(project)
    if source:
        derive_clause_gold(project, source, None)
    for _ in range(2):
        Annotator(project).work(get_label)
    return project


@pytest.mark.parametrize(
    ("listed_nouns", "expected"),
    [(NOUNS, "the authors' own file (18)"), (NOUNS[:4], "the authors' own file (12) and spacy (6)")],
)
def test_statement_reports_source_of_clause_splits(listed_nouns, expected, tmp_path):
    project = create_finished_project("clauses", import_custom_clauses(tmp_path, listed_nouns), "clause")

    statement = write_statement(project, tmp_path)
    assert f"| Clauses cut by | {expected} |" in statement
    assert f"The clauses were cut by {expected}." in statement
    assert "embedded" not in statement
    assert "nfinished" not in statement


def test_statement_reports_derived_and_embedded_clause_gold(tmp_path):
    corpus = import_custom_clauses(tmp_path, NOUNS)
    clauses = create_finished_project("clauses", corpus, "clause", create_finished_project("first", corpus, "sentence"))
    assert all(gold.text != gold.item.text for gold in clauses.gold.all())

    statement = write_statement(clauses, tmp_path)
    assert "The gold pool held 6 items, 6 from the labels of single-clause sentences in the sentence" in statement
    assert "embedded in another sentence, in place of one of its clauses, for 6 items" in statement


def test_statement_card_and_summary_report_unfinished_project(tmp_path):
    project = make_project(12, name="early", judgments=1)
    Annotator(project).work(hits=1)

    statement = write_statement(project, tmp_path)
    assert statement.startswith("> **Unfinished work.** Items in early still needed judgments")
    assert "The project was unfinished: 7 items still needed judgments." in statement
    assert "5 by a single judgment" in statement
    assert "at least two trusted workers" not in statement
    assert "The release leaves out 7 items that nobody had judged." in statement
    assert "**Unfinished work.**" in (tmp_path / "release/README.md").read_text()
    assert (
        verify_release(tmp_path / "release", ignore_progress)
        .summaries[0]
        .line.endswith("Unfinished: 7 items still needed judgments.")
    )


def test_statement_reports_historical_pay_and_targets(tmp_path):
    project = make_project(5, judgments=1, pay=Decimal("0.05"))
    Annotator(project).work()
    update_project_settings(project, None, pay=Decimal("0.20"))
    request_more_judgments(project, project.items.first().pk, 1, None)
    Annotator(project).work()
    update_project_settings(project, None, pay=Decimal(9))

    statement = write_statement(project, tmp_path)
    assert "| Pay | 0.05 to 0.2 USD per HIT;" in statement
    assert "We asked for 1 trusted judgment per item, and for another number on 1 item." in statement


def test_statement_counts_ungraded_trusted_workers(tmp_path):
    project = make_project(5, judgments=2)
    Annotator(project).work()
    add_gold(project, [NewGold(f"gold {n} is joy", [build_label_answer(SCHEME, "joy")]) for n in range(8)], None)
    Annotator(project).work()

    statement = write_statement(project, tmp_path)
    assert "We graded 1 worker on gold" in statement
    assert "The work of 1 worker counted without any grade." in statement


@pytest.mark.parametrize(
    ("policy", "has_constant_test", "has_guessing_test"),
    [("default", True, True), ("adaptive", True, False), ("paper", False, False)],
)
def test_methods_describe_trust_tests_of_policy(policy, has_constant_test, has_guessing_test, tmp_path):
    project = make_project(4, gold=10, policy=policy)
    for _ in range(3):
        Annotator(project).work()

    statement = write_statement(project, tmp_path)
    assert ("kept giving one answer" in statement) == has_constant_test
    assert ("turned to guessing" in statement) == has_guessing_test


def test_methods_omit_trust_tests_for_legacy_judgments(tmp_path):
    project = make_project(4, gold=10, judgments=1)
    Annotator(project).work()
    project.judgment_set.update(hit_kind=None)

    assert "kept giving one answer" not in write_statement(project, tmp_path)
