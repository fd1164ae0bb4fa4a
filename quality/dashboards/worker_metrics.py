"""Computes one worker's metrics from their latest judgments, so that the cost is bounded."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import combinations
from statistics import fmean, median
from typing import NamedTuple

from annotation.models import Judgment, Project, Worker
from crowdgold_core.db import sql
from crowdgold_core.schemes.answers import Answer, decode_answer, get_labels
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.scoring.grading import compute_credit
from crowdgold_core.scoring.trust import FULL_CREDIT

MAX_JUDGMENT_COUNT = 1_000  # per worker
MAX_SPAN_JUDGMENT_COUNT = 100  # marks take far longer to compare than labels
MAX_OTHER_VOTES = 4  # on one item
MAX_MISS_COUNT = 50


class TrustHistoryPoint(NamedTuple):
    gold_seen: int
    trust: float
    at: datetime | None
    item: int


class WorkerGoldMiss(NamedTuple):
    item: int
    text: str
    ranges: list[list[int]] | None
    said: str
    right: list[str]
    credit: float


class LabelBias(NamedTuple):
    label: str
    own: float  # the ratio of their votes that have the label
    others: float | None  # the same for the others' votes on those items


class WorkerMetrics(NamedTuple):
    judgments: int  # the number of judgments that the metrics cover
    trust: list[TrustHistoryPoint]
    misses: list[WorkerGoldMiss]
    seconds: list[tuple[datetime, float]]  # for an item, in each HIT
    median_seconds: float | None
    shared_items: int
    agreement: float | None  # with the others' untainted votes
    agreement_of_others: float | None  # among themselves, on the same items
    bias: list[LabelBias]


class WorkerJudgmentRow(NamedTuple):
    item: int
    credit: int | None
    started_at: datetime | None
    submitted_at: datetime | None


def compute_worker_metrics(project: Project, worker: Worker) -> WorkerMetrics:
    """Return the metrics of `worker`. Call it within a snapshot."""
    scheme, judgments = project.scheme, worker.judgments.filter(superseded=False).order_by("-pk")
    judgment_rows = [
        WorkerJudgmentRow(*row) for row in judgments.values_list(*WorkerJudgmentRow._fields)[:MAX_JUDGMENT_COUNT]
    ]
    voted_ids = [judgment.item for judgment in judgment_rows if judgment.credit is None][
        : MAX_JUDGMENT_COUNT if scheme.labels else MAX_SPAN_JUDGMENT_COUNT
    ]
    votes = _load_votes(worker, voted_ids)
    shared_votes = [(own_answer, other_answers) for own_answer, other_answers in votes if other_answers]
    durations = _compute_item_durations(judgment_rows)
    missed_ids = [
        judgment.item for judgment in judgment_rows if judgment.credit is not None and judgment.credit < FULL_CREDIT
    ][:MAX_MISS_COUNT]
    return WorkerMetrics(
        len(judgment_rows),
        _compute_trust_history(worker, judgment_rows),
        [
            _build_gold_miss(scheme, judgment)
            for judgment in judgments.filter(item__in=missed_ids).select_related("item__gold")
        ],
        durations,
        median(judgment for _, judgment in durations) if durations else None,
        len(shared_votes),
        _compute_agreement(
            scheme,
            [
                (own_answer, other_answer)
                for own_answer, other_answers in shared_votes
                for other_answer in other_answers
            ],
        ),
        _compute_agreement(
            scheme, [pair for _, other_answers in shared_votes for pair in combinations(other_answers, 2)]
        ),
        _compute_label_bias(scheme, shared_votes or votes),
    )


def _compute_trust_history(worker: Worker, judgment_rows: Sequence[WorkerJudgmentRow]) -> list[TrustHistoryPoint]:
    """Return the trust after each gold answer, by subtracting `judgment_rows` from the totals of `worker`."""
    gold_seen, gold_credit, points = worker.gold_seen, worker.gold_credit, []
    for judgment in judgment_rows:
        if judgment.credit is not None and gold_seen > 0:
            points.append(
                TrustHistoryPoint(
                    gold_seen, gold_credit / (gold_seen * FULL_CREDIT), judgment.submitted_at, judgment.item
                )
            )
            gold_seen, gold_credit = gold_seen - 1, gold_credit - judgment.credit
    return points[::-1]


def _build_gold_miss(scheme: Scheme, judgment: Judgment) -> WorkerGoldMiss:
    item, gold = judgment.item, getattr(judgment.item, "gold", None)
    correct_labels = [label for answer in (gold.right if gold else ()) for label in get_labels(scheme, answer)]
    return WorkerGoldMiss(
        item.pk, item.text, item.ranges, judgment.label, correct_labels, (judgment.credit or 0) / FULL_CREDIT
    )


def _compute_item_durations(judgment_rows: Sequence[WorkerJudgmentRow]) -> list[tuple[datetime, float]]:
    """Return each HIT's submission time and seconds per item.

    A HIT's items share their timestamps, also when imported.
    """
    hit_sizes = Counter((judgment.submitted_at, judgment.started_at) for judgment in judgment_rows)
    return sorted(
        (end, (end - start).total_seconds() / item_count)
        for (end, start), item_count in hit_sizes.items()
        if end and start
    )


def _load_votes(worker: Worker, item_ids: Sequence[int]) -> list[tuple[Answer, list[Answer]]]:
    if not item_ids:
        return []
    own_answers, other_answers = {}, defaultdict[int, list[Answer]](list)
    for item_id, worker_id, tainted, answer in sql.fetch_rows(
        "SELECT j.item_id, j.worker_id, w.tainted, j.answer FROM annotation_judgment j"
        " JOIN annotation_worker w ON w.id = j.worker_id"
        f" WHERE j.item_id IN ({sql.build_placeholders(item_ids)}) AND j.credit IS NULL AND NOT j.superseded"
        " ORDER BY j.id",
        item_ids,
    ):
        if worker_id == worker.pk:
            own_answers[item_id] = decode_answer(answer)
        elif not tainted:
            other_answers[item_id].append(decode_answer(answer))
    return [(answer, other_answers[item_id][:MAX_OTHER_VOTES]) for item_id, answer in own_answers.items()]


def _compute_agreement(scheme: Scheme, pairs: Sequence[tuple[Answer, Answer]]) -> float | None:
    return fmean(compute_credit(scheme, first, [second]) for first, second in pairs) / FULL_CREDIT if pairs else None


def _compute_label_bias(scheme: Scheme, votes: Sequence[tuple[Answer, list[Answer]]]) -> list[LabelBias]:
    own_counts, other_counts = Counter[str](), defaultdict[str, float](float)
    for own_answer, other_answers in votes:
        own_counts.update(get_labels(scheme, own_answer))
        for label in (label for answer in other_answers for label in get_labels(scheme, answer)):
            other_counts[label] += 1 / len(other_answers)
    used_labels = [label for label in scheme.labels if label in own_counts or label in other_counts]
    return [
        LabelBias(label, own_counts[label] / len(votes), other_counts[label] / len(votes) if other_counts else None)
        for label in used_labels
    ]
