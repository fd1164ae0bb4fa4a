"""In a large study each gold item has thousands of answers.

These tests lower the limits so that 12 answers exceed them.
"""

import pytest

from annotation.services.gold.creation import NewGold, add_gold
from crowdgold_core.schemes.answers import build_label_answer
from quality.invariants.consistency import find_inconsistencies
from quality.metrics.cache import refresh_metrics
from quality.selectors import gold_pool
from quality.services import recomputation
from quality.services.gold.changes import confirm_gold
from tests.factories.projects import SCHEME, Annotator, assert_consistent, make_project

pytestmark = pytest.mark.django_db

WORKER_COUNT = 12


def submit_without_recomputing(project):
    for _ in range(WORKER_COUNT):
        annotator = Annotator(project)
        annotator.submit(annotator.next())


def test_recomputation_batch_ends_at_heavily_judged_gold_and_processes_it_once(monkeypatch):
    project = make_project(60, gold=1)
    gold = project.gold.get()
    submit_without_recomputing(project)
    assert project.recounts.filter(item=gold.pk).count() == WORKER_COUNT
    monkeypatch.setattr(recomputation, "RECOMPUTATION_BATCH_SIZE", WORKER_COUNT - 1)
    monkeypatch.setattr(recomputation, "MAX_JUDGMENTS_PER_BATCH", WORKER_COUNT + 1)
    while project.recounts.filter(item=gold.pk).count() == WORKER_COUNT:
        before = project.recounts.count()
        recomputation.recompute_batch(project.pk)
    assert not project.recounts.filter(item=gold.pk).exists()
    assert before - project.recounts.count() <= WORKER_COUNT + 5  # no further than the HIT that held the gold
    assert project.results.get(pk=gold.pk).agreeing == WORKER_COUNT
    assert list(find_inconsistencies(project)) == []
    assert_consistent(project)


def test_large_project_lists_stored_suspect_gold_that_is_still_suspect(monkeypatch):
    monkeypatch.setattr(gold_pool, "LARGE_PROJECT_JUDGMENT_COUNT", 1)
    project = make_project(200, gold=11)
    add_gold(project, [NewGold("mislabelled gold is joy", [build_label_answer(SCHEME, "fear")])], None)
    mislabelled = project.gold.get(text__startswith="mislabelled")
    for _ in range(6):
        Annotator(project).work(hits=12)
    project.queue.refresh_from_db()
    refresh_metrics(project.pk)
    assert list(gold_pool.filter_gold(project, "suspect")) == [mislabelled]
    confirm_gold(project, mislabelled, None)
    assert list(gold_pool.filter_gold(project, "suspect")) == []
