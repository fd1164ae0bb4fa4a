"""Selects a worker's next gold items. Requires the project's lock."""

from collections import Counter
from collections.abc import Iterable, Sequence
from random import Random
from typing import NamedTuple

from annotation.models import Worker
from annotation.services.assignment.item_queue import LeasedItem
from annotation.services.assignment.judgments import decode_correct_answers
from crowdgold_core.db import sql
from crowdgold_core.schemes.answers import Answer
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.scoring import grading, screening

MAX_POSITION = 2**62
RESERVE_POSITION_RANGE = (-MAX_POSITION, 0)
# Quizzes and checks sample from the first fifth of the pool, and from at most 30 items. Someone who rejoins repeatedly
# therefore sees the same few answers, not the whole pool.
QUIZ_POOL_DIVISOR = 5
MAX_QUIZ_POOL_SIZE = 30


class SelectedGold(NamedTuple):
    item_id: int
    text: str
    ranges: str | None  # JSON
    position: int
    answers: str  # JSON

    @property
    def shown(self) -> LeasedItem:
        return LeasedItem(self.item_id, self.text, self.ranges, as_gold=True)


def generate_gold_position(rng: Random) -> int:
    return 1 + rng.getrandbits(61)


def select_hidden_gold(worker: Worker, count: int) -> list[SelectedGold]:
    """Select up to `count` gold items for a HIT of real items.

    Each worker iterates over the pool from their own random position.
    """
    selected_gold = _find_unseen_in_range(worker, worker.gold_cursor, MAX_POSITION, count)
    selected_gold += _find_unseen_in_range(worker, 0, worker.gold_cursor, count - len(selected_gold))
    selected_gold += _find_unseen_in_range(worker, *RESERVE_POSITION_RANGE, count - len(selected_gold))
    if count and not selected_gold:
        worker.out_of_gold = True
    return selected_gold


def select_quiz_gold(worker: Worker, count: int, rng: Random) -> list[LeasedItem]:
    """Select up to `count` gold items for a quiz or a check.

    With screening enabled, no single answer is correct for all of them.
    """
    unseen_gold = _find_unseen_in_range(worker, 0, MAX_POSITION, QUIZ_POOL_DIVISOR * MAX_QUIZ_POOL_SIZE)
    unseen_gold += _find_unseen_in_range(worker, *RESERVE_POSITION_RANGE, max(0, count - len(unseen_gold)))
    worker.out_of_gold = not unseen_gold
    quiz_pool = unseen_gold[: max(count, len(unseen_gold) // QUIZ_POOL_DIVISOR)]
    quiz = rng.sample(quiz_pool, min(count, len(quiz_pool)))

    project = worker.project
    if quiz and screening.is_screening_enabled(project.policy, project.threshold):
        quiz_answers = {gold.answers for gold in quiz}
        for answer in decode_correct_answers(quiz[0].answers):
            is_always_correct = len(find_accepting_answers(project.scheme, quiz_answers, answer)) == len(quiz_answers)
            if is_always_correct and (exposing_gold := find_exposing_gold(worker, answer, 1)):
                quiz[rng.randrange(len(quiz))] = exposing_gold[0]
                break
    return [gold.shown for gold in quiz]


def find_exposing_gold(worker: Worker, answer: Answer, count: int) -> list[SelectedGold]:
    """Return up to `count` unseen gold on which `answer` is a miss; none if the pool holds too little such gold."""
    pool = count_gold_by_answers(worker.project_id)
    accepting_answers = find_accepting_answers(worker.project.scheme, pool, answer)
    exposing_count = pool.total() - sum(pool[answers_json] for answers_json in accepting_answers)
    if exposing_count < screening.compute_min_exposing_count(pool.total()):
        return []
    condition = (
        f"CAST(answers AS TEXT) NOT IN ({sql.build_placeholders(accepting_answers)})" if accepting_answers else "TRUE"
    )
    return _find_unseen(worker, condition, accepting_answers, count)


def count_gold_by_answers(project_id: int) -> Counter[str]:
    """Count the active gold items by their correct answers, as JSON text."""
    query = (
        "SELECT CAST(answers AS TEXT), COUNT(*) FROM annotation_gold WHERE project_id = %s AND NOT retired GROUP BY 1"
    )
    return Counter(dict(sql.fetch_rows(query, [project_id])))


def find_accepting_answers(scheme: Scheme, stored_answers: Iterable[str], answer: Answer) -> list[str]:
    """Return the elements of `stored_answers` under which `answer` is not a miss.

    Each element holds the correct answers of one gold item.
    """
    credits = (
        (answers_json, grading.compute_credit(scheme, answer, decode_correct_answers(answers_json)))
        for answers_json in stored_answers
    )
    return [answers_json for answers_json, credit in credits if not screening.is_miss(credit)]


def find_unseen_gold(worker: Worker, item_ids: Sequence[int]) -> dict[int, LeasedItem]:
    """Return those of `item_ids` that are gold in use and that the worker has not judged."""
    unseen_gold = _find_unseen(worker, f"item_id IN ({sql.build_placeholders(item_ids)})", item_ids, len(item_ids))
    return {gold.item_id: gold.shown for gold in unseen_gold}


def _find_unseen_in_range(worker: Worker, after_position: int, max_position: int, count: int) -> list[SelectedGold]:
    return _find_unseen(worker, "position > %s AND position <= %s", [after_position, max_position], count)


def _find_unseen(worker: Worker, condition: str, parameters: Sequence[object], count: int) -> list[SelectedGold]:
    if worker.out_of_gold or not count:
        return []
    rows = sql.fetch_rows(
        "SELECT item_id, text, ranges, ABS(position), answers FROM annotation_gold g"
        f" WHERE project_id = %s AND {condition} AND NOT retired"
        " AND NOT EXISTS (SELECT 1 FROM annotation_judgment j WHERE j.item_id = g.item_id AND j.worker_id = %s"
        "  AND j.pilot_round IS NULL)"  # a pilot's annotator has voted on all of its gold, and must be graded too
        " ORDER BY position LIMIT %s",
        [worker.project_id, *parameters, worker.pk, count],
    )
    return list(map(SelectedGold._make, rows))
