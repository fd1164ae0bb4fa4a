"""Datasets for the policy benchmarks: real judgments with ground truth, and simulated ones on the emotion corpus."""

import csv
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from crowdgold_core.formats.crowdflower import read_report
from crowdgold_core.formats.judgments import read_judgments
from crowdgold_core.formats.table_writers import write_csv
from crowdgold_core.scoring.aggregation.judgment_table import JudgmentTable
from crowdgold_core.scoring.policies.synthetic_crowd import SyntheticCrowd

DATA_DIRECTORY = Path(__file__).resolve().parents[2] / "shared" / "data"
DATASETS_WITH_FIVE_JUDGMENTS = ("CF", "CF_amt", "SP_amt", "ZenCrowd_all", "adult", "bluebird", "dog", "rte", "web")
ALL_DATASETS = tuple(sorted((*DATASETS_WITH_FIVE_JUDGMENTS, "MS", "product", "relevance")))

EMOTIONS = ("joy", "trust", "anticipation", "surprise", "sadness", "fear", "anger", "disgust", "other", "noemotion")
# Tafreshi and Diab (LREC 2018), Table 4, blogs: the distribution of crowd labels for each reference label.
CONFUSION_PERCENTAGES = {
    "joy": (81.4, 1.4, 5.2, 2.0, 1.6, 0.5, 0.1, 1.0, 0.1, 6.1),
    "surprise": (21.1, 0.0, 0.0, 47.4, 5.9, 2.5, 1.6, 1.6, 0.0, 19.4),
    "sadness": (3.3, 1.1, 3.3, 0.5, 74.3, 3.3, 1.1, 8.9, 0.0, 4.4),
    "fear": (2.5, 0.0, 0.8, 5.9, 4.2, 65.8, 2.5, 5.9, 0.8, 11.1),
    "anger": (1.6, 0.5, 1.6, 3.2, 9.2, 3.8, 53.5, 17.4, 0.0, 8.7),
    "disgust": (1.1, 0.0, 2.8, 0.5, 10.9, 1.7, 28.3, 47.9, 0.0, 5.7),
    "noemotion": (7.2, 1.1, 7.7, 2.4, 4.3, 1.1, 1.3, 3.8, 0.3, 70.3),
}

CrowdDataset = tuple[JudgmentTable, dict[int, str]]  # with the true label of each scored item


def read_csv_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def load_real_dataset(name: str) -> CrowdDataset:
    table, _ = read_judgments(DATA_DIRECTORY / "crowd-judgments" / name / "judgments.csv")
    truth = {
        row["item"]: row["label"] for row in read_csv_rows(DATA_DIRECTORY / "crowd-judgments" / name / "truth.csv")
    }
    return table, {index: truth[item] for index, item in enumerate(table.items) if item in truth}


def simulate_dataset(
    seed: int, *, mean_accuracy: float = 0.82, spammers: int = 20, workers: int = 200, gold: int = 500, step: int = 1
) -> CrowdDataset:
    """Simulate judgments of every `step`th sentence.

    Errors follow CONFUSION_PERCENTAGES, using its columns for the three labels that have no row.
    """
    rng = np.random.default_rng(seed)
    sentences = read_csv_rows(DATA_DIRECTORY / "emotion-corpus" / "sentences.csv")[::step]
    truth = rng.permutation([EMOTIONS.index(row["label"]) for row in sentences])
    confusion_matrix = np.array([CONFUSION_PERCENTAGES.get(label, (0,) * len(EMOTIONS)) for label in EMOTIONS], float)
    confusion_matrix = np.where(confusion_matrix.any(axis=1, keepdims=True), confusion_matrix, confusion_matrix.T)
    accuracy = rng.beta(mean_accuracy * 25, (1 - mean_accuracy) * 25, workers)
    accuracy[:spammers] = np.nan
    table = SyntheticCrowd(accuracy, confusion_matrix, difficulty=1.0).generate_judgments(truth, gold, 20, rng)
    return table, {item: str(truth[item]) for item in range(gold, len(truth))}


def compute_accuracy(labels: list[str], truth: dict[int, str]) -> float:
    """Return the accuracy of `labels` against `truth`. An item with no label counts as incorrect."""
    return sum(labels[item] == label for item, label in truth.items()) / len(truth)


def load_newsgroups_dataset() -> CrowdDataset:
    """Load the single-label answers, tainted ones included, of a real CrowdFlower job that was not used to tune any
    setting.
    """
    report = list(read_report(DATA_DIRECTORY / "exports" / "crowdflower" / "f505945_with_untrusted.csv"))
    with TemporaryDirectory() as directory:
        rows = ((row.unit, row.worker, row.ticks[0]) for row in report if len(row.ticks) == 1)
        write_csv(path := Path(directory) / "judgments.csv", ["item", "worker", "label"], rows)
        table, _ = read_judgments(path)
    truth = {row.unit: row.source["hidden_label"] for row in report}
    return table, {index: truth[item] for index, item in enumerate(table.items)}
