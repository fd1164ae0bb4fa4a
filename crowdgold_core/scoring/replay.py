"""Runs a policy on recorded judgments. The policy reads only the judgments it requested, never the true labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

import numpy as np

from crowdgold_core.scoring.aggregation.judgment_table import JudgmentTable
from crowdgold_core.scoring.aggregation.table_labels import (
    aggregate_by_vote,
    compute_model_distribution,
    get_gold_label,
    get_model_labels,
)
from crowdgold_core.scoring.aggregation.table_model import TableModel
from crowdgold_core.scoring.aggregation.voting import AggregatedLabel
from crowdgold_core.scoring.policies.adaptive import AUDIT_JUDGMENTS, AdaptivePolicy, needs_refit
from crowdgold_core.scoring.policies.recorded_crowd import RecordedCrowd
from crowdgold_core.scoring.policy_names import ADAPTIVE_POLICY
from crowdgold_core.scoring.trust import DEFAULT_THRESHOLD

STAGE_COUNT = 25  # items are opened a part at a time, as in a live project


@dataclass(frozen=True)
class ReplayResult:
    verdicts: list[AggregatedLabel]  # one per item; a gold item has its gold label
    bought: list[int]  # for each item, gold and tainted judgments too
    on_gold: int
    tainted: int  # apart from answers to gold
    stopped: int
    workers: int  # who took part
    audit: list[int]  # items


def replay_policy(
    table: JudgmentTable,
    policy: str,
    seed: int,
    *,
    judgments: int = 3,
    adaptive: AdaptivePolicy = AdaptivePolicy(),  # noqa: B008 (frozen)
    method: str | None = None,
    threshold: int = DEFAULT_THRESHOLD,
) -> ReplayResult:
    """Run `policy` on `table`. The policy `majority` is the baseline: `judgments` per item, no gold, majority vote."""
    rng = Random(seed)
    gold = {} if policy == "majority" else table.get_correct_answers()
    crowd = RecordedCrowd(table.judgments, gold, policy, threshold, rng)
    order = [item for item in range(len(table.items)) if item not in gold]
    rng.shuffle(order)
    audit_items = order[: round(adaptive.audit_percent * len(order) / 100)] if policy == ADAPTIVE_POLICY else []
    if policy == ADAPTIVE_POLICY:
        # Shuffle again, since in a live project audit items occur anywhere in the queue.
        rng.shuffle(order)
        _request_adaptively(table, crowd, order, audit_items, adaptive)
    else:
        _request_to_targets(crowd, order, [judgments] * len(table.items), is_final=True)

    method = method or {ADAPTIVE_POLICY: "model", "majority": "majority"}.get(policy, "acc2")
    aggregated_labels = list(_aggregate_labels(method, table, crowd, judgments))
    for item in gold:
        aggregated_labels[item] = get_gold_label(table, item)
    paid_counts = crowd.get_paid_judgments().count_per_item()
    gold_judgment_count = int(paid_counts[list(gold)].sum())
    workers = [worker for worker in crowd.workers.values() if worker.work]
    stopped_count, tainted_count = (
        sum(worker.stopped for worker in workers),
        crowd.paid_count - gold_judgment_count - sum(crowd.valid),
    )
    return ReplayResult(
        aggregated_labels,
        paid_counts.tolist(),
        gold_judgment_count,
        tainted_count,
        stopped_count,
        len(workers),
        audit_items,
    )


def _request_to_targets(crowd: RecordedCrowd, items: list[int], targets: list[int], *, is_final: bool) -> None:
    """Request judgments until `items`, and any that taint reopens, reach their `targets`.

    A target is lowered if the recording has no more judgments.
    """
    while items or is_final:
        for item in items:
            while crowd.valid[item] < targets[item]:
                if not crowd.request_judgment(item):
                    targets[item] = crowd.valid[item]
        if is_final and not crowd.reopened:
            crowd.submit_short_hits()
        items, crowd.reopened = crowd.reopened, []
        is_final = is_final and bool(items)


def _request_adaptively(
    table: JudgmentTable, crowd: RecordedCrowd, order: list[int], audit_items: list[int], policy: AdaptivePolicy
) -> None:
    targets, is_requestable = [1] * len(table.items), np.zeros(len(table.items), bool)
    for item in audit_items:
        targets[item] = AUDIT_JUDGMENTS
    model, fitted_count = TableModel(table), 0
    started_count, stage_size = 0, max(8, len(order) // STAGE_COUNT)
    while True:
        opened_items, started_count = (
            order[started_count : started_count + stage_size],
            min(started_count + stage_size, len(order)),
        )
        _request_to_targets(crowd, opened_items, targets, is_final=False)
        is_requestable[opened_items], is_requestable[audit_items] = True, False
        judgments = crowd.get_untainted_judgments()
        if needs_refit(fitted_count, len(judgments)):
            model.fit_judgments(judgments)
            fitted_count = len(judgments)
        uncertainty, valid_counts = model.assess_judgments(judgments).doubt, np.array(crowd.valid)
        candidates = np.flatnonzero(
            is_requestable & (valid_counts < policy.cap) & (uncertainty > policy.uncertainty_threshold)
        )
        vote_count, has_gold = int(valid_counts.sum()), bool(table.gold)
        request_count = policy.compute_request_count(
            started_count=started_count,
            valid_count=vote_count,
            pending_count=0,
            overhead_count=crowd.paid_count - vote_count,
            has_gold=has_gold,
        )
        selected_items = candidates[np.argsort(-uncertainty[candidates], kind="stable")[:request_count]].tolist()
        if not selected_items and started_count == len(order):
            return _request_to_targets(crowd, [], targets, is_final=True)
        for item in selected_items:
            is_requestable[item] = crowd.request_judgment(item)
            targets[item] += is_requestable[item]


def _aggregate_labels(
    method: str, table: JudgmentTable, crowd: RecordedCrowd, target: int
) -> Iterator[AggregatedLabel]:
    judgments = crowd.get_untainted_judgments()
    if method != "model":
        weights = {worker_index: worker.weight for worker_index, worker in crowd.workers.items()}
        return aggregate_by_vote(method, table, judgments, weights, target)
    aggregated_labels = get_model_labels(table, compute_model_distribution(table, judgments))
    return (
        aggregated_label if judgment_count else AggregatedLabel("", 0.0)
        for aggregated_label, judgment_count in zip(aggregated_labels, judgments.count_per_item(), strict=True)
    )
