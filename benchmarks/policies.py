"""Measures accuracy against cost by replaying real crowds without gold, and a simulated crowd on the emotion corpus.

Run `python benchmarks/policies.py [--seeds 10] [--charts docs/images]`.

Cost is judgments per item, including gold and tainted ones. An item with no label counts as incorrect.
"""

import argparse
from pathlib import Path
from typing import Any

import crowds
import numpy as np
import pygal
from pygal.style import CleanStyle

from crowdgold_core.scoring.policies.adaptive import AdaptivePolicy
from crowdgold_core.scoring.replay import replay_policy

CostAccuracyPoint = tuple[float, float]  # cost, accuracy


def measure_policy(crowd: crowds.CrowdDataset, seeds: int, policy: str, **policy_settings: Any) -> CostAccuracyPoint:
    table, truth = crowd
    runs = [replay_policy(table, policy, seed, **policy_settings) for seed in range(1, seeds + 1)]
    cost = np.mean([sum(run.bought) for run in runs]) / (len(table.items) - len(table.gold))
    return float(cost), float(
        np.mean([crowds.compute_accuracy([verdict.label for verdict in run.verdicts], truth) for run in runs])
    )


def report_mean(title: str, points: list[CostAccuracyPoint]) -> CostAccuracyPoint:
    """Print and return the mean cost and accuracy of `points`."""
    cost, accuracy = np.mean(points, axis=0).tolist()
    print(
        f"{title:26} {accuracy:.4f} at {cost:.3f}  ",
        *(f"{dataset_accuracy:.3f}" for _, dataset_accuracy in points),
        flush=True,
    )
    return cost, accuracy


def compute_curves(
    datasets: list[crowds.CrowdDataset], seed_count: int, fixed_policy: str, budgets: list[float | None]
) -> dict[str, list[CostAccuracyPoint]]:
    def measure_datasets(title: str, policy: str, **policy_settings: Any) -> CostAccuracyPoint:
        return report_mean(
            title, [measure_policy(dataset, seed_count, policy, **policy_settings) for dataset in datasets]
        )

    return {
        fixed_policy: [
            measure_datasets(f"{fixed_policy}, {n} an item", fixed_policy, judgments=n) for n in (1, 2, 3, 4, 5)
        ],
        "adaptive": [
            measure_datasets(f"adaptive, {budget or 'default'}", "adaptive", adaptive=AdaptivePolicy(budget))
            for budget in budgets
        ],
    }


def render_chart(title: str, lines: dict[str, list[CostAccuracyPoint]], path: Path) -> None:
    axes = {"x_title": "Judgments an item", "y_title": "Accuracy", "legend_at_bottom": True}
    chart = pygal.XY(title=title, width=640, height=400, js=[], style=CleanStyle(background="white"), **axes)
    chart.uuid = path.stem
    for name, points in lines.items():
        chart.add(name, [(round(cost, 3), round(accuracy, 4)) for cost, accuracy in points])
    chart.render_to_file(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--charts", type=Path, help="a folder for the two charts")
    options = parser.parse_args()

    print("Real:", *crowds.DATASETS_WITH_FIVE_JUDGMENTS)
    real_curves = compute_curves(
        list(map(crowds.load_real_dataset, crowds.DATASETS_WITH_FIVE_JUDGMENTS)),
        options.seeds,
        "majority",
        [1.5, 2, None, 3, 4],
    )
    print("Real, with no part in choosing the policy's settings: MS relevance newsgroups")
    datasets = [crowds.load_real_dataset("MS"), crowds.load_real_dataset("relevance"), crowds.load_newsgroups_dataset()]
    report_mean("majority, 5 an item", [measure_policy(dataset, 3, "majority", judgments=5) for dataset in datasets])
    report_mean("adaptive, default", [measure_policy(dataset, 3, "adaptive") for dataset in datasets])

    print("Simulated: three crowds of 200, with 20 who click at random and the rest 82% accurate on average")
    simulated_curves = compute_curves(
        [crowds.simulate_dataset(seed) for seed in (1, 2, 3)], 1, "paper", [1.5, None, 2.5, 3.5]
    )
    for mean, spammers in ((0.72, 20), (0.9, 0)):
        print(f"Simulated: {spammers} who click at random and the rest {mean:.0%} accurate")
        datasets = [crowds.simulate_dataset(seed, mean_accuracy=mean, spammers=spammers) for seed in (1, 2, 3)]
        for policy in ("paper", "adaptive"):
            report_mean(policy, [measure_policy(dataset, 1, policy) for dataset in datasets])
    if options.charts:
        render_chart("Nine real crowds, no gold", real_curves, options.charts / "cost-real.svg")
        render_chart("Simulated crowd on the emotion corpus", simulated_curves, options.charts / "cost-simulated.svg")


if __name__ == "__main__":
    main()
