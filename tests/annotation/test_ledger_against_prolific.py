"""Compares the ledger in random studies with a model of Prolific that observes only completion codes, bonus files and
time.
"""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction
from random import Random

import pytest
from django.utils import timezone

from annotation.models import Queue
from annotation.services import workers
from annotation.services.pay import ledger, payouts
from annotation.services.pay.reservations import release_overdue_reservations
from annotation.services.projects import update_project_settings
from crowdgold_core.exceptions import UserError
from quality.invariants.ledger import find_ledger_violations
from tests.factories.projects import assert_consistent, get_correct_label, get_wrong_label, make_project
from tests.helpers.participants import ProlificParticipant, create_prolific_link, make_prolific_id

pytestmark = [pytest.mark.django_db, pytest.mark.sqlite]

STEP_COUNT = 90
TIME_LIMIT = timedelta(minutes=90)
# The ledger rounds each submission's fee up to a millionth.
TOLERANCE = Fraction(1, 10_000)


@dataclass
class ProlificStudy:
    name: str
    link: str
    reward: Decimal
    screen_out_reward: Decimal
    hits_covered: int
    fee_ratio: Fraction


@dataclass
class ProlificSession:
    study: ProlificStudy
    participant_id: str
    deadline: object
    code: str = ""
    hit_pays: list = field(default_factory=list)

    @property
    def reward(self):
        return {"DONE": self.study.reward, "OUT": self.study.screen_out_reward}.get(self.code, 0)

    @property
    def entitlement(self):
        """The total due: the reward pays for the covered HITs, and each other HIT is paid at its lease's rate."""
        covered, others = self.hit_pays[: self.study.hits_covered], self.hit_pays[self.study.hits_covered :]
        return max(self.reward, min(sum(covered), self.study.reward)) + sum(others)


class ProlificSimulation:
    def __init__(self, seed, monkeypatch):
        self.rng, self.now = Random(seed), timezone.now()
        monkeypatch.setattr(timezone, "now", lambda: self.now)
        self.budget = Decimal(self.rng.choice(["2.10", "3.70", "6.00"]))
        self.project = make_project(120, gold=60, budget=self.budget, pay=Decimal("0.25"))
        self.studies = [self.create_study("first"), self.create_study("second")]
        self.participants, self.sessions, self.latest_sessions = [], [], {}
        self.leased_hits, self.pay_by_token = [], {}
        self.bonuses = Counter()

    def create_study(self, name):
        reward, hits_covered = Decimal(self.rng.choice(["0.30", "0.60", "1.00"])), self.rng.randint(1, 4)
        screen_out_reward = Decimal(self.rng.choice(["0", "0.14"]))
        fees, fee_ratio = self.rng.choice(
            [
                ({}, "0.5136"),
                ({"fee_percent": "33.3"}, "0.333"),
                ({"fee_percent": "33.3", "vat_percent": "20"}, "0.3996"),
            ]
        )
        terms = {"base_reward": reward, "screen_out_reward": screen_out_reward, "hits_covered": hits_covered}
        link = create_prolific_link(self.project, time_limit_minutes=90, **terms, **fees)
        return ProlificStudy(name, link, reward, screen_out_reward, hits_covered, Fraction(fee_ratio))

    def record_response(self, participant, response_body):
        session = self.latest_sessions[participant.name]
        if response_body["exit"] and not session.code and self.now < session.deadline:
            session.code = response_body["exit"]["code"]
        if response_body["hit"] and response_body["hit"]["token"] not in self.pay_by_token:
            self.pay_by_token[response_body["hit"]["token"]] = self.project.pay
            self.leased_hits.append((participant, response_body["hit"]))
        return response_body

    def start_session(self):
        study = self.rng.choice(self.studies)
        is_returning = self.participants and self.rng.random() < 0.4
        name = f"participant {len(self.sessions)}"
        participant = (
            self.rng.choice(self.participants) if is_returning else ProlificParticipant(self.project, "", name)
        )
        participant.open_session(study.link, study.name, len(self.sessions))
        if participant.post(participant.link).status_code != 302:
            return
        self.sessions.append(ProlificSession(study, participant.participant_id, self.now + TIME_LIMIT))
        self.latest_sessions[participant.name] = self.sessions[-1]
        if not is_returning:
            participant.choose = get_wrong_label if self.rng.random() < 0.25 else get_correct_label
            self.participants.append(participant)

    def submit_hit(self, participant, hit):
        hit_count = participant.get_worker().hits
        response = participant.submit_hit(hit, participant.choose)
        if response.status_code != 200:
            assert "can no longer take it" in response.text
            return
        if response.json()["worker"]["hits"] > hit_count:
            self.latest_sessions[participant.name].hit_pays.append(self.pay_by_token[hit["token"]])
        self.record_response(participant, response.json())

    def work(self):
        participant = self.rng.choice(self.participants)
        if hit := self.record_response(participant, participant.request_hit())["hit"]:
            self.submit_hit(participant, hit)

    def submit_any_hit(self):
        if hits := [(participant, hit) for participant, hit in self.leased_hits if participant in self.participants]:
            self.submit_hit(*self.rng.choice(hits[-6:]))

    def finish_session(self):
        participant = self.rng.choice(self.participants)
        self.record_response(participant, participant.finish())

    def advance_time(self):
        self.now += timedelta(minutes=self.rng.choice([7, 16, 47]))

    def change_pay(self):
        update_project_settings(self.project, None, pay=Decimal(self.rng.choice(["0.05", "0.25", "0.50"])))

    def change_worker_state(self):
        action = self.rng.choice(
            [workers.flag_worker, workers.reject_worker, workers.reinstate_worker, workers.reinstate_worker]
        )
        action(self.rng.choice(self.participants).get_worker(), None)

    def anonymize_participant(self):
        workers.erase_worker(self.participants.pop(self.rng.randrange(len(self.participants))).get_worker(), None)

    def write_payouts(self):
        with suppress(UserError):
            payouts.create_payouts(self.project, "prolific", None)

    def void_payout(self):
        if payout := self.project.payouts.filter(status="pending").first():
            payouts.void_payout(payout, None)

    def pay_files(self):
        for payout in self.project.payouts.filter(status="pending"):
            [study] = [study for study in self.studies if make_prolific_id(study.name) == payout.study_id]
            participant_ids = {session.participant_id for session in self.sessions if session.study is study}
            for line in payouts.render_payout_file(payout)[1].splitlines():
                participant_id, amount = line.split(",")
                assert participant_id in participant_ids and Decimal(amount) > 0
                self.bonuses[study.name, participant_id] += Decimal(amount)
            payouts.confirm_payout(payout, None)

    def run_step(self):
        weights = {self.start_session: 4, self.advance_time: 2, self.change_pay: 2}
        weights |= {self.write_payouts: 1, self.void_payout: 1, self.pay_files: 1}
        if self.participants:
            weights |= {
                self.work: 10,
                self.submit_any_hit: 4,
                self.finish_session: 2,
                self.change_worker_state: 1,
                self.anonymize_participant: 0.5,
            }
        self.now += timedelta(seconds=1)
        self.rng.choices(list(weights), list(weights.values()))[0]()

    def compute_charge(self):
        rewards = [(session.study, session.reward) for session in self.sessions]
        studies = {study.name: study for study in self.studies}
        bonuses = [(studies[name], amount) for (name, _), amount in self.bonuses.items()]
        return sum(Fraction(amount) * (1 + study.fee_ratio) for study, amount in rewards + bonuses)


@pytest.mark.parametrize("seed", range(4))
def test_ledger_equals_what_prolific_charges_and_pays(seed, monkeypatch):
    simulation = ProlificSimulation(seed, monkeypatch)
    project = simulation.project
    for _ in range(STEP_COUNT):
        simulation.run_step()
        assert simulation.compute_charge() <= simulation.budget
        assert list(find_ledger_violations(project)) == []

    simulation.now += timedelta(hours=3)
    release_overdue_reservations(project.pk)
    simulation.write_payouts()
    simulation.pay_files()
    charge, totals = simulation.compute_charge(), ledger.compute_totals(project)
    assert 0 < charge <= Fraction(totals.cost) <= min(charge + TOLERANCE, simulation.budget)
    assert (totals.owed, Queue.objects.get().committed) == (0, totals.cost)
    expected_bonuses = Counter()
    for session in simulation.sessions:
        expected_bonuses[session.study.name, session.participant_id] += session.entitlement - session.reward
    assert +expected_bonuses == simulation.bonuses
    assert_consistent(project)
