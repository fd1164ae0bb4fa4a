"""Measures how often the default policy's trust tests stop accurate workers, and how soon they detect random
answering.

Run `python benchmarks/trust_tests.py`.
"""

from dataclasses import replace
from random import Random
from statistics import fmean, median
from unittest.mock import patch

import crowds

from crowdgold_core.scoring.replay import replay_policy
from tests.helpers.worker_simulation import simulate_worker

WORKER_COUNT = 2_000
TURNING_WORKER_COUNT = 101
SEEDS = range(1, 4)


def print_stopped_worker_ratios() -> None:
    print("Share of workers stopped: default with 10 labels, default with 2 labels, paper")
    for accuracy, gold_count in ((0.9, 60), (0.85, 60), (0.8, 60), (0.705, 60), (0.5, 30), (0.1, 5)):
        ratios = []
        for policy, label_count in (("default", 10), ("default", 2), ("paper", 10)):
            rng = Random(1)
            histories = (simulate_worker(policy, label_count, accuracy, gold_count, rng) for _ in range(WORKER_COUNT))
            ratios.append(fmean(history.stopped for history in histories))
        print(f"  {accuracy:.1%} accurate, within {gold_count} gold:", *(f"{ratio:.1%}" for ratio in ratios))


def print_counted_random_hits() -> None:
    lengths = (3, 5, 8)
    print("Median of random HITs that stay counted after 40 good ones, for a worker who leaves after", *lengths)
    for label_count in (10, 3, 2):
        for accuracy in (1.0, 0.85):
            medians = []
            for length in lengths:
                rng = Random(1)
                arguments = ("default", label_count, accuracy, 999, rng, 40, length)
                histories = [simulate_worker(*arguments) for _ in range(TURNING_WORKER_COUNT)]
                medians.append(median(history.counted_random_hits for history in histories if history.random_hits))
            print(f"  {label_count} labels, {accuracy:.0%} accurate before:", *(f"{value:g}" for value in medians))


def print_real_crowd_costs() -> None:
    print("Judgments bought on real crowds, against the threshold alone, with 10% and 30% of the known items as gold")
    totals = {True: 0, False: 0}
    for name in crowds.ALL_DATASETS:
        table, truth = crowds.load_real_dataset(name)
        changes = []
        for gold_ratio in (0.1, 0.3):
            judgment_counts = {True: 0, False: 0}
            for seed in SEEDS:
                gold_items = Random(seed).sample(sorted(truth), round(gold_ratio * len(truth)))
                with_gold = replace(table, gold={item: (truth[item],) for item in gold_items})
                for is_enabled in judgment_counts:
                    with patch("crowdgold_core.scoring.screening.is_screening_enabled", return_value=is_enabled):
                        judgment_counts[is_enabled] += sum(replay_policy(with_gold, "default", seed).bought)
            changes.append(judgment_counts[True] / judgment_counts[False] - 1)
            totals = {is_enabled: totals[is_enabled] + count for is_enabled, count in judgment_counts.items()}
        print(f"  {name:13}", *(f"{change:+.1%}" for change in changes), flush=True)
    print(f"  {'all':13} {totals[True] / totals[False] - 1:+.1%}")


if __name__ == "__main__":
    print_stopped_worker_ratios()
    print_counted_random_hits()
    print_real_crowd_costs()
