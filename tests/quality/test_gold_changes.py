from random import Random

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotation.services import feedback, workers
from annotation.services.assignment.leases import Lease
from annotation.services.assignment.no_work_reasons import NoWorkReason
from annotation.services.gold.creation import NewGold, add_gold
from crowdgold_core.accounts.models import AuditEvent
from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.answers import build_label_answer
from quality.dashboards.item_detail import get_item_detail
from quality.selectors.outcomes import OutcomeCalculator
from quality.selectors.suspect_gold import compute_binomial_tail, find_suspect_gold_ids, get_gold_statistics
from quality.services.gold import disputes
from quality.services.gold.changes import StalePreviewError, change_gold, confirm_gold, get_undo_version
from quality.services.gold.previews import preview_gold_change
from tests.factories.projects import (
    SCHEME,
    Annotator,
    assert_consistent,
    get_correct_label,
    get_wrong_label,
    make_project,
)
from tests.factories.wrong_gold import (
    WRONG_GOLD_TEXT,
    build_relabelled_version,
    build_retired_version,
    create_project_with_wrong_gold,
)

pytestmark = pytest.mark.django_db


def choose_label_missing_first_gold(text):
    return get_wrong_label(text) if text.startswith("gold 0 ") else get_correct_label(text)


def get_trust_statuses(project):
    return {
        worker.pk: (worker.gold_seen, worker.gold_credit, worker.tainted, worker.state)
        for worker in project.workers.all()
    }


def get_labels_by_item(project):
    ids = project.items.filter(document__isnull=False).values_list("pk", flat=True)
    return {
        item_outcome.item_id: item_outcome.outcome.label
        for item_outcome in OutcomeCalculator(project).iterate_outcomes(list(ids))
    }


def dispute_gold(annotator, gold, text="It is joy."):
    return feedback.create_dispute(annotator.worker, annotator.worker.judgments.get(item=gold.pk).pk, text)


def test_gold_correction_reinstates_honest_worker_but_not_spammer():
    project, gold = create_project_with_wrong_gold(policy="paper", crowd="public")
    honest_worker, spammer, rejected = (Annotator(project) for _ in range(3))
    assert (
        honest_worker.work(choose_label_missing_first_gold)
        == spammer.work(get_wrong_label)
        == rejected.work(choose_label_missing_first_gold)
        == NoWorkReason.STOPPED
    )
    workers.reject_worker(rejected.worker, None)

    change_preview = preview_gold_change(project, gold, build_relabelled_version(gold, "joy"))
    assert [(row.after.pk, row.consequences) for row in change_preview.regraded] == [
        (honest_worker.worker_id, ["reinstated", "let back in"]),
        (rejected.worker_id, []),
    ]
    assert honest_worker.worker.trust == 3 / 5  # a preview changes nothing

    change = change_gold(project, gold, change_preview.after, None, version_token=change_preview.stamp)
    assert (honest_worker.worker.trust, honest_worker.worker.state, honest_worker.worker.tainted) == (
        4 / 5,
        "active",
        False,
    )
    assert (spammer.worker.state, rejected.worker.state) == ("stopped", "rejected")
    assert honest_worker.next() == NoWorkReason.NO_GOLD
    assert AuditEvent.objects.get(action="gold.changed").details == {
        **{"item": gold.pk, "was": "fear", "now": "joy"},
        **{"regraded": 2, "reinstated": 1, "let_back_in": 1},
    }
    assert_consistent(project)

    change_gold(project, gold, get_undo_version(change), None)
    assert (honest_worker.worker.trust, honest_worker.next()) == (3 / 5, NoWorkReason.STOPPED)
    assert_consistent(project)


@pytest.mark.parametrize("seed", range(6))
def test_gold_change_matches_preview_and_undo_restores_state(seed):
    rng = Random(seed)
    project_settings = [
        {},
        {"policy": "paper"},
        {"aggregation": "trust"},
        {"policy": "adaptive"},
        {"judgments": 2},
        {},
    ][seed]
    project, gold = create_project_with_wrong_gold(items=16, gold=7, in_corpus=seed % 2 == 0, **project_settings)
    for _ in range(8):

        def choose(text):
            if text == WRONG_GOLD_TEXT:
                return rng.choice(["joy", "joy", "fear"])
            return get_correct_label(text) if rng.random() < 0.8 else get_wrong_label(text)

        Annotator(project).work(choose, hits=rng.randint(1, 5))
    for version in (
        build_relabelled_version(gold, "joy"),
        build_relabelled_version(gold, "joy", "fear"),
        build_relabelled_version(gold, "trust"),
        build_retired_version(gold),
    ):
        before, labels_before = get_trust_statuses(project), get_labels_by_item(project)
        open_ids_before = set(project.items.filter(status="open").values_list("pk", flat=True))
        change_preview = preview_gold_change(project, gold, version)
        change = change_gold(project, gold, version, None, version_token=change_preview.stamp)
        predicted_statuses = {
            row.after.pk: (row.after.gold_seen, row.after.gold_credit, row.after.tainted, row.after.state)
            for row in change_preview.regraded
        }
        assert get_trust_statuses(project) == before | predicted_statuses
        assert get_labels_by_item(project) == labels_before | {
            row.item.pk: row.after.label for row in change_preview.relabelled
        }
        assert_consistent(project)
        if not project.adaptive:
            assert (
                project.items.filter(status="open").exclude(pk__in=open_ids_before).count() == change_preview.reopened
            )
        change_gold(project, gold, get_undo_version(change), None)
        assert_consistent(project)
        assert get_trust_statuses(project) == before
        assert project.adaptive or get_labels_by_item(project) == labels_before


def test_gold_change_that_taints_removes_labels_and_reopens_items():
    project, gold = create_project_with_wrong_gold(items=4, judgments=2)
    for choose in (
        get_correct_label,
        lambda text: "fear" if text == WRONG_GOLD_TEXT else choose_label_missing_first_gold(text),
    ):
        Annotator(project).work(choose)
    change_preview = preview_gold_change(project, gold, build_relabelled_version(gold, "joy"))
    assert (change_preview.gained, change_preview.lost, change_preview.changed, change_preview.reopened) == (0, 4, 0, 4)
    change_gold(project, gold, change_preview.after, None)
    assert_consistent(project)
    assert project.items.filter(status="open").count() == 4


def test_retired_gold_answers_become_votes_and_open_hit_is_accepted():
    project, gold = create_project_with_wrong_gold(in_corpus=True)
    early, holding = Annotator(project), Annotator(project)
    early.work(hits=1)
    quiz = holding.next()
    change = change_gold(project, gold, build_retired_version(gold), None)
    assert holding.submit(quiz).misses == []
    assert list(gold.item.judgments.values_list("as_gold", "credit")) == [(True, None)] * 2
    assert (early.worker.gold_seen, early.worker.trust, get_labels_by_item(project)[gold.pk]) == (4, 1, "joy")
    late = Annotator(project)
    late.work()
    assert list(gold.item.judgments.filter(worker=late.worker).values_list("as_gold", flat=True)) == [False]
    assert_consistent(project)

    change_gold(project, gold, get_undo_version(change), None)
    assert [annotator.worker.trust for annotator in (early, holding, late)] == [4 / 5, 4 / 5, 1]
    assert_consistent(project)


@pytest.mark.parametrize("answered", [0, 1])
def test_retired_gold_outside_corpus_is_not_tie(answered):
    project, gold = create_project_with_wrong_gold()
    for _ in range(answered):
        Annotator(project).work(hits=1)
    change_gold(project, gold, build_retired_version(gold), None)
    assert_consistent(project)
    assert project.results.get(item=gold.pk).state == "pending"
    assert get_item_detail(project, gold.item).why == "It has no label: it is a retired gold from outside the corpus."


def test_restored_gold_is_assigned_to_worker_without_remaining_gold():
    project, gold = create_project_with_wrong_gold(crowd="public")
    change_gold(project, gold, build_retired_version(gold), None)
    annotator = Annotator(project)
    assert annotator.work() == NoWorkReason.NO_GOLD
    change_gold(project, gold, build_retired_version(gold, False), None)
    assert isinstance(hit := annotator.next(), Lease)
    assert WRONG_GOLD_TEXT in [item.text for item in hit.shown]


def test_change_gold_rejects_outdated_preview():
    project, gold = create_project_with_wrong_gold()
    change_preview = preview_gold_change(project, gold, build_relabelled_version(gold, "joy"))
    Annotator(project).work(choose_label_missing_first_gold, hits=1)
    with pytest.raises(StalePreviewError):
        change_gold(project, gold, change_preview.after, None, version_token=change_preview.stamp)
    first = change_gold(project, gold, change_preview.after, None)
    with pytest.raises(UserError, match="nothing to change"):
        change_gold(project, gold, change_preview.after, None)
    change_gold(project, gold, build_relabelled_version(gold, "trust"), None)
    with pytest.raises(UserError, match="changed again"):
        get_undo_version(project.gold_changes.get(pk=first.pk))


def test_change_gold_query_count_is_independent_of_judgment_count():
    def count_queries(items):
        project, gold = create_project_with_wrong_gold(items=items)
        Annotator(project).work(
            lambda text: "fear" if text == WRONG_GOLD_TEXT else choose_label_missing_first_gold(text)
        )
        version = build_relabelled_version(gold, "joy")
        with CaptureQueriesContext(connection) as queries:
            change_gold(project, gold, version, None)
        return len(queries), project.recounts.count()

    assert count_queries(8) == count_queries(80)


def test_disputes_follow_gold_changes_and_notify_workers():
    project, gold = create_project_with_wrong_gold()
    ann, bob = Annotator(project), Annotator(project)
    ann.work(hits=1)
    bob.work(lambda text: "anger" if text == WRONG_GOLD_TEXT else get_correct_label(text), hits=1)
    ann_dispute, bob_dispute = dispute_gold(ann, gold), dispute_gold(bob, gold, "Anger!")
    assert disputes.count_open_disputes(project) == 2

    change = change_gold(project, *disputes.get_upholding_version(ann_dispute, replaces_answers=False), None)
    assert project.gold.get(pk=gold.pk).right == [build_label_answer(SCHEME, "fear"), build_label_answer(SCHEME, "joy")]
    assert (ann.worker.has_news, bob.worker.has_news, disputes.count_open_disputes(project)) == (True, False, 1)
    disputes.close_feedback(bob_dispute, "", None)
    assert [
        (dispute.verdict, dispute.reply)
        for annotator in (ann, bob)
        for dispute in feedback.read_worker_feedback(annotator.worker)
    ] == [
        ("upheld", disputes.ACCEPTED_REPLY),
        ("dismissed", disputes.DISMISSED_REPLY),
    ]
    assert not ann.worker.has_news
    change_gold(project, change.gold, get_undo_version(change), None)
    assert list(project.feedback.filter(open=True)) == [ann_dispute]


def test_suspect_gold_uses_only_trusted_workers():
    project, gold = create_project_with_wrong_gold(items=200, gold=9, judgments=20)
    for _ in range(5):
        Annotator(project).work(get_wrong_label, hits=1)
    for _ in range(2):
        Annotator(project).work(hits=6)
    assert (get_gold_statistics(project)[gold.pk].trusted_missed, find_suspect_gold_ids(project)) == (2, [])
    Annotator(project).work(hits=6)
    assert find_suspect_gold_ids(project) == [gold.pk]
    confirm_gold(project, gold, None)
    assert find_suspect_gold_ids(project) == []


def test_suspect_gold_counts_workers_that_it_tainted():
    project, gold = create_project_with_wrong_gold()
    for missed_number in (0, 1, 2, 3, 0, 1):
        annotator = Annotator(project)
        annotator.work(
            lambda text, missed_number=missed_number: (
                get_wrong_label(text) if text.startswith(f"gold {missed_number} ") else get_correct_label(text)
            )
        )
        assert annotator.worker.tainted
    assert find_suspect_gold_ids(project) == [gold.pk]


def test_correct_gold_is_not_suspect_in_noisy_crowd():
    project, rng = make_project(120, gold=30, judgments=20), Random(1)
    for _ in range(12):
        Annotator(project).work(lambda text: get_correct_label(text) if rng.random() < 0.85 else get_wrong_label(text))
    assert sum(record.missed >= 3 for record in get_gold_statistics(project).values()) > 0
    assert find_suspect_gold_ids(project) == []


def test_binomial_tail_matches_known_values():
    assert compute_binomial_tail(8, 10, 0.5) == pytest.approx(56 / 1024)
    assert compute_binomial_tail(2_500, 5_000, 0.5) == pytest.approx(0.50564, abs=1e-5)


def test_add_gold_ignores_retired_duplicate():
    project, gold = create_project_with_wrong_gold()
    change_gold(project, gold, build_retired_version(gold), None)
    assert add_gold(project, [NewGold(WRONG_GOLD_TEXT, [build_label_answer(SCHEME, "joy")])], None) == (0, 0, 1)
