"""Compares the crowd model with majority vote and crowd-kit's Dawid-Skene on real judgments, and times it on a million
simulated ones.

Run `python benchmarks/aggregation.py`. The Dawid-Skene columns are omitted unless crowd-kit is installed (`pip install
crowd-kit`).
"""

import importlib.util
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import crowds
import numpy as np

from crowdgold_core.formats.table_writers import write_csv
from crowdgold_core.scoring.aggregation.judgment_table import JudgmentTable
from crowdgold_core.scoring.aggregation.table_labels import compute_model_distribution, select_most_likely_labels
from crowdgold_core.scoring.policies.synthetic_crowd import SyntheticCrowd


def fit_dawid_skene(table: JudgmentTable) -> tuple[list[str], float]:
    """Return crowd-kit's label for each item of `table`, and the CPU seconds used."""
    import pandas as pd
    from crowdkit.aggregation import DawidSkene

    judgments = table.expand_selections(table.judgments)
    frame = pd.DataFrame({"task": judgments.item, "worker": judgments.worker, "label": judgments.label})
    start = time.process_time()
    labels = DawidSkene(n_iter=100).fit_predict(frame)
    return [table.labels[label] for label in labels.sort_index()], time.process_time() - start


def compute_majority_accuracy(table: JudgmentTable, truth: dict[int, str]) -> float:
    """Return the accuracy of majority vote against `truth`. A tie earns partial credit."""
    counts = table.count_labels(table.judgments).toarray()[list(truth)]
    is_top_label = counts == counts.max(axis=1, keepdims=True)
    is_correct = np.array(table.labels) == np.array(list(truth.values()))[:, None]
    return float(np.mean((is_top_label & is_correct).sum(axis=1) / is_top_label.sum(axis=1)))


def compute_metrics(table: JudgmentTable, truth: dict[int, str]) -> dict[str, float]:
    start = time.process_time()
    verdicts = list(select_most_likely_labels(compute_model_distribution(table, table.judgments), table.labels))
    seconds = time.process_time() - start
    confidence = np.array([verdicts[item].confidence for item in truth])
    is_correct = np.array([verdicts[item].label == label for item, label in truth.items()])
    metrics = {
        "majority": compute_majority_accuracy(table, truth),
        "model": is_correct.mean(),
        "confidence": confidence.mean(),
        "calibration": np.abs(np.bincount((confidence * 10).astype(int).clip(0, 9), confidence - is_correct)).sum()
        / len(is_correct),
        "seconds": seconds,
    }
    if importlib.util.find_spec("crowdkit"):
        labels, seconds = fit_dawid_skene(table)
        metrics |= {"Dawid-Skene": crowds.compute_accuracy(labels, truth), "its seconds": seconds}
    return metrics


def time_million_judgments() -> None:
    rng = np.random.default_rng(1)
    crowd = SyntheticCrowd(rng.uniform(0.4, 0.95, 100), np.ones((10, 10)), difficulty=1)
    judgments = crowd.generate_judgments(rng.integers(0, 10, 200_000), 0, 5, rng).judgments
    # Each of the 100 synthetic workers represents 50 workers with the same accuracy.
    rows = zip(
        judgments.item.tolist(),
        (judgments.worker * 50 + judgments.item % 50).tolist(),
        judgments.label.tolist(),
        strict=True,
    )
    with TemporaryDirectory() as directory:
        write_csv(path := Path(directory) / "judgments.csv", ["item", "worker", "label"], rows)
        for arguments in (["aggregate", path, "--method", "model"], ["aggregate", path], ["agreement", path]):
            command = [sys.executable, "-c", "from crowdgold.cli import main; main()", *arguments]
            usage_before = resource.getrusage(resource.RUSAGE_CHILDREN)
            subprocess.run(command, capture_output=True, check=True)
            usage_after = resource.getrusage(resource.RUSAGE_CHILDREN)
            seconds = usage_after.ru_utime + usage_after.ru_stime - usage_before.ru_utime - usage_before.ru_stime
            name = " ".join(word for word in arguments if isinstance(word, str))
            print(
                f"1,000,000 judgments, {name}: {seconds:.1f} s of CPU; peak so far"
                f" {usage_after.ru_maxrss / 1024:.0f} MB"
            )


def main() -> None:
    rows = {name: compute_metrics(*crowds.load_real_dataset(name)) for name in crowds.ALL_DATASETS}
    rows["mean"] = {key: np.mean([row[key] for row in rows.values()]) for key in rows["CF"]}
    rows["newsgroups"] = compute_metrics(*crowds.load_newsgroups_dataset())
    print(f"{'':13}", *(f"{key:>12}" for key in rows["mean"]))
    for name, row in rows.items():
        print(f"{name:13}", *(f"{value:12.3f}" for value in row.values()), flush=True)
    time_million_judgments()


if __name__ == "__main__":
    main()
