import pytest

from annotation.models import Item, Queue, Worker
from annotation.services import workers
from annotation.services.assignment.no_work_reasons import NoWorkReason
from annotation.services.projects import update_project_settings
from quality.invariants.consistency import find_inconsistencies
from quality.models import Result
from quality.selectors.outcomes import OutcomeCalculator
from tests.factories.projects import Annotator, assert_consistent, get_correct_label, get_wrong_label, make_project

pytestmark = pytest.mark.django_db


def create_gold_missing_chooser(count):
    """Return a label function that is wrong only on the first `count` gold items."""
    remaining = [count]

    def choose(text):
        if text.startswith("gold") and remaining[0]:
            remaining[0] -= 1
            return get_wrong_label(text)
        return get_correct_label(text)

    return choose


def count_votes(project):
    return sum(len(item_outcome.outcome.counted) for item_outcome in OutcomeCalculator(project).iterate_outcomes())


def test_trust_of_seven_in_ten_passes_and_next_miss_taints():
    worker = Annotator(make_project(100, gold=60))
    worker.work(hits=3)
    assert worker.work(create_gold_missing_chooser(3), hits=3).kind == "work"
    assert (worker.worker.trust, worker.worker.tainted) == (0.7, False)
    assert worker.work(create_gold_missing_chooser(1), hits=1).kind == "check"
    assert worker.worker.tainted


def test_taint_reopens_items_and_recovery_restores_judgments():
    project = make_project(24, gold=60, judgments=1)
    worker = Annotator(project)
    worker.work(create_gold_missing_chooser(1), hits=2)
    assert (count_votes(project), Queue.objects.get().finished) == (4, 4)
    check = worker.work(create_gold_missing_chooser(1), hits=1) and worker.work(create_gold_missing_chooser(1), hits=1)
    assert [item.text.split()[0] for item in check.shown] == ["gold"] * 5
    assert (count_votes(project), Queue.objects.get().finished) == (0, 0)
    assert not project.results.filter(state=Result.State.DECIDED).exists()
    assert_consistent(project)

    assert worker.work(hits=1).kind == "work"
    assert (count_votes(project), Queue.objects.get().finished) == (12, 12)
    assert_consistent(project)


def test_recovery_counts_earliest_votes():
    project = make_project(4, gold=60, judgments=2)
    first = Annotator(project)
    first.work()
    workers.reject_worker(first.worker, None)
    second, third = Annotator(project), Annotator(project)
    assert_consistent(project)
    (
        second.work(),
        third.work(lambda text: get_correct_label(text) if text.startswith("gold") else get_wrong_label(text)),
    )
    assert set(project.results.filter(item__document__isnull=False).values_list("state", flat=True)) == {"split"}

    workers.reinstate_worker(first.worker, None)
    assert_consistent(project)
    for item_outcome in OutcomeCalculator(project).iterate_outcomes():
        if not item_outcome.is_gold:
            assert (len(item_outcome.outcome.valid), item_outcome.outcome.label) == (
                3,
                get_correct_label(Item.objects.get(pk=item_outcome.item_id).text),
            )


@pytest.mark.parametrize(
    ("crowd", "ending", "state"), [("public", NoWorkReason.STOPPED, "stopped"), ("team", NoWorkReason.HELD, "held")]
)
def test_spammer_is_stopped_after_one_hit(crowd, ending, state):
    worker = Annotator(make_project(20, gold=40, crowd=crowd))
    assert worker.work(get_wrong_label) == ending
    assert (worker.worker.hits, worker.worker.state) == (1, state)


def test_borderline_worker_gets_four_checks_and_no_corpus_item():
    worker = Annotator(make_project(20, gold=60, crowd="public"))
    outcomes = [worker.work(create_gold_missing_chooser(misses), hits=1) for misses in (2, 2, 1, 2, 1)]
    assert [lease.kind for lease in outcomes[:-1]] == ["check"] * 4
    assert outcomes[-1] == NoWorkReason.STOPPED
    assert not worker.worker.judgments.filter(as_gold=False).exists()


def test_paper_policy_stops_worker_at_first_drop_below_threshold():
    worker = Annotator(make_project(20, gold=40, crowd="public", policy="paper"))
    assert worker.work(create_gold_missing_chooser(2), hits=1) == NoWorkReason.STOPPED


def test_reinstate_grants_held_worker_more_checks_but_not_trust():
    project = make_project(20, gold=60)
    worker = Annotator(project)
    assert worker.work(create_gold_missing_chooser(4)) == NoWorkReason.HELD
    workers.reinstate_worker(worker.worker, None)
    assert worker.worker.tainted
    assert worker.work(hits=1).kind == "check"
    assert worker.work(hits=1).kind == "work"
    assert_consistent(project)


def test_flag_keeps_judgments_and_reject_excludes_them():
    project = make_project(20, gold=20)
    worker = Annotator(project)
    worker.work(hits=3)
    workers.flag_worker(worker.worker, None)
    assert (worker.next(), count_votes(project)) == (NoWorkReason.STOPPED, 8)
    workers.reject_worker(worker.worker, None)
    assert (count_votes(project), str(worker.worker.earned)) == (0, "0.21")
    assert_consistent(project)


def test_threshold_change_applies_to_all_workers_immediately():
    project = make_project(20, gold=40)
    worker = Annotator(project)
    worker.work(create_gold_missing_chooser(1), hits=2)
    update_project_settings(project, None, threshold=90)
    assert (worker.next().kind, count_votes(project)) == ("check", 0)
    update_project_settings(project, None, threshold=80)
    assert count_votes(project) == 4
    assert_consistent(project)


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda project: Worker.objects.update(gold_credit=1), "gold credit"),
        (lambda project: Worker.objects.update(earned=9), "earned"),
        (lambda project: Worker.objects.update(tainted=True), "taint"),
        (lambda project: project.judgment_set.filter(as_gold=True).update(credit=0), "credit is stored as 0"),
        (lambda project: project.judgment_set.filter(as_gold=False).first().delete(), "result"),
        (lambda project: project.items.update(ticket=None), "being queued"),
        (lambda project: project.results.update(label="fear"), "result"),
        (lambda project: Queue.objects.update(committed=0), "committed"),
    ],
)
def test_check_detects_each_kind_of_corruption(spoil, named):
    project = make_project(8, gold=10)
    Annotator(project).work(), Annotator(project).work()
    assert_consistent(project)
    spoil(project)
    assert any(named in difference for difference in find_inconsistencies(project))
