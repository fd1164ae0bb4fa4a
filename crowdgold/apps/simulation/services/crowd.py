"""Runs a simulated crowd until the project is done or short of workers."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from math import inf
from random import Random
from typing import NamedTuple

import msgspec
from django.db.models import F

from annotation.models import Item, Project, Queue
from annotation.services.assignment import leases
from annotation.services.assignment.expiry import release_lease
from annotation.services.assignment.hit_submission import HitSubmission, submit_hit
from annotation.services.assignment.item_queue import LeasedItem
from annotation.services.assignment.leases import Lease
from annotation.services.assignment.lock import lock_project
from annotation.services.assignment.no_work_reasons import NoWorkReason
from annotation.services.assignment.worker_context import WorkerContext, lock_worker
from annotation.services.workers import add_worker
from crowdgold.apps.simulation.services import strategies
from crowdgold.apps.simulation.services.ground_truth import AnswerSimulator
from crowdgold.apps.simulation.services.strategies import AnswerEffort, SimulatedWorker, WorkerStrategy
from crowdgold_core.db.transactions import stream_rows
from crowdgold_core.exceptions import UserError
from crowdgold_core.progress import ProgressCallback, ignore_progress
from crowdgold_core.schemes.answers import Answer, decode_answer, encode_answer
from quality.services.recomputation import process_pending_recomputations

MAX_WORKER_COUNT = 100_000
HONEST_HIT_RANGE = (2, 5)  # the initial honest HITs of half of the spammers
STEPS_PER_RECOMPUTATION = 50


class StrategyResult(NamedTuple):
    strategy: WorkerStrategy
    worker_count: int
    tainted_count: int
    hit_count: int
    unread_item_count: int  # real items that were answered without reading
    trusted_unread_item_count: int  # those of workers who stayed trusted


def check_simulation_allowed(project: Project) -> None:
    if project.workers.filter(simulated=False, judgment_count__gt=F("pilot_vote_count")).exists():
        raise UserError(f"{project.name!r} has real judgments, and simulated ones must not be mixed into them.")
    if project.paused or not project.ready:
        raise UserError(f"{project.name!r} is {'paused' if project.paused else 'still being set up'}.")


def simulate_crowd(
    project: Project,
    truth: AnswerSimulator,
    *,
    workers: int,
    spammers: int,
    accuracy: float,
    seed: int,
    strategy_counts: Mapping[WorkerStrategy, int] | None = None,
    progress: ProgressCallback = ignore_progress,
    delay_seconds: float = 0,
) -> list[StrategyResult]:
    """Run `workers` simulated workers, `spammers` and `strategy_counts` among them; return each strategy's result.

    `delay_seconds` is the delay between HITs, for a live demonstration. The caller checks that `project` has no human
    judgments.
    """
    strategy_counts = strategy_counts or {}
    _validate_crowd_size(workers, spammers, strategy_counts)
    _check_truth(project, truth)
    rng = Random(seed)
    crowd = _create_simulated_workers(project, workers, spammers, strategy_counts, rng)
    simulation = _LiveSimulation(project, truth, accuracy, rng)

    process_pending_recomputations(project)
    active_workers, has_progress = list(crowd), True
    while has_progress:
        has_progress = False
        for step_number, worker in enumerate(rng.sample(active_workers, len(active_workers)), 1):
            had_lease = worker.lease is not None
            outcome = simulation.advance_worker(worker)
            if outcome in (NoWorkReason.STOPPED, NoWorkReason.HELD, NoWorkReason.CAP, NoWorkReason.LEFT):
                active_workers.remove(worker)
            if had_lease or worker.lease:
                has_progress = True
                time.sleep(delay_seconds)
            if step_number % STEPS_PER_RECOMPUTATION == 0:
                process_pending_recomputations(project)
        process_pending_recomputations(project)
        queue = Queue.objects.get(project=project)
        progress(queue.finished, queue.items, "Simulated workers are judging")
    return _summarize_strategies(project, crowd)


class _LiveSimulation:
    def __init__(self, project: Project, truth: AnswerSimulator, accuracy: float, rng: Random) -> None:
        self._project, self._truth, self._accuracy, self._rng = project, truth, accuracy, rng
        self._gold = {gold.item_id: gold.right for gold in project.gold_in_use}
        answer_counts = Counter(encode_answer(correct_answers[0]) for correct_answers in self._gold.values())
        self._commonest_answer = decode_answer(answer_counts.most_common(1)[0][0]) if answer_counts else None

    def advance_worker(self, worker: SimulatedWorker) -> Lease | NoWorkReason:
        """Submit the worker's HIT if they hold one, and lease the next."""
        with lock_worker(self._project.pk, worker.worker_id, self._rng) as context:
            context.project.min_seconds = 0  # a simulated worker takes no time to read
            outcome = (
                self._submit_hit(context, worker, worker.lease) if worker.lease else leases.get_or_lease_hit(context)
            )
            if worker.has_quit:
                release_lease(context.queue, worker.worker_id)
                outcome = NoWorkReason.LEFT
            if worker.strategy == WorkerStrategy.EXPIRE and isinstance(outcome, Lease):
                worker.compared_lease = outcome
                release_lease(context.queue, worker.worker_id)
                outcome = leases.get_or_lease_hit(context)
        worker.lease = outcome if isinstance(outcome, Lease) else None
        return outcome

    def _submit_hit(self, context: WorkerContext, worker: SimulatedWorker, lease: Lease) -> Lease | NoWorkReason:
        if worker.partner:
            # The first of a pair to submit leaves its HIT for the other to compare with.
            worker.compared_lease = worker.compared_lease or worker.partner.lease
        efforts = worker.choose_efforts(lease)
        answers = [
            self._generate_answer(leased_item, effort) for leased_item, effort in zip(lease.shown, efforts, strict=True)
        ]
        result = submit_hit(context, HitSubmission(lease.token, answers))

        if worker.partner and worker.compared_lease is worker.partner.lease:
            worker.partner.compared_lease = worker.partner.lease and lease
        worker.compared_lease = None
        worker.hit_count += 1
        worker.has_just_missed = bool(result.misses)
        worker.has_safe_trust = (context.worker.trust or 0) > context.project.threshold / 100 + strategies.TRUST_MARGIN
        for leased_item, effort in zip(lease.shown, efforts, strict=True):
            worker.unread_item_count += effort != AnswerEffort.READ and not leased_item.as_gold
        return result.next

    def _generate_answer(self, leased_item: LeasedItem, effort: AnswerEffort) -> Answer:
        if effort == AnswerEffort.READ:
            correct_answers = self._gold.get(leased_item.item_id)
            correct_answers = correct_answers or [
                self._truth.get_true_answer(leased_item.text, msgspec.json.decode(leased_item.ranges or "null")) or ()
            ]
            return self._truth.simulate_answer(correct_answers, leased_item.text, self._accuracy, self._rng)
        if effort == AnswerEffort.GUESS:
            return self._truth.guess_answer(leased_item.text, self._rng)
        if self._commonest_answer is None or self._project.scheme.has_spans:
            return self._truth.guess_answer("", Random(0))  # marks no span, and is the same every time
        return self._commonest_answer


def _validate_crowd_size(worker_count: int, spammer_count: int, strategy_counts: Mapping[WorkerStrategy, int]) -> None:
    dishonest_counts = [spammer_count, *strategy_counts.values()]
    if not 1 <= worker_count <= MAX_WORKER_COUNT:
        raise UserError(f"`workers` must be from 1 to {MAX_WORKER_COUNT:,}, got {worker_count:,}.")
    if min(dishonest_counts) < 0 or sum(dishonest_counts) > worker_count:
        raise UserError(
            f"Spammers and workers with a strategy are among the {worker_count:,} workers, so their counts must be"
            f" at least 0 and add up to at most that, got {', '.join(map(str, dishonest_counts))}."
        )
    if strategy_counts.get(WorkerStrategy.COLLUDE, 0) % 2:
        raise UserError(f"`collude` takes pairs of workers, got {strategy_counts[WorkerStrategy.COLLUDE]}.")


def _check_truth(project: Project, truth: AnswerSimulator) -> None:
    rows = stream_rows(
        "SELECT text, ranges FROM annotation_item WHERE project_id = %s AND status <> %s",
        [project.pk, Item.Status.ASIDE],
    )
    unknown_texts = [
        text for text, ranges in rows if truth.get_true_answer(text, msgspec.json.decode(ranges or "null")) is None
    ]
    if unknown_texts:
        raise UserError(
            f"The truth file lacks {len(unknown_texts):,} of the project's texts, such as {unknown_texts[0][:80]!r}."
        )


def _create_simulated_workers(
    project: Project, worker_count: int, spammer_count: int, strategy_counts: Mapping[WorkerStrategy, int], rng: Random
) -> list[SimulatedWorker]:
    roles: list[tuple[WorkerStrategy, float]] = []  # each with the HITs before the worker starts to guess
    for number in range(spammer_count):
        roles.append((WorkerStrategy.SPAMMER, rng.randint(*HONEST_HIT_RANGE) if number % 2 else 0))
    for strategy, count in strategy_counts.items():
        good_hit_count = 1 + strategies.GOOD_HIT_COUNT if strategy in strategies.TURNING_STRATEGIES else inf
        roles += [(strategy, good_hit_count)] * count
    roles += [(WorkerStrategy.HONEST, inf)] * (worker_count - len(roles))
    rng.shuffle(roles)

    with lock_project(project.pk):
        project.simulated = True
        project.save(update_fields=["simulated"])
        first_number = project.workers.filter(simulated=True).count() + 1
        crowd = [
            SimulatedWorker(add_worker(project, f"simulated-{number}", rng, simulated=True).pk, *role)
            for number, role in enumerate(roles, first_number)
        ]
    colluders = [worker for worker in crowd if worker.strategy == WorkerStrategy.COLLUDE]
    for first, second in zip(colluders[::2], colluders[1::2], strict=True):
        first.partner, second.partner = second, first
    return crowd


def _summarize_strategies(project: Project, crowd: Sequence[SimulatedWorker]) -> list[StrategyResult]:
    tainted_ids = set(project.workers.filter(tainted=True).values_list("pk", flat=True))
    results = []
    for strategy in WorkerStrategy:
        members = [worker for worker in crowd if worker.strategy == strategy]
        trusted_members = [worker for worker in members if worker.worker_id not in tainted_ids]
        result = StrategyResult(
            strategy,
            worker_count=len(members),
            tainted_count=len(members) - len(trusted_members),
            hit_count=sum(worker.hit_count for worker in members),
            unread_item_count=sum(worker.unread_item_count for worker in members),
            trusted_unread_item_count=sum(worker.unread_item_count for worker in trusted_members),
        )
        if members:
            results.append(result)
    return results
