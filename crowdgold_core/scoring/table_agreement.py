"""Every measure of agreement for a table of judgments."""

from collections import Counter
from typing import Any

from scipy import sparse

from crowdgold_core.scoring import agreement
from crowdgold_core.scoring.aggregation.judgment_table import JudgmentTable
from crowdgold_core.scoring.consensus import compute_decision

MEASURES = {"fleiss_kappa": agreement.compute_fleiss_kappa, "krippendorff_alpha": agreement.compute_krippendorff_alpha}
MAX_CONFUSED_PAIRS = 10


def compute_table_agreement(table: JudgmentTable) -> dict[str, Any]:
    judgments, top_counts, agreed_counts = table.judgments, Counter[str](), Counter[str]()
    for weighted_answers in table.iterate_weighted_answers(judgments, table.trust):
        decision = compute_decision(table.scheme, weighted_answers, len(weighted_answers))
        top_counts[decision.top] += 1
        agreed_counts[decision.top] += decision.agreeing >= 2
    acc2 = agreement.compute_acc2(top_counts, agreed_counts)
    counts, raters = table.count_labels(judgments), judgments.count_per_item() if table.is_multi_label else None

    metrics: dict[str, Any] = {"items": judgments.items, "judgments": len(judgments), "workers": len(table.workers)}
    labels: dict[str, dict[str, Any]] = {
        label: {"top": top_counts[label], "agreed": agreed_counts[label]} for label in table.labels
    }
    overall = {name: function(counts, raters=raters) for name, function in MEASURES.items()}
    for name, function in MEASURES.items():
        for label, estimate in zip(
            table.labels, agreement.compute_per_label(function, counts, raters=raters), strict=True
        ):
            labels[label][name] = estimate.value
    return metrics | {
        **{name: estimate.value for name, estimate in overall.items()},
        "intervals": {
            name: None if estimate.low is None else [estimate.low, estimate.high] for name, estimate in overall.items()
        },
        "undefined": {name: estimate.undefined for name, estimate in overall.items() if estimate.value is None},
        "acc2": acc2.by_label,
        "acc2_mean": acc2.mean,
        "acc2_overall": acc2.overall,
        "labels": labels,
        "confused": _find_confused_pairs(counts, table.labels),
    }


def _find_confused_pairs(counts: sparse.csr_array, labels: list[str]) -> list[dict[str, Any]]:
    pairs = sparse.triu(agreement.count_label_pairs(counts), k=1)
    most_frequent = sorted(zip((-pairs.data).tolist(), pairs.row, pairs.col, strict=True))[:MAX_CONFUSED_PAIRS]
    return [{"labels": [labels[first], labels[second]], "pairs": -count} for count, first, second in most_frequent]
