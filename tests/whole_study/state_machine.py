"""A study that takes random steps: a pilot, its main job and a clause project, all with the same accounts."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from random import Random

import msgspec
from django.db.models import F
from msgspec.structs import replace

from annotation.models import Hit, Project
from annotation.services import workers
from annotation.services.assignment import hit_submission, leases
from annotation.services.assignment.leases import Lease
from annotation.services.assignment.worker_context import lock_worker
from annotation.services.gold.creation import NewGold
from annotation.services.projects import create_items, create_project, update_project_settings
from corpus.services.corpora import create_corpus
from corpus.services.imports import add_texts
from crowdgold.apps.pilots.services import pilots
from crowdgold.apps.pilots.tasks.pilots import start_main_job, start_pilot
from crowdgold_core.accounts.services.users import create_annotator
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.results.entries import get_judged_text
from crowdgold_core.jobs.services.queue import run_pending_tasks
from crowdgold_core.schemes.answers import build_label_answer
from crowdgold_core.schemes.scheme import AttributeValue
from quality.services.adjudication import adjudications
from quality.services.gold.additions import add_lead_gold
from quality.services.gold.changes import change_gold
from quality.services.gold.clause_gold import derive_clause_gold
from quality.services.gold.promotion import promote_unanimous_items
from quality.services.gold.versions import GoldVersion, get_gold_version
from quality.services.recomputation import process_pending_recomputations, recompute_batch
from tests.factories.pilot_study import edit_labels
from tests.factories.projects import SCHEME

LABEL_BY_ADJECTIVE = {"lovely": "joy", "dreary": "sadness", "vile": "disgust", "scary": "fear"}
NOUNS = ["film", "meal", "walk", "song", "book", "trip"]
SINGLE_CLAUSES = [f"The {noun} was {adjective}." for noun in NOUNS for adjective in LABEL_BY_ADJECTIVE]
TWO_CLAUSES = [f"We left because the {noun} was {adjective}." for noun in NOUNS[:2] for adjective in LABEL_BY_ADJECTIVE]
NAMES = ("Annabel", "Bohdan", "Cyprian", "Dagmara", "Eamonn")
PILOT_ANNOTATOR_COUNT = 3


def get_true_label(text):
    return next((label for adjective, label in LABEL_BY_ADJECTIVE.items() if adjective in text), "no-emotion")


@dataclass
class LeaseRecord:
    project_id: int
    worker_id: int
    lease: Lease
    pay: Decimal


class StudyStateMachine:
    """Each `step_*` method is one action of a worker or of the lead, which the product may reject."""

    def __init__(self, lead, seed):
        self.lead, self.rng = lead, Random(seed)
        self.corpus = create_corpus("texts", owner=lead)
        self.add_sentences([*SINGLE_CLAUSES, *TWO_CLAUSES])
        annotators = NAMES[:PILOT_ANNOTATOR_COUNT]
        self.pilot, _ = start_pilot(
            lead, name="try", corpus=self.corpus, schemes=[SCHEME], annotators=annotators, size=12
        )
        run_pending_tasks()
        self.users = [*self.pilot.annotators.order_by("pk"), *map(create_annotator, NAMES[PILOT_ANNOTATOR_COUNT:])]
        self.sentences = self.clauses = None
        self.leases = {}  # by token
        self.paid_tokens = set()
        self.rulings = {}  # the label by item id, until the lead changes gold that could overrule it
        self.erased_names = set()
        self.step_counts = Counter()

    def add_sentences(self, texts):
        first_number = self.corpus.document_count
        add_texts(self.corpus, [(f"s{n}", text, "blog", {}) for n, text in enumerate(texts, first_number)])
        self.corpus.refresh_from_db()

    def get_projects(self):
        return list(Project.objects.order_by("pk"))

    def choose_project(self, *, rounds=True):
        later_ids = [project.pk for project in (self.sentences, self.clauses) if project]
        round_ids = [pilots.find_arm(self.pilot, 1).last.project.pk] if rounds or not later_ids else []
        return Project.objects.get(pk=self.rng.choice(2 * later_ids + round_ids))

    def choose_row(self, rows):
        rows = list(rows)
        if not rows:
            raise UserError("There is nothing to choose from.")
        return self.rng.choice(rows)

    def take_step(self, name):
        with suppress(UserError):
            getattr(self, f"step_{name}")()
            self.step_counts[name] += 1

    def request_hit(self, project, worker_id):
        with lock_worker(project.pk, worker_id, self.rng) as context:
            return self.record_lease(context, leases.get_or_lease_hit(context))

    def record_lease(self, context, outcome):
        if not isinstance(outcome, Lease):
            return None
        record = LeaseRecord(context.project.pk, context.worker.pk, outcome, context.project.pay)
        return self.leases.setdefault(outcome.token, record)

    def submit_hit(self, record, accuracy):
        with lock_worker(record.project_id, record.worker_id, self.rng) as context:
            scheme, answers = context.project.scheme, []
            for leased_item in record.lease.shown:
                label = get_true_label(
                    get_judged_text(leased_item.text, msgspec.json.decode(leased_item.ranges or "null"))
                )
                is_correct = self.rng.random() < accuracy and label in scheme.labels
                answers.append(build_label_answer(scheme, label if is_correct else self.rng.choice(scheme.labels[:3])))
            hit_judgments = context.worker.judgments.filter(hit__isnull=False)
            judgment_count = hit_judgments.count()
            result = hit_submission.submit_hit(context, hit_submission.HitSubmission(record.lease.token, answers))
            if hit_judgments.count() > judgment_count:
                assert record.lease.token not in self.paid_tokens
                self.paid_tokens.add(record.lease.token)
            return self.record_lease(context, result.next)

    def work(self, project, user, accuracy, hit_count):
        record = self.request_hit(project, workers.join_project(project, user).pk)
        for _ in range(hit_count):
            record = record and self.submit_hit(record, accuracy)

    def step_work(self):
        accuracy = self.rng.choice([1, 1, 1, 0.85, 0.4])
        self.work(self.choose_project(), self.choose_row(self.users), accuracy, self.rng.randint(0, 4))

    def step_finish_round(self):
        project = pilots.find_arm(self.pilot, 1).last.project
        for user in self.pilot.annotators.order_by("pk"):
            self.work(project, user, 0.9, 10)

    def step_submit_any_hit(self):
        """Submit a random HIT, whether open, expired or already submitted."""
        self.submit_hit(self.choose_row(self.leases.values()), 0.8)

    def step_expire_leases(self):
        elapsed = timedelta(minutes=self.rng.choice([20, 200]))
        hits = self.choose_project().hits.exclude(state=Hit.State.SUBMITTED)
        hits.update(leased_at=F("leased_at") - elapsed, expires_at=F("expires_at") - elapsed)

    def step_start_round(self):
        pilots.start_next_round(self.pilot, 1, self.lead, everything=self.rng.random() < 0.5)

    def step_make_main_job(self):
        if self.sentences is None:
            self.sentences, _ = start_main_job(self.pilot, 1, "sentences", self.lead, majority=self.rng.random() < 0.5)
            run_pending_tasks()
            self.sentences.refresh_from_db()

    def step_take_clause_gold(self):
        if self.sentences is None:
            raise UserError("There is no sentence project yet.")
        self.sentences.refresh_from_db()
        if self.clauses is None:
            self.clauses = create_project("clauses", self.corpus, self.sentences.scheme, "clause", self.lead)
            create_items(self.clauses)
        self.clauses.refresh_from_db()
        derive_clause_gold(self.clauses, self.sentences, self.lead)

    def step_extend(self):
        noun = self.rng.choice([*NOUNS[:2], "show", "game"])
        self.add_sentences([f"The {noun} was {self.choose_row(LABEL_BY_ADJECTIVE)}."])
        for project in filter(None, (self.sentences, self.clauses)):
            project.refresh_from_db()
            create_items(project)

    def step_edit_scheme(self):
        project = self.choose_project()
        new_name, old_name = f"label {self.rng.randrange(99)}", self.choose_row(project.scheme.labels[-3:])
        edits = [
            lambda values: [*values, AttributeValue(new_name)],
            lambda values: [value for value in values if value.name != old_name],
            lambda values: [replace(value, name=new_name) if value.name == old_name else value for value in values],
        ]
        edit_labels(project, self.rng.choice(edits))

    def step_adjudicate(self):
        project = self.choose_project()
        item, label = self.choose_row(project.items.order_by("pk")), self.choose_row(project.scheme.labels)
        adjudications.adjudicate_item(
            project, item.pk, msgspec.to_builtins(build_label_answer(project.scheme, label)), self.lead
        )
        self.rulings = {item.pk: label}

    def step_withdraw_adjudication(self):
        project = self.choose_project()
        adjudications.withdraw_adjudication(project, self.choose_row(project.rulings.order_by("pk")).pk, self.lead)
        self.rulings.clear()

    def step_add_gold(self):
        project = self.choose_project(rounds=False)
        item = self.choose_row(project.items.order_by("pk"))
        answer = build_label_answer(project.scheme, get_true_label(item.judged_text))
        add_lead_gold(project, [NewGold(item.judged_text, [answer], item_id=item.pk)], self.lead)
        self.rulings.clear()

    def step_grow_gold(self):
        promote_unanimous_items(self.choose_project(rounds=False), 2, self.lead)

    def step_change_gold(self):
        project = self.choose_project(rounds=False)
        gold = self.choose_row(project.gold.order_by("pk"))
        other_answer = build_label_answer(project.scheme, self.choose_row(project.scheme.labels))
        versions = [
            GoldVersion((other_answer,), "", retired=False),
            replace(get_gold_version(gold), retired=not gold.retired),
        ]
        change_gold(project, gold, self.rng.choice(versions), self.lead)
        self.rulings.clear()

    def step_decide_on_worker(self):
        action = self.rng.choice(
            [
                workers.reject_worker,
                workers.reject_worker,
                workers.flag_worker,
                workers.reinstate_worker,
                workers.reinstate_worker,
            ]
        )
        action(self.choose_row(self.choose_project().workers.order_by("pk")), self.lead)

    def step_erase_person(self):
        user = self.choose_row(self.users)
        while worker := user.workers.order_by("pk").first():
            workers.erase_worker(worker, self.lead)
        self.erased_names.add(user.name)
        self.users[self.users.index(user)] = create_annotator(f"newcomer {len(self.erased_names)}")

    def step_change_pay(self):
        project = self.choose_project(rounds=False)
        budget = self.rng.choice([None, project.queue.committed + Decimal("0.30")])
        update_project_settings(
            project, self.lead, pay=Decimal(self.rng.choice(["0.02", "0.07", "0.125"])), budget=budget
        )

    def step_change_settings(self):
        settings = [
            {"judgments": self.rng.randint(2, 4)},
            {"threshold": self.rng.choice([50, 70, 90])},
            {"policy": self.rng.choice(Project.Policy.values)},
            {"aggregation": self.rng.choice(Project.Aggregation.values)},
        ]
        update_project_settings(self.choose_project(rounds=False), self.lead, **self.rng.choice(settings))

    def step_recount_one_batch(self):
        recompute_batch(self.choose_project().pk)

    def step_drain(self):
        for project in self.get_projects():
            process_pending_recomputations(project)
