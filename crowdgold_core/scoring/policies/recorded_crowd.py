"""A crowd that replays recorded judgments. Each request consumes the item's next judgment in a seeded order."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from random import Random
from typing import Any

import numpy as np

from crowdgold_core.scoring import screening, trust
from crowdgold_core.scoring.aggregation.encoded_judgments import EncodedJudgments
from crowdgold_core.scoring.policies.gold import choose_gold_count
from crowdgold_core.scoring.screening import ScreenedJudgment, ScreeningFinding, ScreeningRules


@dataclass
class RecordedWorker:
    unseen_gold: list[int] = field(default_factory=list)  # rows
    credits: list[int] = field(default_factory=list)
    credit: int = 0
    checks_used: int = 0
    remaining_slots: int = 0  # in the open HIT
    stopped: bool = False
    work: list[int] = field(default_factory=list)  # rows
    screened: list[ScreenedJudgment] = field(default_factory=list)  # in the order of `work`
    finding: ScreeningFinding = ScreeningFinding.CLEAR

    @property
    def weight(self) -> float:
        return trust.compute_vote_weight(self.credit, len(self.credits))


class RecordedCrowd:
    """Applies the live quiz, hidden gold and checks to workers, who answer gold as recorded.

    A worker with no recorded gold left continues untested, as in an invited team. A stopped worker's remaining
    judgments are neither used nor paid for, and their earlier ones are tainted.
    """

    def __init__(
        self, recorded: EncodedJudgments, gold: Mapping[int, Collection[int]], policy: str, threshold: int, rng: Random
    ):
        self._recorded, self._gold, self._policy, self._threshold, self._rng = recorded, gold, policy, threshold, rng
        self._item, self._worker = recorded.item.tolist(), recorded.worker.tolist()
        self._label = recorded.label.tolist()
        self._rules = ScreeningRules(policy, threshold, screening.compute_guess_accuracy(recorded.labels))
        self._waiting: list[list[int]] = [[] for _ in range(recorded.items)]
        self.workers = {worker_index: RecordedWorker() for worker_index in np.unique(recorded.worker).tolist()}
        for row in np.random.default_rng(rng.getrandbits(64)).permutation(len(recorded)).tolist():
            item = self._item[row]
            (self.workers[self._worker[row]].unseen_gold if item in gold else self._waiting[item]).append(row)
        self._bought: list[int] = []
        self._tainted = np.zeros(len(recorded), bool)
        self.valid = [0] * recorded.items  # for each item that is not gold
        self.reopened: list[int] = []  # items that lost a judgment to taint; the caller empties it

    @property
    def paid_count(self) -> int:
        return len(self._bought)

    def get_paid_judgments(self) -> EncodedJudgments:
        return self._recorded.select_rows(np.array(self._bought, np.int64))

    def get_untainted_judgments(self) -> EncodedJudgments:
        """Return the untainted judgments in request order, including answers to gold."""
        rows = np.array(self._bought, np.int64)
        return self._recorded.select_rows(rows[~self._tainted[rows]])

    def request_judgment(self, item: int) -> bool:
        """Consume one more judgment of `item`. Return False if the recording has none left."""
        while self._waiting[item]:
            row = self._waiting[item].pop()
            worker = self.workers[self._worker[row]]
            if not worker.remaining_slots:
                self._open_hit(worker)
            if not worker.stopped:
                self._record_paid_judgment(worker, row, None, "work")
                self.valid[item] += 1
                worker.remaining_slots -= 1
                if not worker.remaining_slots:
                    self._submit_hit(worker)
                return True
        return False

    def submit_short_hits(self) -> None:
        for worker in self.workers.values():
            if worker.remaining_slots:
                worker.remaining_slots = 0
                self._submit_hit(worker)

    def _record_paid_judgment(self, worker: RecordedWorker, row: int, credit: int | None, hit_kind: str) -> None:
        self._bought.append(row)
        worker.work.append(row)
        worker.screened.append(ScreenedJudgment(self._label[row], credit, hit_kind))

    def _open_hit(self, worker: RecordedWorker) -> None:
        if not worker.credits and self._answer_quiz(worker, "quiz"):
            self._submit_hit(worker)
        while not worker.stopped and self._answer_follow_up(worker):
            self._submit_hit(worker)
        if not worker.stopped:
            requested_count = worker.unseen_gold and choose_gold_count(
                self._policy, self._rng, **self._get_trust_arguments(worker)
            )
            worker.remaining_slots = trust.HIT_SIZE - self._answer_gold(worker, requested_count or 0, "work")

    def _answer_quiz(self, worker: RecordedWorker, hit_kind: str) -> int:
        if worker.unseen_gold and screening.is_screening_enabled(self._policy, self._threshold):
            accepted_labels = [set(self._gold[self._item[row]]) for row in worker.unseen_gold[-trust.HIT_SIZE :]]
            for label in sorted(set.intersection(*accepted_labels))[:1]:
                self._put_exposing_gold_next(worker, label, 1)
        return self._answer_gold(worker, trust.HIT_SIZE, hit_kind)

    def _answer_follow_up(self, worker: RecordedWorker) -> int:
        if worker.finding == ScreeningFinding.CLEAR:
            return 0
        if worker.finding == ScreeningFinding.SUSPECTED_CONSTANT_ANSWER:
            label = screening.get_suspected_answer(worker.screened)
            if not self._put_exposing_gold_next(worker, label, screening.EXPOSING_GOLD_PER_FOLLOW_UP):
                return 0
        return self._answer_gold(worker, trust.HIT_SIZE, "probe")

    def _put_exposing_gold_next(self, worker: RecordedWorker, label: int, count: int) -> bool:
        """Move up to `count` unseen gold that rejects `label` to the front of the draw, if the pool has enough."""
        exposing_count = sum(label not in accepted for accepted in self._gold.values())
        if exposing_count < screening.compute_min_exposing_count(len(self._gold)):
            return False
        exposing_rows = [row for row in worker.unseen_gold if label not in self._gold[self._item[row]]][-count:]
        worker.unseen_gold = [row for row in worker.unseen_gold if row not in exposing_rows] + exposing_rows
        return bool(exposing_rows)

    def _answer_gold(self, worker: RecordedWorker, requested_count: int, hit_kind: str) -> int:
        count = min(requested_count, len(worker.unseen_gold))
        for _ in range(count):
            row = worker.unseen_gold.pop()
            credit = trust.FULL_CREDIT * (self._label[row] in self._gold[self._item[row]])
            self._record_paid_judgment(worker, row, credit, hit_kind)
            worker.credits.append(credit)
            worker.credit += credit
        return count

    def _must_stop(self, worker: RecordedWorker) -> bool:
        if worker.credits:
            worker.finding = screening.screen_worker(self._rules, worker.screened, worker.credit, len(worker.credits))
        fails_threshold = trust.must_stop(
            self._policy, checks_used=worker.checks_used, **self._get_trust_arguments(worker)
        )
        return fails_threshold or worker.finding.must_stop(worker.checks_used)

    def _submit_hit(self, worker: RecordedWorker) -> None:
        while not self._must_stop(worker):
            if not (worker.finding.taints or trust.is_tainted(worker.credit, len(worker.credits), self._threshold)):
                return
            if not self._answer_quiz(worker, "check"):
                break
            worker.checks_used += 1
        worker.stopped = True
        self._tainted[worker.work] = True
        for item in (self._item[row] for row in worker.work if self._item[row] not in self._gold):
            self.valid[item] -= 1
            self.reopened.append(item)

    def _get_trust_arguments(self, worker: RecordedWorker) -> dict[str, Any]:
        recent = worker.credits[-trust.RECENT_CREDIT_COUNT :]
        return {"credit": worker.credit, "seen": len(worker.credits), "threshold": self._threshold, "recent": recent}
