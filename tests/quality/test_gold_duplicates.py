"""Duplicates of a gold text are never assigned in addition to it, and are exported with its answer."""

import json

import pytest

from annotation.services.assignment.no_work_reasons import NoWorkReason
from annotation.services.gold.creation import NewGold, add_gold
from annotation.services.projects import create_items
from annotation.services.workers import reject_worker
from corpus.services.imports import add_texts
from crowdgold.apps.exports.services.exports.writer import export_project
from crowdgold_core.schemes.answers import build_label_answer
from quality.invariants.derived_data import find_derived_data_violations
from quality.services.gold.changes import change_gold
from quality.services.recomputation import process_pending_recomputations
from tests.factories.projects import SCHEME, Annotator, assert_consistent, build_text, make_project
from tests.factories.wrong_gold import build_retired_version

pytestmark = pytest.mark.django_db

TEXT = "the repeated text is joy"
GOLD = NewGold(TEXT, [build_label_answer(SCHEME, "joy")])


def extend_project(project, texts):
    add_texts(project.corpus, [(f"new{index}", text, "", {}) for index, text in enumerate(texts)])
    create_items(project)


def work_and_collect_texts(project):
    """Return the normalized text of every item that a new worker is shown."""
    annotator, texts = Annotator(project), []
    lease = annotator.next()
    while not isinstance(lease, NoWorkReason):
        texts += [" ".join(item.text.split()) for item in lease.shown]
        lease = annotator.submit(lease).next
    return texts


def export_labels(project, tmp_path):
    assert_consistent(project)
    assert list(find_derived_data_violations(project)) == []
    export_project(project, "jsonl", tmp_path / "corpus.jsonl")
    rows = map(json.loads, (tmp_path / "corpus.jsonl").read_text().splitlines())
    return [row["label"] for row in rows if "repeated" in row["text"]]


@pytest.mark.parametrize("is_in_corpus", [True, False])
def test_appended_duplicates_inherit_gold_label(is_in_corpus, tmp_path):
    project = make_project(texts=[build_text("item", 0), *[TEXT] * is_in_corpus], judgments=1)
    add_gold(project, [GOLD], None)
    extend_project(project, [TEXT, f" {TEXT.replace(' ', '  ')}", build_text("item", 1)])
    assert project.items.filter(status="open").count() == 2
    assert work_and_collect_texts(project).count(TEXT) == 1
    assert export_labels(project, tmp_path) == ["joy"] * (2 + is_in_corpus)


def test_export_includes_corpus_of_only_gold_duplicates(tmp_path):
    project = make_project(texts=[TEXT] * 4)
    add_gold(project, [GOLD], None)
    assert export_labels(project, tmp_path) == ["joy"] * 4


def test_duplicates_are_assigned_once_while_their_gold_is_retired(tmp_path):
    project = make_project(2, judgments=2)
    add_gold(project, [GOLD], None)
    extend_project(project, [TEXT] * 3)
    gold = project.gold.get()

    change_gold(project, gold, build_retired_version(gold), None)
    assert work_and_collect_texts(project).count(TEXT) == 1

    change_gold(project, gold, build_retired_version(gold, False), None)
    assert set(project.items.filter(text=TEXT, document__isnull=False).values_list("source", flat=True)) == {gold.pk}
    assert work_and_collect_texts(project).count(TEXT) == 1
    assert export_labels(project, tmp_path) == ["joy"] * 3


def test_finished_duplicate_is_excluded_instead_of_reopened(tmp_path):
    project = make_project(texts=[TEXT, TEXT, build_text("item", 0)], judgments=1)
    first = Annotator(project)
    first.work()
    add_gold(project, [GOLD], None)
    reject_worker(first.worker, None)
    process_pending_recomputations(project)
    assert work_and_collect_texts(project).count(TEXT) == 1
    assert export_labels(project, tmp_path) == ["joy"] * 2


def test_check_reports_an_open_duplicate():
    project = make_project(texts=[TEXT, TEXT])
    add_gold(project, [GOLD], None)
    process_pending_recomputations(project)
    duplicate = project.items.get(source__isnull=False)
    project.items.filter(pk=duplicate.pk).update(source=None, status="open")
    assert list(find_derived_data_violations(project)) == [
        f"item {duplicate.pk}: it is open to workers, but repeats the text of gold {duplicate.source_id}"
    ]
