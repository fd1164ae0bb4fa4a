"""Runs the whole emotion study by commands, against simulated workers who include every cheap strategy.

python -m benchmarks.study                             # on SQLite
python -m tests.services python -m benchmarks.study    # on PostgreSQL, with Celery's worker and scheduler beside it
"""

import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SENTENCES = Path(__file__).resolve().parents[2] / "shared/data/emotion-corpus/sentences.csv"
STRATEGIES = ("constant", "turn", "turn-and-quit", "watch-trust", "dodge", "collude", "expire")
SIMULATION_ARGUMENTS = (
    *("--truth", SENTENCES, "--workers", "200", "--spammers", "20", "--accuracy", "0.85", "--seed", "1"),
    *(argument for strategy in STRATEGIES for argument in ("--strategy", f"{strategy}=6")),
)
CROWDGOLD = [sys.executable, "-m", "crowdgold"]


def build_environment(directory: Path) -> dict[str, str]:
    return {**os.environ, "CROWDGOLD_HOME": str(directory / "home")}


def run_command(directory: Path, *arguments: object) -> str:
    command = [*CROWDGOLD, *map(str, arguments)]
    start = time.perf_counter()
    result = subprocess.run(command, cwd=directory, env=build_environment(directory), capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{result.stdout}{result.stderr}")
    print(f"{time.perf_counter() - start:7.1f} s  {' '.join(command[3:6])}", flush=True)
    return result.stdout


@contextmanager
def run_celery(directory: Path) -> Iterator[None]:
    """Run the task worker and the scheduler, if REDIS_URL is set."""
    names = ("worker", "scheduler") if os.environ.get("REDIS_URL") else ()
    processes = [subprocess.Popen([*CROWDGOLD, name], env=build_environment(directory)) for name in names]
    try:
        yield
    finally:
        for process in processes:
            process.terminate()
            process.wait()


def export_rows(directory: Path, name: str, format_name: str) -> list[dict[str, str]]:
    run_command(directory, "export", name, "--format", format_name, "--out", "export.csv")
    with (directory / "export.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def print_scores(directory: Path, name: str, truth: dict[str, str]) -> None:
    """Print the accuracy and agreement of project `name`.

    A clause is compared with its sentence's label, because `truth` has no clause labels.
    """
    run_command(directory, "export", name, "--format", name, "--out", f"{name}.txt")
    rows = [line.split("\t") for line in (directory / f"{name}.txt").read_text(encoding="utf-8").splitlines()]
    correct_count = sum(truth[row[-4].split("_")[0]] == row[-2] for row in rows)
    judgments = export_rows(directory, name, "judgments")
    tainted_count = sum(row["tainted"] == row["counted"] == "true" for row in judgments)
    report = json.loads(run_command(directory, "report", name, "--json"))
    queued_count = report["waiting"]["disagreements"]
    print(f"{name}: of {report['items']:,} items, {len(rows):,} exported and {queued_count:,} queued for adjudication;")
    print(f"  {correct_count / len(rows):.2%} of labels equal the truth; kappa {report['fleiss_kappa']:.3f};")
    print(f"  {report['judgments']:,} judgments, {tainted_count} tainted ones counted", flush=True)


def main() -> None:
    with SENTENCES.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    truth = {row["sentence_id"]: row["label"] for row in rows}
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        with (directory / "gold.csv").open("w", newline="", encoding="utf-8") as file:
            gold = [(row["text"], row["label"]) for row in random.Random(1).sample(rows, 500)]
            csv.writer(file).writerows([("text", "label"), *gold])
        run_command(directory, "import", "bhm", SENTENCES)
        levels = (("sbhm", "sentence", ["gold.csv"]), ("cbhm", "clause", ["--from-project", "sbhm"]))
        with run_celery(directory):
            for name, unit, gold_source in levels:
                settings = ("--corpus", "bhm", "--scheme", "plutchik8", "--unit", unit)
                run_command(directory, "project", "create", name, *settings)
                print(run_command(directory, "gold", "add", name, *gold_source), end="")
                print(run_command(directory, "simulate", name, *SIMULATION_ARGUMENTS), end="")
                print_scores(directory, name, truth)
            print(run_command(directory, "check"), end="")


if __name__ == "__main__":
    main()
