"""The status and alerts of a project with no active workers."""

from decimal import Decimal

import pytest

from annotation.selectors.project_status import get_project_status
from annotation.services.assignment.no_work_reasons import NoWorkReason
from annotation.services.gold.creation import NewGold, add_gold
from annotation.services.projects import create_items, create_project, update_project_settings
from annotation.services.workers import erase_worker, reject_worker
from corpus.services.imports import add_texts
from crowdgold_core.schemes.answers import build_label_answer
from quality.dashboards.alert_context import AlertContext
from quality.dashboards.alerts import get_alerts
from quality.metrics.cache import get_cached_metrics, refresh_metrics
from quality.services.gold.clause_gold import derive_clause_gold
from quality.services.recomputation import process_pending_recomputations
from tests.factories.projects import SCHEME, Annotator, build_text, get_correct_label, get_wrong_label, make_project

pytestmark = pytest.mark.django_db


def get_alerts_by_kind(project):
    project.refresh_from_db()
    return {alert.kind: alert for alert in get_alerts(AlertContext(project, get_cached_metrics(project).figures))}


def finish_with_three_workers(project):
    annotators = [Annotator(project) for _ in range(3)]
    for annotator in annotators:
        annotator.work()
    assert get_project_status(project).name == "done"
    return annotators


def test_return_alert_appears_after_texts_are_added_to_finished_project():
    project = make_project(8)
    annotators = finish_with_three_workers(project)
    add_texts(project.corpus, [(f"new{number}", build_text("new", number), "", {}) for number in range(4)])
    create_items(project)
    alerts = get_alerts_by_kind(project)
    assert alerts["workers_can_return"].headline == "Ask your workers to return."
    assert get_project_status(project).why == "4 items need more judgments. Of the workers, 3 have items left to judge."
    assert "short_of_workers" not in alerts
    for annotator in annotators:
        annotator.work()
    assert get_project_status(project).name == "done"


def test_return_alert_excludes_workers_who_judged_reopened_items():
    project = make_project(8)
    first, second, _ = finish_with_three_workers(project)
    reject_worker(first.worker, None)
    process_pending_recomputations(project)
    assert "2 have judged every item that is left" in get_alerts_by_kind(project)["short_of_workers"].text
    erase_worker(second.worker, None)
    assert "1 has left" in get_project_status(project).why


def test_status_counts_new_worker_as_not_started():
    project = make_project(8)
    Annotator(project)
    status = get_project_status(project)
    assert (status.name, status.tone) == ("waiting for workers", "info")
    assert status.why == "8 items need more judgments. Of the workers, 1 has joined and not started yet."


def add_one_gold(project):
    add_gold(project, [NewGold("new gold is joy", [build_label_answer(SCHEME, "joy")])], None)


@pytest.mark.parametrize(
    ("rules", "expected_reason", "remove_cause"),
    [
        ({"max_hits": 1}, NoWorkReason.CAP, lambda project: update_project_settings(project, None, max_hits=5)),
        (
            {"budget": Decimal("0.35")},
            NoWorkReason.NO_BUDGET,
            lambda project: update_project_settings(project, None, budget=Decimal(9)),
        ),
        ({"crowd": "public", "gold": 8}, NoWorkReason.NO_GOLD, add_one_gold),
    ],
)
def test_no_work_reason_is_not_reported_after_cause_is_removed(rules, expected_reason, remove_cause):
    project = make_project(60, judgments=1, **rules)
    assert Annotator(project).work() == expected_reason
    assert "workers_can_return" not in get_alerts_by_kind(project)
    remove_cause(project)
    process_pending_recomputations(project)
    assert "1 has items left to judge" in get_alerts_by_kind(project)["workers_can_return"].text


def test_disagreement_alert_appears_before_metrics_refresh():
    project = make_project(4, judgments=2)
    Annotator(project).work(get_correct_label)
    refresh_metrics(project.pk)
    Annotator(project).work(get_wrong_label)
    alert = get_alerts_by_kind(project)["disagreements"]
    assert (alert.tone, alert.headline) == ("warn", "4 disagreements wait.")


def test_incomplete_alert_reports_items_neither_labelled_nor_queued():
    project = make_project(4, judgments=2)
    Annotator(project).work(get_correct_label)
    Annotator(project).work(get_wrong_label)
    refresh_metrics(project.pk)
    assert "incomplete" not in get_alerts_by_kind(project)
    project.results.all().delete()
    refresh_metrics(project.pk)
    assert get_alerts_by_kind(project)["incomplete"].headline == "4 items have no label."


def add_labelled_gold(project, label, count):
    add_gold(project, [NewGold(f"{n} is {label}", [build_label_answer(SCHEME, label)]) for n in range(count)], None)


def test_unbalanced_gold_alert_clears_after_other_gold_is_added():
    project = make_project(8)
    add_labelled_gold(project, "joy", 20)
    assert "20 of the 20 gold items accept joy" in get_alerts_by_kind(project)["gold_unbalanced"].text
    add_labelled_gold(project, "fear", 10)
    assert "gold_unbalanced" not in get_alerts_by_kind(project)


def test_clause_project_status_waits_for_sentence_judgments():
    sentences = make_project(texts=["The film was lovely.", "The ending was sad."], judgments=2)
    clauses = create_project("clauses", sentences.corpus, SCHEME, "clause")
    create_items(clauses)
    derive_clause_gold(clauses, sentences, None)
    process_pending_recomputations(clauses)
    assert get_project_status(clauses).name == "waiting for sentences"
    assert get_alerts_by_kind(clauses)["waiting_for_sentences"].text.startswith("2 single-clause sentences inherit")
    for _ in range(2):
        Annotator(sentences).work(lambda text: "joy")
    assert get_project_status(clauses).name == "done"
