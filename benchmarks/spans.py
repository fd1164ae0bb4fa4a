"""Times the import, metrics and export of spans and links: `python -m benchmarks.spans [TEXTS...]`.

Three simulated annotators annotate each text, and their answers are imported from MAE files.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any


def time_call(description: str, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    start = time.perf_counter()
    result = function(*arguments, **options)
    print(f"  {description:<28}{time.perf_counter() - start:8.2f} s", flush=True)
    return result


def write_mae_files(directory: Path, text_count: int) -> None:
    from crowdgold.apps.simulation.services.span_truth import SpanAnswerSimulator
    from crowdgold.apps.system.demo.study import SENTIML_SENTENCES_PATH
    from crowdgold_core.formats.mae.writer import MaeWriter
    from crowdgold_core.schemes.loading import load_scheme

    scheme, rng = load_scheme("sentiml"), Random(1)
    truth, writer = SpanAnswerSimulator(scheme, SENTIML_SENTENCES_PATH), MaeWriter(scheme)
    directory.mkdir()
    for number, (text, correct_answer) in enumerate(rng.choices(list(truth.answers.items()), k=text_count)):
        for annotator in "abc":
            content = writer.format_annotation(
                f"{text} ({number})", truth.simulate_answer([correct_answer], text, 0.85, rng)
            )
            (directory / f"text{number}_{annotator}.xml").write_bytes(content.encode())


def measure_import_and_export(directory: Path, text_count: int) -> None:
    from crowdgold.apps.exports.services.exports.writer import export_project
    from crowdgold.apps.imports.services.projects import import_annotations
    from crowdgold_core.schemes.loading import load_scheme
    from quality.metrics.spans import compute_project_span_metrics

    print(f"{text_count:,} texts")
    write_mae_files(input_directory := directory / f"files-{text_count}", text_count)
    imported = time_call(
        "import MAE", import_annotations, str(text_count), [input_directory], "mae", scheme=load_scheme("sentiml")
    )
    time_call("agreement and corpus report", compute_project_span_metrics, imported.project)
    for format_name in ("jsonl", "parquet", "mae", "brat"):
        time_call(
            f"export {format_name}",
            export_project,
            imported.project,
            format_name,
            directory / f"{format_name}-{text_count}",
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        os.environ["CROWDGOLD_HOME"] = str(Path(directory, "home"))
        from crowdgold.runtime.startup import initialize_data_directory

        initialize_data_directory()
        for text_count in map(int, sys.argv[1:] or [1_000, 10_000]):
            measure_import_and_export(Path(directory), text_count)


if __name__ == "__main__":
    main()
