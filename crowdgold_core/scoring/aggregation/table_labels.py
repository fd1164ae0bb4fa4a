"""Aggregates a label for each item of a judgment table, by any of the methods."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from crowdgold_core.schemes.answers import LABEL_SEPARATOR
from crowdgold_core.scoring import trust
from crowdgold_core.scoring.aggregation.encoded_judgments import UNKNOWN, EncodedJudgments, ProbabilityArray
from crowdgold_core.scoring.aggregation.judgment_table import JudgmentTable
from crowdgold_core.scoring.aggregation.multi_label import select_aggregated_labels
from crowdgold_core.scoring.aggregation.table_model import TableModel
from crowdgold_core.scoring.aggregation.voting import (
    TIE_TOLERANCE,
    AggregatedLabel,
    aggregate_votes,
    vote_for_top_label,
)
from crowdgold_core.scoring.consensus import compute_decision


def aggregate_by_vote(
    method: str, table: JudgmentTable, judgments: EncodedJudgments, weights: Mapping[int, float], target: int = 2
) -> Iterator[AggregatedLabel]:
    """Yield each item's label under `method`. Under acc2, a single judgment gives a label only if `target` is 1."""
    vote_function = aggregate_votes if table.is_per_label else vote_for_top_label
    for weighted_answers in table.iterate_weighted_answers(judgments, weights):
        if method == "acc2":
            decision = compute_decision(table.scheme, weighted_answers, target)
            yield AggregatedLabel(decision.label, decision.confidence)
        else:
            yield vote_function(table.scheme, weighted_answers, weighted=method == "trust")


def compute_model_distribution(table: JudgmentTable, judgments: EncodedJudgments) -> ProbabilityArray:
    model = TableModel(table)
    model.fit_judgments(judgments)
    return model.assess_judgments(judgments).distribution


def get_model_labels(table: JudgmentTable, distribution: ProbabilityArray) -> Iterator[AggregatedLabel]:
    """Yield each item's label from `distribution`, the result of `compute_model_distribution` for `table`."""
    if table.is_per_label:
        return select_aggregated_labels(table.scheme, distribution)
    return select_most_likely_labels(distribution, table.labels)


def get_gold_label(table: JudgmentTable, item: int) -> AggregatedLabel:
    """Return the gold of `item`: all its labels in a multi-label table, and otherwise the first that it accepts."""
    labels = table.gold[item]
    return AggregatedLabel(LABEL_SEPARATOR.join(sorted(labels)) if table.is_per_label else labels[0], 1.0)


def select_most_likely_labels(distribution: ProbabilityArray, labels: Sequence[str]) -> Iterator[AggregatedLabel]:
    max_probabilities = distribution.max(axis=1)
    tied = (distribution >= max_probabilities[:, None] - TIE_TOLERANCE).sum(axis=1) > 1
    for top_index, confidence, is_tied in zip(
        distribution.argmax(axis=1).tolist(), max_probabilities.tolist(), tied.tolist(), strict=True
    ):
        yield AggregatedLabel(labels[top_index], confidence, is_tied)


def filter_trusted_judgments(table: JudgmentTable, threshold: int) -> tuple[EncodedJudgments, dict[int, float]]:
    """Return the judgments of workers who reach `threshold` on the gold of `table`, and each worker's weight."""
    judgments, correct_answers = table.judgments, table.get_correct_answers()
    gold_judgments = judgments.select_rows(table.get_true_labels()[judgments.item] != UNKNOWN)
    is_correct = [
        answer in correct_answers[item]
        for item, answer in zip(gold_judgments.item.tolist(), gold_judgments.label.tolist(), strict=True)
    ]
    gold_counts = np.bincount(gold_judgments.worker, minlength=len(table.workers)).tolist()
    credits = (
        np.bincount(gold_judgments.worker[is_correct], minlength=len(table.workers)) * trust.FULL_CREDIT
    ).tolist()
    tainted = np.array([trust.is_tainted(*counts, threshold) for counts in zip(credits, gold_counts, strict=True)])
    return judgments.select_rows(~tainted[judgments.worker]), dict(
        enumerate(map(trust.compute_vote_weight, credits, gold_counts))
    )
