"""Spammer strategies in a live project under the default policy."""

from datetime import timedelta
from decimal import Decimal
from itertools import combinations
from random import Random
from statistics import median

import pytest
from django.db.models import F

from annotation.models import Hit
from annotation.selectors.gold_balance import get_constant_answer_risk
from annotation.selectors.project_status import get_project_status
from annotation.services import workers
from annotation.services.assignment import leases as assignment_leases
from annotation.services.assignment.no_work_reasons import NoWorkReason
from annotation.services.assignment.worker_context import lock_worker
from annotation.services.enrollment.join_links import create_join_link
from annotation.services.gold.creation import NewGold, add_gold
from crowdgold.apps.simulation.services.crowd import simulate_crowd
from crowdgold.apps.simulation.services.ground_truth import read_ground_truth
from crowdgold.apps.simulation.services.strategies import OPTIONAL_STRATEGIES, WorkerStrategy
from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.answers import build_label_answer
from quality.selectors.outcomes import OutcomeCalculator
from tests.factories.projects import (
    SCHEME,
    Annotator,
    assert_consistent,
    get_correct_label,
    get_wrong_label,
    make_project,
)
from tests.project.simulation.test_simulation import write_item_truth

pytestmark = pytest.mark.django_db
NEUTRAL = "no-emotion"


def add_labelled_gold(project, labels):
    first_number = project.gold.count()
    texts = [f"gold {number} is {label}" for number, label in enumerate(labels, first_number)]
    add_gold(project, [NewGold(text, [build_label_answer(SCHEME, get_correct_label(text))]) for text in texts], None)


def make_skewed_project(neutral_gold_count, other_gold_count, **settings):
    project = make_project(texts=[f"item {n} is {NEUTRAL if n % 5 else 'joy'}" for n in range(100)], **settings)
    add_labelled_gold(project, [NEUTRAL] * neutral_gold_count + ["anger"] * other_gold_count)
    return project


def get_counted_texts(project, annotator):
    outcomes = [
        item_outcome for item_outcome in OutcomeCalculator(project).iterate_outcomes() if not item_outcome.is_gold
    ]
    item_ids = [
        item_outcome.item_id
        for item_outcome in outcomes
        if any(judgment.worker == annotator.worker_id for judgment in item_outcome.outcome.counted)
    ]
    return set(project.items.filter(pk__in=item_ids).values_list("text", flat=True))


def get_texts(lease):
    return {item.text for item in lease.shown}


def expire_leases(project):
    project.hits.filter(state=Hit.State.OPEN).update(expires_at=F("expires_at") - timedelta(minutes=16))


@pytest.mark.parametrize(("neutral_gold_count", "other_gold_count"), [(24, 6), (27, 3), (57, 3), (390, 10)])
@pytest.mark.parametrize("policy", ["default", "adaptive"])
def test_constant_answer_is_never_counted_in_skewed_corpus(neutral_gold_count, other_gold_count, policy):
    project = make_skewed_project(neutral_gold_count, other_gold_count, policy=policy)
    for hit_count in (2, 5, 100):
        spammer = Annotator(project)
        spammer.work(lambda text: NEUTRAL, hits=hit_count)
        assert spammer.worker.tainted
        assert not spammer.worker.judgments.filter(as_gold=False).exists()
    honest_workers = [Annotator(project) for _ in range(3)]
    for annotator in honest_workers:
        annotator.work()
    assert not any(annotator.worker.tainted for annotator in honest_workers)
    assert project.results.filter(label="joy").count() == 20
    assert_consistent(project)


def test_constant_answer_after_passed_quiz_is_not_counted():
    project = make_skewed_project(24, 6)
    spammer = Annotator(project)
    spammer.work(hits=1)
    spammer.work(lambda text: NEUTRAL)
    assert not get_counted_texts(project, spammer)
    assert_consistent(project)


def test_constant_answer_taint_clears_after_different_answer_in_check():
    annotator = Annotator(make_skewed_project(190, 10))
    annotator.work(lambda text: NEUTRAL, hits=2)
    assert annotator.worker.tainted
    annotator.work(hits=2)
    assert not annotator.worker.tainted


def test_a_constant_answer_does_not_count_when_only_announced_hits_get_care():
    project = make_skewed_project(32, 8)
    for _ in range(3):
        spammer = Annotator(project)
        lease = spammer.next()
        while not isinstance(lease, NoWorkReason):
            lease = spammer.submit(lease, (lambda text: NEUTRAL) if lease.kind == "work" else get_correct_label).next
        assert spammer.worker.tainted
    assert_consistent(project)


@pytest.mark.parametrize(("neutral_gold_count", "other_gold_count"), [(30, 0), (38, 2), (196, 4)])
def test_single_answer_gold_pool_taints_nobody_and_blocks_public_link(neutral_gold_count, other_gold_count):
    project = make_skewed_project(neutral_gold_count, other_gold_count)
    spammer = Annotator(project)
    spammer.work(lambda text: NEUTRAL)
    assert not spammer.worker.tainted
    assert not project.hits.filter(kind=Hit.Kind.PROBE).exists()
    with pytest.raises(UserError, match=rf"{neutral_gold_count} of the \d+ gold items accept no-emotion") as error:
        create_join_link(project, None, kind="public")
    create_join_link(project, None, kind="invitation")

    advised_count = int(str(error.value).partition("Add at least ")[2].split()[0])
    add_labelled_gold(project, ["fear"] * advised_count)
    assert get_constant_answer_risk(project) == ""
    create_join_link(project, None, kind="public")


def test_paper_policy_applies_only_trust_threshold():
    project = make_skewed_project(27, 3, policy="paper")
    spammer = Annotator(project)
    spammer.work(lambda text: NEUTRAL)
    worker = spammer.worker
    assert worker.tainted == (worker.trust < 0.7)
    assert set(project.hits.values_list("kind", flat=True)) == {"quiz", "work"}
    assert get_constant_answer_risk(make_skewed_project(30, 0, policy="paper")) == ""


@pytest.mark.sqlite
@pytest.mark.parametrize("random_hit_count", [3, 10])
def test_random_answers_after_accurate_start_are_not_counted(random_hit_count):
    project, rng, counted_hits = make_project(200, gold=80, judgments=10), Random(random_hit_count), []
    for _ in range(7):
        annotator = Annotator(project)
        annotator.work(hits=41)
        good_texts = get_counted_texts(project, annotator)
        assert len(good_texts) == 160
        annotator.work(lambda text: rng.choice(SCHEME.labels), hits=random_hit_count)
        counted_hits.append(len(get_counted_texts(project, annotator) - good_texts) / 4)
    assert median(counted_hits) == 0
    assert_consistent(project)


def test_accuracy_drop_reopens_items_despite_high_trust(client, lead):
    project = make_project(180, gold=80, lead=lead, judgments=1, crowd="public")
    annotator = Annotator(project)
    annotator.work(hits=41)
    follow_up = annotator.work(get_wrong_label, hits=1)
    assert (follow_up.kind, [item.as_gold for item in follow_up.shown]) == ("work", [True] * 5)
    assert annotator.work(get_wrong_label) == NoWorkReason.STOPPED
    assert (annotator.worker.tainted, annotator.worker.trust) == (True, 45 / 51)
    client.force_login(lead)
    assert "as if they were guessing" in client.get(f"/projects/{project.pk}/workers/{annotator.worker_id}/").text
    Annotator(project).work()
    assert get_project_status(project).name == "done"
    assert all(
        label == get_correct_label(text)
        for text, label in project.results.filter(counted=1).values_list("item__text", "label")
    )
    assert_consistent(project)

    workers.reinstate_worker(annotator.worker, None)
    assert annotator.worker.tainted


def test_single_miss_after_accurate_start_triggers_one_follow_up():
    project = make_project(200, gold=80)
    annotator = Annotator(project)
    annotator.work(hits=41)
    annotator.work(get_wrong_label, hits=1)
    annotator.work(hits=5)
    assert project.hits.filter(kind=Hit.Kind.PROBE).count() == 1
    assert not annotator.worker.tainted


def test_trust_tests_skip_judgments_without_hit_kind():
    project = make_project(200, gold=80, policy="paper")
    annotator = Annotator(project)
    annotator.work(hits=41)
    annotator.work(get_wrong_label, hits=8)
    project.judgment_set.update(hit_kind=None)
    type(project).objects.filter(pk=project.pk).update(policy="default")
    annotator.work(hits=1)
    assert not annotator.worker.tainted
    assert_consistent(project)


@pytest.mark.parametrize("item_count", [8, 30, 200])
def test_open_hits_share_corpus_items_only_with_their_gold(item_count):
    project, rng = make_project(item_count, gold=60), Random(item_count)
    annotators = [Annotator(project) for _ in range(6)]
    leases = {annotator: annotator.work(hits=1) for annotator in annotators}
    while get_project_status(project).name != "done":
        open_leases = [lease for lease in leases.values() if not isinstance(lease, NoWorkReason)]
        for first, second in combinations(open_leases, 2):
            shared = get_texts(first) & get_texts(second)
            shared_item_count = sum(text.startswith("item") for text in shared)
            assert shared_item_count < 2 or len(shared) > shared_item_count
        annotator = rng.choice(annotators)
        leases[annotator] = annotator.work(hits=1)
    assert project.judgment_set.filter(as_gold=False).count() == 3 * item_count
    assert_consistent(project)


def test_hits_rarely_share_two_corpus_items():
    project = make_project(400, gold=120)
    for _ in range(3):
        Annotator(project).work()
    slots = project.hits.filter(kind="work").values_list("slots", flat=True)
    item_sets = [{item_id for item_id, as_gold in hit_slots if not as_gold} for hit_slots in slots]
    assert len(item_sets) == 300
    assert sum(len(first & second) > 1 for first, second in combinations(item_sets, 2)) <= 10


def test_assignment_serves_many_concurrent_workers_on_few_items():
    project = make_project(40, gold=200)
    leases = [Annotator(project).work(hits=1) for _ in range(28)]
    assert [len(lease.shown) for lease in leases] == [5] * 28


def test_a_small_budget_finishes_its_items_while_a_crowd_takes_the_quiz():
    project = make_project(400, gold=60, budget=Decimal(5))
    annotators = [Annotator(project) for _ in range(25)]
    for _ in range(5):
        for annotator in annotators:
            annotator.work(hits=1)
    assert get_project_status(project).name == "out of budget"
    unfinished_judgments = project.judgment_set.filter(as_gold=False, item__status="open")
    assert unfinished_judgments.count() <= 12
    assert_consistent(project)


def test_expired_hit_is_reassigned_unchanged_and_paid_once():
    project = make_project(100, gold=60)
    annotator, other = Annotator(project), Annotator(project)
    other.work(hits=1)
    leases = [annotator.work(hits=1)]
    for _ in range(3):
        with lock_worker(project.pk, annotator.worker_id) as context:
            assignment_leases.shorten_lease(context)
        expire_leases(project)
        other.work(hits=1)
        leases.append(annotator.next())
    assert all((lease.token, lease.shown) == (leases[0].token, leases[0].shown) for lease in leases)
    for lease in leases:
        annotator.submit(lease)
    assert annotator.worker.earned == 2 * Decimal("0.07")
    assert_consistent(project)


def test_expired_hit_finished_by_others_shares_no_items_with_next():
    project = make_project(60, gold=60, judgments=1)
    annotator = Annotator(project)
    expired = annotator.work(hits=1)
    expire_leases(project)
    Annotator(project).work(hits=6)
    assert not get_texts(expired) & get_texts(annotator.next())
    assert_consistent(project)


@pytest.mark.sqlite
@pytest.mark.parametrize("policy", ["default", "adaptive"])
def test_collusion_of_two_accounts_corrupts_few_labels(tmp_path, policy):
    project = make_project(200, gold=60, policy=policy)
    truth = read_ground_truth(SCHEME, write_item_truth(tmp_path, 200))
    simulate_crowd(
        project, truth, workers=6, spammers=0, accuracy=1, seed=1, strategy_counts={WorkerStrategy.COLLUDE: 2}
    )
    labels = project.results.filter(item__document__isnull=False).values_list("item__text", "label")
    assert len(labels) == 200
    assert sum(label != get_correct_label(text) for text, label in labels) < 10


@pytest.mark.sqlite
def test_simulate_reports_results_per_strategy(cli, tmp_path):
    make_project(900, gold=120, name="study", crowd="public")
    options = [option for strategy in OPTIONAL_STRATEGIES for option in ("--strategy", f"{strategy}=2")]
    arguments = (
        "simulate",
        "study",
        "--truth",
        write_item_truth(tmp_path, 900),
        "--workers",
        "16",
        "--accuracy",
        "0.95",
    )
    lines = dict(line.split(": ", 1) for line in cli(*arguments, *options).stdout.splitlines()[1:])
    assert set(lines) == {"honest", *OPTIONAL_STRATEGIES}
    for strategy in ("constant", "turn", "watch-trust", "dodge"):
        assert lines[strategy].startswith("2 of 2 workers tainted"), lines
    assert "Items answered without reading: 0," in lines["expire"]
    assert "got 'lazy=1'. The names are: constant" in cli(*arguments, "--strategy", "lazy=1", check=False).stderr
    assert "pairs of workers, got 3" in cli(*arguments, "--strategy", "collude=3", check=False).stderr
