"""Compares random sequences of leases, submissions, expiries and lead actions with an independent reference model."""

from datetime import timedelta
from decimal import Decimal
from random import Random

import pytest
from django.db import transaction
from django.db.models import F
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from annotation.models import Project
from annotation.services import workers
from annotation.services.assignment import hit_submission, leases
from annotation.services.assignment.no_work_reasons import NoWorkReason
from annotation.services.assignment.worker_context import lock_worker
from crowdgold_core.schemes.answers import build_label_answer
from quality.invariants.consistency import find_inconsistencies
from quality.models import Result
from quality.services.gold.changes import change_gold
from quality.services.gold.versions import GoldVersion, get_gold_version
from quality.services.recomputation import process_pending_recomputations, recompute_batch
from tests.annotation.reference_model import ReferenceHit, ReferenceModel
from tests.factories.projects import SCHEME, build_text, get_correct_label, get_wrong_label, make_project

NAMES = ("ann", "bo", "cy", "di", "ed")
ITEMS, GOLD, PAY = (
    [build_text("item", n) for n in range(14)],
    [build_text("gold", n) for n in range(30)],
    Decimal("0.07"),
)
WORKER_NAME_STRATEGY = st.sampled_from(NAMES)
WRONG_INDEXES_STRATEGY = st.sampled_from(
    [(), (), (), (0,), (1, 3), (0, 1, 2), (0, 1, 2, 3, 4)]
)  # the indexes answered wrongly
INDEX_STRATEGY = st.integers(0, 999)


class AssignmentStateMachine(RuleBasedStateMachine):
    def __init__(self, project_id, ids):
        super().__init__()
        self.savepoint = transaction.savepoint()
        self.project, self.ids, self.rng = Project.objects.get(pk=project_id), ids, Random(0)
        self.model = ReferenceModel(target=3, gold={text: get_correct_label(text) for text in GOLD})
        self.hits = {}  # the reference model's HITs, by token
        self.settled = True  # no recomputation is pending

    def teardown(self):
        try:
            self.recompute_all()
            assert list(find_inconsistencies(self.project)) == []
        finally:
            transaction.savepoint_rollback(self.savepoint)

    def lock_named_worker(self, name):
        return lock_worker(self.project.pk, self.ids[name], self.rng)

    def verify_assignment(self, name, outcome):
        """Assert that the reference model permits assigning `outcome` to the worker `name`, and record it."""
        model, open_hit = self.model, self.model.get_open_hit(name)
        if open_hit and (model.state(name) != "active" or (model.tainted(name) and open_hit.kind in ("work", "probe"))):
            model.release_lease(name)
        elif open_hit:
            assert self.hits[outcome.token] is open_hit
            return
        assert (outcome == NoWorkReason.STOPPED) == (model.state(name) != "active")
        assignable_texts = [*ITEMS, *(text for text in GOLD if model.gold[text] is None)]
        if isinstance(outcome, NoWorkReason):
            if self.settled and outcome in (NoWorkReason.DONE, NoWorkReason.NO_WORK, NoWorkReason.LEASED):
                unjudged = set(ITEMS) - model.get_judged_texts(name)
                leased = {text for hit in model.hits if hit.state == "open" for text in hit.shown}
                assert not [text for text in unjudged - leased if model.count_open_slots(text) > 0], "Work was withheld"
                if outcome != NoWorkReason.LEASED:
                    assert all(len(model.get_votes(text)) >= model.target for text in unjudged), "Sent home too early"
            return
        shown = {item.text: item.as_gold for item in outcome.shown}
        corpus_texts = [text for text in shown if not shown[text]]
        if renewed := self.hits.get(outcome.token):
            assert (renewed.state, renewed.shown) == ("expired", shown) and not shown.keys() & model.get_judged_texts(
                name
            )
            assert (renewed.kind == "check") == model.tainted(name)
            renewed.state = "open"
            return
        assert outcome.kind == ("check" if model.tainted(name) else "work" if model.get_grades(name) else "quiz")
        kind = "probe" if outcome.kind == "work" and not corpus_texts else outcome.kind
        assert kind != "probe" or model.is_suspected(name)
        assert len(shown) == len(outcome.shown) <= 5 and not shown.keys() & model.get_judged_texts(name)
        assert len(corpus_texts) == (len(shown) - 1 if kind == "work" else 0) and set(corpus_texts) <= set(
            assignable_texts
        )
        assert all(model.gold[text] for text in shown if shown[text])
        assert not self.settled or all(model.count_open_slots(text) > 0 for text in corpus_texts), (
            "An item was leased once too often"
        )
        self.hits[outcome.token] = ReferenceHit(name, kind, shown)
        model.hits.append(self.hits[outcome.token])

    def submit_hit(self, token, slips):
        hit = self.hits[token]
        labels = {
            text: (get_wrong_label if index in slips else get_correct_label)(text)
            for index, text in enumerate(hit.shown)
        }
        answers = [build_label_answer(SCHEME, label) for label in labels.values()]
        with self.lock_named_worker(hit.worker) as context:
            result = hit_submission.submit_hit(context, hit_submission.HitSubmission(token, answers))
        tainted = self.model.tainted(hit.worker)
        self.model.submit(hit, labels)
        self.settled &= tainted == self.model.tainted(hit.worker)
        self.verify_assignment(hit.worker, result.next)

    def get_tokens(self, state):
        return [token for token, hit in self.hits.items() if hit.state == state]

    @initialize(first=st.lists(WRONG_INDEXES_STRATEGY, min_size=4, max_size=4))
    def take_quizzes(self, first):
        for name, wrong_indexes in zip(NAMES, first, strict=False):
            self.work(name, wrong_indexes[:2])

    @rule(name=WORKER_NAME_STRATEGY)
    def request_hit(self, name):
        with self.lock_named_worker(name) as context:
            self.verify_assignment(name, leases.get_or_lease_hit(context))

    @rule(name=WORKER_NAME_STRATEGY, slips=WRONG_INDEXES_STRATEGY)
    def work(self, name, slips):
        self.request_hit(name)
        for token in self.get_tokens("open"):
            if self.hits[token].worker == name:
                self.submit_hit(token, slips)

    @precondition(lambda self: self.get_tokens("open"))
    @rule(which=INDEX_STRATEGY, slips=WRONG_INDEXES_STRATEGY)
    def submit_open_hit(self, which, slips):
        self.submit_hit(select_by_index(self.get_tokens("open"), which), slips)

    @precondition(lambda self: self.get_tokens("expired"))
    @rule(which=INDEX_STRATEGY, slips=WRONG_INDEXES_STRATEGY)
    def submit_expired_hit(self, which, slips):
        self.submit_hit(select_by_index(self.get_tokens("expired"), which), slips)

    @precondition(lambda self: self.get_tokens("paid"))
    @rule(which=INDEX_STRATEGY, slips=WRONG_INDEXES_STRATEGY)
    def submit_again_with_other_answers(self, which, slips):
        self.submit_hit(select_by_index(self.get_tokens("paid"), which), slips)

    @precondition(lambda self: self.get_tokens("open"))
    @rule(which=INDEX_STRATEGY)
    def expire_hit(self, which):
        token = select_by_index(self.get_tokens("open"), which)
        self.project.hits.filter(token=token).update(expires_at=F("expires_at") - timedelta(minutes=16))
        with self.lock_named_worker(NAMES[0]) as context:
            leases.expire_overdue_leases(context.queue, context.now)
        self.hits[token].state = "expired"

    @rule(which=INDEX_STRATEGY, choose=st.sampled_from([get_correct_label, get_wrong_label, get_wrong_label, None]))
    def regrade(self, which, choose):
        text = select_by_index([text for hit in self.model.hits for text in hit.shown if text in GOLD], which)
        label, gold = choose and choose(text), self.project.gold.get(text=text)
        if label != self.model.gold[text]:
            answers = (build_label_answer(SCHEME, label),) if label else get_gold_version(gold).right
            change_gold(self.project, gold, GoldVersion(answers, gold.reason, retired=not label), None)
            self.model.regrade(text, label, NAMES)
            self.settled = False

    @rule(name=WORKER_NAME_STRATEGY, action=st.sampled_from(["reject", "reinstate", "reinstate"]))
    def change_worker_state(self, name, action):
        workers.WORKER_ACTIONS[action](self.project.workers.get(name=name), None)
        getattr(self.model, action)(name)
        self.settled = False

    @rule()
    def recompute_one_batch(self):
        recompute_batch(self.project.pk)

    @rule()
    def recompute_all(self):
        process_pending_recomputations(self.project)
        self.settled = True
        results = Result.objects.filter(project=self.project).values_list("item__text", "counted", "label")
        results = {text: rest for text, *rest in results}
        status = dict(self.project.items.values_list("text", "status"))
        for text in ITEMS:
            votes = len(self.model.get_votes(text))
            assert results.get(text, [0, ""]) == [min(votes, self.model.target), self.model.get_label(text)]
            assert status[text] == ("finished" if votes >= self.model.target else "open")

    @invariant()
    def assert_trust_and_pay_match_model(self):
        model = self.model
        for worker in self.project.workers.all():
            grades, paid = model.get_grades(worker.name), model.count_paid_hits(worker.name)
            assert (worker.gold_seen, worker.gold_credit) == (len(grades), 1000 * sum(grades))
            assert (worker.tainted, worker.state) == (model.tainted(worker.name), model.state(worker.name))
            assert (worker.hits, worker.earned) == (paid, paid * PAY)

    @invariant()
    def assert_first_answers_are_stored(self):
        stored = self.project.judgment_set.order_by("pk").values_list("worker__name", "item__text", "label", "as_gold")
        assert list(stored) == self.model.answers


def select_by_index(choices, index):
    return choices[index % len(choices)]


@pytest.mark.django_db
def test_assignment_matches_reference_model_for_random_histories():
    project = make_project(len(ITEMS), gold=len(GOLD), crowd="public", seed=1)
    ids = {name: workers.add_worker(project, name, Random(name)).pk for name in NAMES}
    hypothesis_settings = settings(
        max_examples=20,
        phases=[Phase.generate],  # shrinking would replay whole studies for minutes
        stateful_step_count=50,
        derandomize=True,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: AssignmentStateMachine(project.pk, ids), settings=hypothesis_settings)
