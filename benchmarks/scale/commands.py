"""Times each command and bulk job in a subprocess, while an annotator submits HITs and a lead polls the overview."""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random
from statistics import median

from annotation.models import Project
from benchmarks.scale.clients import InProcessAnnotator, create_client
from benchmarks.scale.study_builder import PROJECT_NAME, generate_phrase
from benchmarks.scale.timings import BenchmarkTiming, TimingsByName
from crowdgold_core.accounts.models import User

SUBMIT_INTERVAL_SECONDS = 0.2  # between the annotator's requests
MAX_PARSED_ROWS = 5_000  # for the parser and classifier, whose cost is linear in the row count
MAX_TRAINING_ROWS = 1_000
# Order matters: later commands depend on earlier ones. Bracketed entries run benchmarks.scale.steps.
COMMANDS = (
    *(
        "--help",
        "project list",
        "user list",
        f"project invite {PROJECT_NAME}",
        "check",
        "[figures]",
        f"report {PROJECT_NAME}",
    ),
    f"plan {PROJECT_NAME}",
    *(f"export {PROJECT_NAME} --format {name} --out {name}.txt" for name in ("sbhm", "csv", "judgments")),
    *(f"release {PROJECT_NAME} --out release", "verify release", "backup backup.zip", "[taint]", "[regrade]"),
    f"gold add {PROJECT_NAME} gold.csv",
    *("import more texts.csv", "project create more --corpus more"),
    *("import-annotations moved votes.csv --format table", "import-annotations more votes.csv --format table"),
    *("aggregate votes.csv", "agreement votes.csv", "clauses parsed.csv"),
    *("train trained.csv --encoders none --out model", "predict model parsed.csv"),
    *(f"project set {PROJECT_NAME} --judgments 4", "project delete moved --yes", "project delete more --yes"),
)


def time_commands(item_count: int, command_prefixes: tuple[str, ...]) -> TimingsByName:
    project = Project.objects.get(name=PROJECT_NAME)
    annotator, lead = InProcessAnnotator(project), create_client(User.objects.get(username="benchmark"))
    timings = {}
    with tempfile.TemporaryDirectory() as directory:
        _write_input_files(Path(directory), item_count, project.scheme.labels)
        for command in [candidate for candidate in COMMANDS if candidate.startswith(command_prefixes or "")]:
            process, started = _start_command(command, Path(directory)), time.perf_counter()
            submit_latencies, overview_latencies, next_submit_time = [0.0], [0.0], started
            while not (wait_result := os.wait4(process.pid, os.WNOHANG))[0]:
                if (now := time.perf_counter()) < next_submit_time:
                    time.sleep(0.01)
                    continue
                previous_hit = annotator.hit
                annotator.send_work_request()
                submit_latencies.append(time.perf_counter() - now)
                if previous_hit and not annotator.hit:
                    annotator.join_project()
                if len(submit_latencies) % 10 == 2:
                    now = time.perf_counter()
                    lead.get(f"/projects/{project.pk}/")
                    overview_latencies.append(time.perf_counter() - now)
                next_submit_time = time.perf_counter() + SUBMIT_INTERVAL_SECONDS
            _, status, usage = wait_result
            process.returncode = os.waitstatus_to_exitcode(status)
            note = (
                f"{usage.ru_maxrss >> 10} MiB; submit {median(submit_latencies) * 1000:.0f} ms, at worst"
                f" {max(submit_latencies) * 1000:.0f};"
                f" overview at worst {max(overview_latencies) * 1000:.0f}"
            )
            if process.returncode:
                note = f"FAILED: {Path(directory, 'output').read_text()[-300:]}"
            timings[command] = BenchmarkTiming(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, note)
            print(f"{item_count:,}: {command}: {timings[command]}", file=sys.stderr, flush=True)
    return timings


def _start_command(command: str, directory: Path) -> subprocess.Popen[bytes]:
    module = "benchmarks.scale.steps" if command.startswith("[") else "crowdgold"
    with (directory / "output").open("w") as output:
        return subprocess.Popen(
            [sys.executable, "-m", module, *command.strip("[]").split()],
            cwd=directory,
            env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
            stdout=output,
            stderr=output,
        )


def _write_input_files(directory: Path, item_count: int, labels: tuple[str, ...]) -> None:
    """Write the commands' input files. votes.csv and texts.csv each have `item_count` rows."""
    rng = Random(1)
    phrases = [generate_phrase(rng) for _ in range(1_000)]

    def build_text(n: int) -> str:
        return f"{phrases[n % 1000]}, and {phrases[n // 1000 % 1000]}."

    def generate_labelled_rows(first_index: int, rows: int) -> object:
        return ((f"t{n}", build_text(n), labels[n % 10]) for n in range(first_index, first_index + rows))

    votes = (
        (f"t{n // 3}", build_text(n // 3), f"w{n % 200}", labels[(n // 3 + (n % 7 == 0)) % 10])
        for n in range(item_count)
    )
    for name, columns, rows in (
        ("texts", "id text label", generate_labelled_rows(0, item_count)),
        ("gold", "id text label", generate_labelled_rows(0, 100)),
        ("parsed", "id text label", generate_labelled_rows(0, min(item_count, MAX_PARSED_ROWS))),
        ("trained", "id text label", generate_labelled_rows(0, min(item_count, MAX_TRAINING_ROWS))),
        ("votes", "item text worker label", votes),
    ):
        with (directory / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerow(columns.split())
            csv.writer(file).writerows(rows)  # type: ignore[arg-type]
