"""Compares training and prediction speed on the emotion corpus with a baseline scikit-learn pipeline.

Run from the repository root: `python benchmarks/classifying.py [--no-encoders]`. It starts with an empty cache, so it
takes about ten minutes with the encoders.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from crowdgold_core.scoring.splits import DEFAULT_SEED, assign_split

CORPUS = Path(__file__).resolve().parents[2] / "shared/data/emotion-corpus"
CROWDGOLD = [sys.executable, "-m", "crowdgold"]
BASELINE_TRAINING_SCRIPT = """
import csv, pickle, sys
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
rows = list(csv.DictReader(open(sys.argv[1], encoding="utf-8")))
model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LinearSVC())
pickle.dump(model.fit([row["text"] for row in rows], [row["label"] for row in rows]), open(sys.argv[2], "wb"))
"""
BASELINE_PREDICTION_SCRIPT = """
import csv, pickle, sys
texts = [row["text"] for row in csv.DictReader(open(sys.argv[2], encoding="utf-8"))]
labels = pickle.load(open(sys.argv[1], "rb")).predict(texts)
csv.writer(sys.stdout).writerows([("text", "label"), *zip(texts, labels)])
"""


def time_command(description: str, command: list[str | Path], output: Path) -> None:
    start = time.perf_counter()
    with output.open("w") as file:
        process = subprocess.Popen(command, stdout=file, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{description} failed")
    seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"  {description}: {seconds:.1f} s, {cpu:.1f} s of CPU, peak {usage.ru_maxrss // 1024} MB", flush=True)


def read_csv_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_split(split_name: str, path: Path) -> Path:
    rows = [row for row in read_csv_rows(CORPUS / "sentences.csv") if row["label"] != "other"]
    with path.open("w", encoding="utf-8", newline="") as file:
        split_rows = [
            (row["text"], row["label"]) for row in rows if assign_split(row["text"], DEFAULT_SEED) == split_name
        ]
        csv.writer(file).writerows([("text", "label"), *split_rows])
    return path


def measure_prediction(command: list[str | Path], test_path: Path, output: Path) -> None:
    truth = read_csv_rows(test_path)
    time_command(f"predict {len(truth):,} test sentences", [*command, test_path], output)
    correct_count = sum(
        prediction["label"] == row["label"] for prediction, row in zip(read_csv_rows(output), truth, strict=True)
    )
    print(f"  accuracy {100 * correct_count / len(truth):.1f}%")


def main(directory: Path) -> None:
    train_path, test_path = (
        write_split(split_name, directory / f"{split_name}.csv") for split_name in ("train", "test")
    )
    model, output = directory / "model", directory / "output"
    print("scikit-learn: tf-idf of words and word pairs, LinearSVC")
    time_command("train", [sys.executable, "-c", BASELINE_TRAINING_SCRIPT, train_path, model], output)
    measure_prediction([sys.executable, "-c", BASELINE_PREDICTION_SCRIPT, model], test_path, output)
    input_arguments = [CORPUS / "sentences.csv", "--clauses", CORPUS / "clauses.csv"]
    runs = {
        "sentences, the paper's features": [input_arguments[0], "--encoders", "none"],
        "sentences and clauses, the paper's features": [*input_arguments, "--encoders", "none"],
    }
    if "--no-encoders" not in sys.argv:
        runs["sentences and clauses, with encoders"] = input_arguments
    for run_index, (name, arguments) in enumerate(runs.items()):
        print(f"Crowdgold: {name}")
        os.environ["CROWDGOLD_CLASSIFIER_CACHE"] = str(directory / f"cache-{run_index}")
        for ordinal in ("first", "second"):
            time_command(f"train, the {ordinal} time", [*CROWDGOLD, "train", *arguments, "--out", model], output)
        measure_prediction([*CROWDGOLD, "predict", model], test_path, output)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
