"""Derives a release's data files and metrics from its record."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

import msgspec

from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.releases import record
from crowdgold_core.formats.releases.data_files import DataFileWriter
from crowdgold_core.formats.releases.facts import count_record
from crowdgold_core.formats.releases.outcomes import ReleaseOutcomeCalculator
from crowdgold_core.formats.releases.reader import ProjectRecord, read_manifest
from crowdgold_core.formats.releases.record import ReleaseItem
from crowdgold_core.formats.releases.summary import ReleaseProjectSummary
from crowdgold_core.progress import ProgressCallback
from crowdgold_core.scoring.metrics.accumulator import compute_label_metrics
from crowdgold_core.scoring.metrics.records import Metrics, MetricsRecord
from crowdgold_core.scoring.metrics.serialization import round_floats
from crowdgold_core.scoring.outcome import Outcome
from crowdgold_core.scoring.span_metrics import compute_span_metrics


def derive_release(root: Path, output_directory: Path, progress: ProgressCallback) -> list[ReleaseProjectSummary]:
    """Read the record under `root`, and write the derived files under `output_directory`, which may equal `root`."""
    manifest = read_manifest(root)
    summaries: dict[str, ReleaseProjectSummary] = {}
    for directory_name in manifest.projects:
        project = ProjectRecord(root, directory_name)
        if (source := project.rules.source) and source not in summaries:
            raise UserError(
                f"{directory_name}/{record.RULES_FILE}: its source, {source}, is not a project of this release."
            )
        progress(0, len(project), f"Grading the work in {directory_name}")
        calculator = ReleaseOutcomeCalculator(project, summaries[source].settler if source else None)
        summaries[directory_name] = _derive_project(
            calculator, output_directory / directory_name, manifest.seed, progress
        )
    return list(summaries.values())


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: object) -> None:
    write_text(path, msgspec.json.format(msgspec.json.encode(value)).decode() + "\n")


def _derive_project(
    calculator: ReleaseOutcomeCalculator, output_directory: Path, seed: int, progress: ProgressCallback
) -> ReleaseProjectSummary:
    project, rules = calculator.project, calculator.project.rules
    output_directory.mkdir(exist_ok=True)
    record_counts = Counter[str]()
    with ExitStack() as exit_stack:
        writer = DataFileWriter(exit_stack, output_directory, calculator, seed)

        def iterate_records() -> Iterator[MetricsRecord]:
            for batch in calculator.iterate_batches():
                first_item, _ = batch[0]
                progress(first_item.number - 1, len(project), f"Counting the labels of {project.folder}")
                writer.write_batch(batch)
                count_record(record_counts, calculator, batch)
                yield from _build_metrics_records(
                    calculator, [(item, outcome) for item, outcome in batch if calculator.is_counted(item)]
                )

        metrics = compute_label_metrics(
            project.scheme, iterate_records(), reference=rules.earlier, audit_only=bool(rules.adaptive)
        )
    metrics = {
        "simulated": rules.simulated,
        "rule": rules.rule,
        **metrics,
        "spans": _compute_project_span_metrics(calculator),
    }
    write_json(output_directory / "figures.json", metrics | {"counts": dict(sorted(writer.counts.items()))})
    return ReleaseProjectSummary(calculator, metrics, writer.counts, record_counts)


def _build_metrics_records(
    calculator: ReleaseOutcomeCalculator, batch: list[tuple[ReleaseItem, Outcome]]
) -> Iterator[MetricsRecord]:
    # Gold and inheriting clauses have their sentence's label by design, so they are not compared with it.
    sentence_numbers = {
        item.number: item.sentence
        for item, outcome in batch
        if item.sentence and outcome.label and not (item.right or item.twin or item.single)
    }
    sentences = calculator.source.compute_outcomes_by_number(sentence_numbers.values()) if calculator.source else {}
    for item, outcome in batch:
        submitted_at = item.judgments[outcome.counted[-1].key].submitted_at if outcome.counted else ""
        finished_at = int(datetime.fromisoformat(submitted_at).timestamp()) if submitted_at else None
        sentence_label = sentences[item.sentence].label if item.number in sentence_numbers else ""
        yield MetricsRecord(item.genre, outcome, item.audit, finished_at, item.columns, sentence_label)


def _compute_project_span_metrics(calculator: ReleaseOutcomeCalculator) -> Metrics | None:
    if calculator.project.scheme.labels:
        return None
    items = (
        (item.number, item.text, outcome)
        for batch in calculator.iterate_batches()
        for item, outcome in batch
        if calculator.is_counted(item)
    )
    return round_floats(
        compute_span_metrics(calculator.project.scheme, items, lambda _: dict(enumerate(calculator.names)))
    )
