import csv
import json
from collections import Counter
from random import Random

import pytest

from annotation.models import Item
from annotation.services.assignment.no_work_reasons import NoWorkReason
from annotation.services.projects import create_items, create_project, update_project_settings
from annotation.services.scheme_versions import revise_scheme
from crowdgold.apps.exports.services.exports.writer import export_project
from crowdgold_core.exceptions import UserError
from crowdgold_core.jobs.services.queue import run_pending_tasks
from crowdgold_core.schemes.loading import load_scheme, parse_scheme, serialize_scheme
from crowdgold_core.scoring.splits import DEFAULT_SEED, assign_split
from quality.invariants.consistency import find_inconsistencies
from quality.models import Fit
from quality.selectors.outcomes import OutcomeCalculator
from quality.services.crowd_model import is_fit_current
from quality.services.gold.clause_gold import derive_clause_gold
from quality.services.priors import get_prior_examples, store_priors
from quality.services.recomputation import process_pending_recomputations, recompute_batch
from tests.factories.projects import (
    SCHEME,
    Annotator,
    assert_consistent,
    get_correct_label,
    get_wrong_label,
    make_project,
)

pytestmark = pytest.mark.django_db


def run_workers_until_idle(project, accuracies, seed=0):
    """Run one worker for each of `accuracies` in rotation until none gets a HIT.

    Return each worker's no-work reason.
    """
    rng = Random(seed)
    crowd = [
        (
            Annotator(project),
            lambda text, accuracy=accuracy: (
                get_correct_label(text) if rng.random() < accuracy else get_wrong_label(text)
            ),
        )
        for accuracy in accuracies
    ]
    while True:
        before = project.judgment_set.count()
        outcomes = [annotator.work(choose, hits=1) for annotator, choose in crowd]
        if project.judgment_set.count() == before:
            return outcomes


def export_csv_rows(project, tmp_path):
    export_project(project, "csv", tmp_path / "corpus.csv")
    with (tmp_path / "corpus.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_adaptive_policy_finishes_project_within_judgment_budget(tmp_path):
    project = make_project(100, policy="adaptive", audit_percent=10, name="adaptive")
    assert set(run_workers_until_idle(project, [0.95, 0.9, 0.85, 0.8, 0.7])) == {NoWorkReason.DONE}
    assert_consistent(project)
    assert is_fit_current(project)
    assert 200 < project.judgment_set.count() <= 250
    judgment_counts = Counter(project.judgment_set.values_list("item", flat=True))
    assert {judgment_counts[item.pk] for item in project.items.filter(audit=True)} == {3}
    assert max(judgment_counts.values()) > 3
    rows = export_csv_rows(project, tmp_path)
    assert sum(row["label"] == get_correct_label(row["text"]) for row in rows) >= 92
    assert {(row["rule"], row["decided"]) for row in rows} == {("model", "model")}
    assert all(json.loads(row["distribution"])[row["label"]] == float(row["confidence"]) for row in rows)


def test_adaptive_policy_keeps_workers_waiting_until_answers_are_processed():
    project = make_project(5, policy="adaptive", audit_percent=0)
    first, second = Annotator(project), Annotator(project)
    assert first.submit(first.next()).next == second.next() == NoWorkReason.LEASED
    process_pending_recomputations(project)
    assert len(second.next().shown) >= 1


def test_adaptive_policy_requests_no_third_judgment_from_two_workers():
    project = make_project(20, policy="adaptive", audit_percent=0, allowance=5)
    assert set(run_workers_until_idle(project, [1, 0.5])) == {NoWorkReason.DONE}
    assert project.judgment_set.count() == 40


def test_adaptive_policy_reduces_gold_for_accurate_worker_and_detects_accuracy_drop():
    project = make_project(700, gold=80, policy="adaptive", crowd="public", audit_percent=0)
    annotator = Annotator(project)
    annotator.work(hits=60)
    assert annotator.worker.gold_seen < 5 + 35
    assert annotator.work(get_wrong_label) == NoWorkReason.STOPPED
    assert annotator.worker.gold_seen * 1000 - annotator.worker.gold_credit <= 7000
    assert annotator.worker.tainted
    assert not project.results.filter(state="decided", item__gold=None).exists()
    assert_consistent(project)


@pytest.mark.parametrize(("rule", "labelled"), [("acc2", 0), ("majority", 0), ("trust", 4), ("model", 4)])
def test_aggregation_methods_handle_two_disagreeing_workers(rule, labelled):
    project = make_project(4, gold=6, judgments=2, aggregation=rule)
    Annotator(project).work()
    gold_choosers = iter([get_wrong_label] + [get_correct_label] * 9)
    Annotator(project).work(
        lambda text: next(gold_choosers)(text) if text.startswith("gold") else get_wrong_label(text)
    )
    decided = project.results.filter(state="decided", item__gold=None)
    assert [(result.how, result.label == get_correct_label(result.item.text)) for result in decided] == [
        (rule, True)
    ] * labelled
    assert_consistent(project)


def test_policy_aggregation_and_labels_can_change_during_job():
    project = make_project(60, gold=10, name="changing")
    Annotator(project).work(hits=4)
    update_project_settings(project, None, policy="adaptive", audit_percent=50)
    assert set(project.items.filter(ticket__lt=0).values_list("audit", "target")) == {(False, 1), (True, 3)}
    Annotator(project).work(hits=4)
    assert_consistent(project)
    data = serialize_scheme(SCHEME)
    data["layers"][0]["attributes"][0]["values"] = [*data["layers"][0]["attributes"][0]["values"], {"name": "awe"}]
    revise_scheme(project, parse_scheme(data), None)
    assert list(find_inconsistencies(project)) == []
    for project_settings in (
        {"policy": "default", "aggregation": "trust"},
        {"aggregation": "model"},
        {"aggregation": "acc2"},
    ):
        update_project_settings(project, None, **project_settings)
        Annotator(project).work(hits=2)
        assert_consistent(project)
    assert set(project.items.filter(document__isnull=False).values_list("target", flat=True)) == {3}


def test_periodic_tasks_fit_crowd_model_and_keep_project_consistent():
    project = make_project(20, aggregation="model", judgments=2)
    for choose in (get_correct_label, get_wrong_label):
        annotator = Annotator(project)
        lease = annotator.next()
        while not isinstance(lease, NoWorkReason):
            lease = annotator.submit(lease, choose).next
            recompute_batch(project.pk)
            assert list(find_inconsistencies(project)) == []
    assert not is_fit_current(project)
    run_pending_tasks()
    run_pending_tasks()
    assert is_fit_current(project)
    assert Fit.objects.get().swept_to is None
    assert list(find_inconsistencies(project)) == []


def test_check_detects_changed_label_and_changed_model():
    project = make_project(30, policy="adaptive")
    run_workers_until_idle(project, [1, 1, 1])
    project.results.filter(pk=project.results.first().pk).update(label="trust?")
    assert len(list(find_inconsistencies(project))) == 1
    state = json.loads(Fit.objects.get().state)
    state["answers"][0] += 5
    Fit.objects.update(state=json.dumps(state))
    assert "the crowd model is not the one that the judgments give" in find_inconsistencies(project)


def test_classifier_prior_orders_queue_marks_labels_and_skips_test_split(tmp_path):
    project = make_project(60, policy="adaptive", classifier_prior=True, audit_percent=0)
    training_examples = get_prior_examples(project)
    confidence_by_item = {
        example.item_id: 0.1 if index < 3 else 0.99 for index, example in enumerate(training_examples)
    }
    probabilities = [
        [
            confidence_by_item[example.item_id]
            if label == get_correct_label(example.sentence)
            else (1 - confidence_by_item[example.item_id]) / 9
            for label in SCHEME.labels
        ]
        for example in training_examples
    ]
    store_priors(project, list(confidence_by_item), probabilities)
    queued_ids = project.items.filter(pk__in=confidence_by_item).order_by("ticket").values_list("pk", flat=True)
    assert set(queued_ids[:3]) == set(list(confidence_by_item)[:3])
    run_workers_until_idle(project, [1, 1, 1])
    decision_methods = {
        (assign_split(row["text"], DEFAULT_SEED) == "test", row["decided"])
        for row in export_csv_rows(project, tmp_path)
    }
    assert decision_methods == {(True, "model"), (False, "assisted")}
    assert_consistent(project)
    update_project_settings(project, None, classifier_prior=False)
    assert {item_outcome.outcome.how for item_outcome in OutcomeCalculator(project).iterate_outcomes()} == {"model"}
    assert_consistent(project)


def test_clause_gold_requires_two_agreeing_workers():
    texts = [f"The film {number} was joy" for number in range(12)]
    sentences = make_project(texts=texts, policy="adaptive", allowance=1.5, audit_percent=0)
    run_workers_until_idle(sentences, [1, 1])
    clauses = create_project("clauses", sentences.corpus, SCHEME, "clause")
    create_items(clauses)
    assert derive_clause_gold(clauses, sentences, None) == (6, 12)
    assert {gold.origin.judgments.count() for gold in clauses.gold.all()} == {2}
    assert_consistent(clauses)


def test_create_project_rejects_incompatible_settings():
    with pytest.raises(UserError, match="one label"):
        make_project(scheme=load_scheme("sentiml"), policy="adaptive")
    with pytest.raises(UserError, match="only under the adaptive policy or the model rule"):
        make_project(classifier_prior=True)
    with pytest.raises(UserError, match="Allowance"):
        make_project(allowance=0.5)
    assert not Item.objects.exists()


def test_plan_uses_assumptions_then_measured_work(client, lead):
    project = make_project(40, lead=lead)
    url = f"/api/projects/{project.pk}/plan/"
    client.force_login(lead)

    def request_plan(**assumptions):
        assert client.post(url, assumptions, content_type="application/json").status_code == 202
        run_pending_tasks()
        return client.get(url).json()

    assert client.get(url).status_code == 404
    assert client.post(url, {"workers": 2}, content_type="application/json").status_code == 400
    before = request_plan(workers=3, accuracy=50, gold=False)["policies"]["default"]
    run_workers_until_idle(project, [1, 1, 1])
    after = request_plan(accuracy=50)
    assert before["judgments"]["likely"] == project.judgment_set.count() == 120
    assert before["cost"]["low"] <= sum(hit.pay for hit in project.hits.all()) <= before["cost"]["high"]
    assert after["measured"]["agreement"] == 1
    assert before["accuracy"]["likely"] < 0.7 < 0.9 < after["policies"]["default"]["accuracy"]["likely"]
