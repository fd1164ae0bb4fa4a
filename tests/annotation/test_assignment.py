import json
from collections import Counter
from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from annotation.models import Hit, Judgment, Queue
from annotation.selectors.project_status import get_project_status
from annotation.services.assignment import leases
from annotation.services.assignment.no_work_reasons import NoWorkReason
from annotation.services.assignment.worker_context import lock_worker
from annotation.services.projects import create_items, update_project_settings
from corpus.services.imports import add_texts
from crowdgold_core.exceptions import UserError
from quality.selectors.outcomes import OutcomeCalculator
from tests.factories.projects import Annotator, assert_consistent, build_text, get_correct_label, make_project

pytestmark = pytest.mark.django_db


def get_texts(lease):
    return [item.text for item in lease.shown]


def advance_lease_time(project, **duration):
    for hit in project.hits.exclude(state=Hit.State.SUBMITTED):
        hit.leased_at -= timedelta(**duration)
        hit.expires_at -= timedelta(**duration)
        hit.save()


def count_votes_per_item(project):
    return [
        len(item_outcome.outcome.counted)
        for item_outcome in OutcomeCalculator(project).iterate_outcomes()
        if not item_outcome.is_gold
    ]


def test_assignment_starts_with_quiz_then_embeds_one_gold_at_random_index():
    worker = Annotator(make_project(240, gold=70))
    lease, gold_index_counts, genres = worker.next(), Counter(), []
    assert lease.kind == "quiz"
    assert [text.split()[0] for text in get_texts(lease)] == ["gold"] * 5
    while not isinstance(lease := worker.submit(lease).next, NoWorkReason):
        kinds = [text.split()[0] for text in get_texts(lease)]
        assert sorted(kinds) == ["gold", "item", "item", "item", "item"]
        gold_index_counts[kinds.index("gold")] += 1
        genres.append(len({int(text.split()[1]) % 3 for text in get_texts(lease) if text.startswith("item")}))
    assert set(gold_index_counts) == {0, 1, 2, 3, 4}
    assert sum(count > 1 for count in genres) > 50
    assert lease == NoWorkReason.NO_WORK
    judgment_counts = Counter(Judgment.objects.values_list("item__text", flat=True))
    assert len(judgment_counts) == 240 + 65
    assert set(judgment_counts.values()) == {1}


def test_assignment_collects_exactly_target_judgments_from_distinct_workers():
    project = make_project(23, gold=20, judgments=3)
    outcomes = [Annotator(project).work() for _ in range(4)]
    assert outcomes[-1] == NoWorkReason.DONE
    votes = Judgment.objects.filter(as_gold=False)
    assert Counter(Counter(votes.values_list("item", flat=True)).values()) == {3: 23}
    assert get_project_status(project).name == "done"
    assert project.hits.count() == 3 * (1 + 6)  # the fourth worker gets no quiz
    assert_consistent(project)


def test_request_hit_returns_existing_lease():
    worker = Annotator(make_project(20, gold=10))
    worker.work(hits=1)
    first, repeated = worker.next(), worker.next()
    assert (first.token, get_texts(first)) == (repeated.token, get_texts(repeated))


def test_submit_is_idempotent_for_storage_grades_and_pay():
    project = make_project(20, gold=10)
    worker = Annotator(project)
    lease = worker.next()
    results = [
        worker.submit(lease, lambda text: "joy" if text == get_texts(lease)[0] else get_correct_label(text))
        for _ in range(5)
    ]
    assert len({result.next.token for result in results}) == 1
    assert all(result.misses == results[0].misses for result in results)
    assert (worker.worker.hits, worker.worker.gold_seen, worker.worker.earned) == (1, 5, Decimal("0.07"))
    assert Judgment.objects.count() == 5
    assert_consistent(project)


def test_submit_returns_missed_gold_with_answer_and_reason():
    worker = Annotator(make_project(20, gold=10))
    lease = worker.next()
    missed = get_texts(lease)[2]
    submitted_label = "fear" if get_correct_label(missed) != "fear" else "joy"
    [miss] = worker.submit(lease, lambda text: submitted_label if text == missed else get_correct_label(text)).misses
    assert (miss.text, miss.reason) == (missed, "It says so.")
    assert json.loads(miss.given)[0]["attributes"] == {"label": submitted_label}
    assert json.loads(miss.right)[0][0]["attributes"] == {"label": get_correct_label(missed)}


def test_assignment_waits_for_expiry_when_all_items_are_leased():
    project = make_project(5, judgments=1)
    first, second = Annotator(project), Annotator(project)
    held_lease = first.next()
    assert second.next() == NoWorkReason.LEASED
    advance_lease_time(project, minutes=16)
    assert sorted(get_texts(second.next())) == sorted(get_texts(held_lease))
    assert_consistent(project)


def test_late_submit_is_stored_and_paid_but_not_counted_beyond_target():
    project = make_project(5, judgments=3)
    late = Annotator(project)
    lease = late.next()
    advance_lease_time(project, hours=2)
    for _ in range(3):
        Annotator(project).work()
    assert late.submit(lease).next == NoWorkReason.DONE
    assert (late.worker.judgment_count, late.worker.earned) == (5, Decimal("0.07"))
    assert count_votes_per_item(project) == [3] * 5
    assert_consistent(project)


def test_reassigned_items_are_stored_and_paid_once():
    project = make_project(5, judgments=2)
    worker, other = Annotator(project), Annotator(project)
    old = worker.next()
    advance_lease_time(project, minutes=16)
    other.next()
    new = worker.next()
    assert (new.token, get_texts(new)) == (old.token, get_texts(old))
    worker.submit(old)
    worker.submit(new)
    assert (worker.worker.judgment_count, worker.worker.hits) == (5, 1)
    assert_consistent(project)


def test_assignment_finishes_all_items_despite_abandoned_hits():
    project = make_project(40, gold=30)
    for number in range(10):
        Annotator(project).work(hits=1 if number % 3 == 0 else 3)
    advance_lease_time(project, minutes=16)
    while Annotator(project).work() != NoWorkReason.DONE:
        pass
    assert count_votes_per_item(project) == [3] * 40
    assert_consistent(project)


def test_leave_releases_lease_within_one_minute():
    project = make_project(5, judgments=1)
    worker, other = Annotator(project), Annotator(project)
    worker.next()
    with lock_worker(project.pk, worker.worker_id) as context:
        leases.shorten_lease(context)
    assert other.next() == NoWorkReason.LEASED
    advance_lease_time(project, seconds=61)
    assert len(other.next().shown) == 5


def test_lease_renewal_is_limited():
    project = make_project(5)
    worker = Annotator(project)
    lease = worker.next()
    advance_lease_time(project, minutes=16)
    renewed = worker.next()
    assert renewed.token == lease.token
    assert renewed.expires_at > timezone.now()
    advance_lease_time(project, minutes=40)
    assert worker.next().expires_at < timezone.now()


def test_assignment_prioritizes_reopened_items():
    project = make_project(100, judgments=1)
    held_lease = Annotator(project).next()
    active_worker = Annotator(project)
    active_worker.work(hits=3)
    advance_lease_time(project, minutes=16)
    assert sorted(get_texts(active_worker.submit(active_worker.next()).next)) == sorted(get_texts(held_lease))


def test_max_hits_applies_to_submit_of_expired_lease():
    project = make_project(60, judgments=1, max_hits=2)
    worker = Annotator(project)
    old = worker.work(hits=1)
    advance_lease_time(project, minutes=16)
    Annotator(project).next()
    assert worker.submit(worker.next()).next == NoWorkReason.CAP
    with pytest.raises(UserError, match="already done the 2 HITs"):
        worker.submit(old)
    assert worker.worker.hits == 2


def test_budget_is_not_exceeded_and_prioritizes_finishing_items():
    project = make_project(400, gold=100, budget=Decimal("3.00"))
    outcomes = [Annotator(project).work() for _ in range(4)]
    assert set(outcomes) == {NoWorkReason.NO_BUDGET}
    assert sum(project.workers.values_list("earned", flat=True)) <= Decimal("3.00")
    assert Counter(count_votes_per_item(project))[3] >= 40  # 42 HITs, minus quizzes, finish at most 50 items
    assert len(count_votes_per_item(project)) - Counter(count_votes_per_item(project))[3] <= 4
    assert get_project_status(project).name == "out of budget"
    assert_consistent(project)


def test_expired_lease_reserves_pay_during_grace_period():
    project = make_project(40, judgments=1, budget=Decimal("0.07"))
    slow, other = Annotator(project), Annotator(project)
    lease = slow.next()
    advance_lease_time(project, minutes=20)
    assert other.next() == NoWorkReason.NO_BUDGET
    advance_lease_time(project, minutes=30)
    other.work()
    with pytest.raises(UserError, match="expired too long ago"):
        slow.submit(lease)
    assert Queue.objects.get().committed == Decimal("0.07")
    assert_consistent(project)


@pytest.mark.parametrize(
    ("crowd", "ending", "judged"), [("public", NoWorkReason.NO_GOLD, 12), ("team", NoWorkReason.NO_WORK, 40)]
)
def test_gold_exhaustion_stops_public_crowd_but_not_team(crowd, ending, judged):
    project = make_project(40, gold=8, crowd=crowd)
    assert Annotator(project).work() == ending
    assert Judgment.objects.filter(as_gold=False).count() == judged
    status = get_project_status(project)
    assert status.name == "short of workers"
    assert ("seen all the gold" if crowd == "public" else "judged every item") in status.why


def test_submit_is_rejected_until_min_seconds_elapse():
    project = make_project(10, min_seconds=10)
    worker = Annotator(project)
    lease = worker.next()
    with pytest.raises(UserError, match="at least 10 s"):
        worker.submit(lease)
    advance_lease_time(project, seconds=10)
    worker.submit(lease)
    assert worker.worker.hits == 1


def test_paused_project_accepts_open_lease():
    project = make_project(20)
    worker = Annotator(project)
    lease = worker.next()
    update_project_settings(project, None, paused=True)
    assert worker.submit(lease).next == NoWorkReason.PAUSED
    update_project_settings(project, None, paused=False)
    assert worker.next().kind == "work"


def test_judgment_target_change_finishes_or_reopens_items():
    project = make_project(12)
    Annotator(project).work(), Annotator(project).work()
    update_project_settings(project, None, judgments=2)
    assert_consistent(project)
    assert get_project_status(project).name == "done"
    update_project_settings(project, None, judgments=4)
    Annotator(project).work(), Annotator(project).work()
    assert count_votes_per_item(project) == [4] * 12
    assert_consistent(project)


def test_create_items_adds_appended_rows_once():
    project = make_project(6, judgments=1)
    add_texts(project.corpus, [(f"n{n}", build_text("new", n), "", {}) for n in range(4)])
    assert (create_items(project), create_items(project)) == (4, 0)
    Annotator(project).work()
    assert count_votes_per_item(project) == [1] * 10


def test_submit_query_count_is_independent_of_worker_progress(django_assert_max_num_queries):
    worker = Annotator(make_project(600, gold=160))
    for hit_count in (1, 120):
        lease = worker.work(hits=hit_count)
        with django_assert_max_num_queries(22):
            worker.submit(lease)
