"""Measures how often the planner's forecast intervals cover held-out replays: `python benchmarks/planner.py`.

The "before" stage knows only the job size and, as the lead's assumption, the workers' accuracy rounded to the nearest
0.1. The "pilot" stage has no assumption, and observes three judgments for each of a seeded 15% of the items, and the
answers to gold.
"""

import argparse
from collections import Counter
from dataclasses import replace

import crowds
import numpy as np

from crowdgold_core.scoring.planning import (
    ASSUMED_ACCURACY_ERROR,
    Measurement,
    PlannedJob,
    compute_pair_agreement,
    estimate_mean,
    forecast_policies,
)
from crowdgold_core.scoring.replay import replay_policy


def build_plan_inputs(dataset: crowds.CrowdDataset, seed: int) -> dict[str, PlannedJob]:
    table, truth = dataset
    labels_by_item: dict[int, list[str]] = {}
    judgments = table.judgments.select_rows(np.random.default_rng(seed).permutation(len(table.judgments)))
    correct_labels = truth | {item: labels[0] for item, labels in table.gold.items()}
    # As in a project, the judgments of workers who fail the quiz are excluded.
    answers = {worker: [] for worker in range(len(table.workers))}
    rows = list(zip(judgments.item.tolist(), judgments.worker.tolist(), judgments.label.tolist(), strict=True))
    for item, worker, answer in rows:
        if item in table.gold:
            answers[worker].append(table.answers[answer][0] == correct_labels[item])
    for item, worker, answer in rows:
        if sum(quiz := answers[worker][:5]) >= 2 or not quiz:
            labels_by_item.setdefault(item, []).append(table.answers[answer][0])
    accuracy = np.mean([label == truth[item] for item in truth for label in labels_by_item.get(item, ())])
    items = [item for item in labels_by_item if item not in table.gold]
    pilot = [
        labels_by_item[item][:3] for item in items[: max(30, round(0.15 * len(items)))] if len(labels_by_item[item]) > 1
    ]
    gold_accuracies = [
        np.mean([label == correct_labels[item] for label in labels_by_item[item][:3]]) for item in table.gold
    ]
    label_counts = Counter(label for labels in pilot for label in labels)
    job = PlannedJob(len(items), len(table.labels), len(table.workers), has_gold=bool(table.gold))
    return {
        "before": replace(job, accuracy=Measurement(round(accuracy, 1), ASSUMED_ACCURACY_ERROR)),
        "pilot": replace(
            job,
            accuracy=estimate_mean(gold_accuracies, ASSUMED_ACCURACY_ERROR),
            agreement=estimate_mean([compute_pair_agreement(list(Counter(labels).values())) for labels in pilot]),
            shares=[label_counts[label] + 1 for label in table.labels],
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    seed = parser.parse_args().seed
    datasets_by_kind = {
        "real": {name: crowds.load_real_dataset(name) for name in crowds.DATASETS_WITH_FIVE_JUDGMENTS},
        "simulated": {f"{mean:.0%}": crowds.simulate_dataset(seed, mean_accuracy=mean) for mean in (0.75, 0.82, 0.9)},
    }
    coverage: dict[tuple[str, str], list[tuple[bool, bool, float]]] = {}
    for kind, datasets in datasets_by_kind.items():
        for name, (table, truth) in datasets.items():
            for stage, job in build_plan_inputs((table, truth), seed).items():
                for policy, policy_forecast in forecast_policies(job, seed).items():
                    if policy == "paper" and not table.gold:  # without gold it equals the default policy
                        continue
                    replay_result = replay_policy(table, policy, seed)
                    accuracy, judgment_count = (
                        crowds.compute_accuracy([verdict.label for verdict in replay_result.verdicts], truth),
                        sum(replay_result.bought),
                    )
                    (low, _, high), (min_judgments, _, max_judgments) = (
                        policy_forecast.accuracy,
                        policy_forecast.judgments,
                    )
                    coverage.setdefault((kind, stage), []).append(
                        (low <= accuracy <= high, min_judgments <= judgment_count <= max_judgments, high - low)
                    )
                    print(
                        f"{kind:9} {name:12} {stage:6} {policy:8} accuracy {accuracy:.3f} in {low:.3f} to {high:.3f};"
                        f" judgments {judgment_count:,} in {min_judgments:,.0f} to {max_judgments:,.0f}",
                        flush=True,
                    )
    for (kind, stage), rows in coverage.items():
        accuracies, costs, widths = zip(*rows, strict=True)
        print(
            f"{kind}, {stage}: accuracy held {sum(accuracies)} of {len(rows)} times (mean width {np.mean(widths):.2f}),"
            f" judgments {sum(costs)} of {len(rows)}"
        )


if __name__ == "__main__":
    main()
