"""Exports for MAE or brat: the task definition, and a directory for each annotator and for the gold standard."""

import shutil
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from annotation.models import Project
from crowdgold_core.batching import split_into_batches
from crowdgold_core.db import sql
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.annotators import GOLD_NAMES
from crowdgold_core.formats.annotations.names import reserve_unique_name, sanitize_file_name
from crowdgold_core.formats.annotations.records import GOLD_STANDARD
from crowdgold_core.formats.brat.writer import BratWriter
from crowdgold_core.formats.mae.writer import MaeWriter
from crowdgold_core.formats.results.entries import CorpusEntry
from crowdgold_core.schemes.answers import Answer, decode_answer
from crowdgold_core.schemes.scheme import Scheme
from quality.selectors.outcomes import OUTCOME_BATCH_SIZE

STANDOFF_FORMATS = ("mae", "mae-0.9", "brat")
SIMULATED_NOTICE = "Simulated workers made these annotations, or some of them.\n"
StandoffRenderer = Callable[[str, Answer], dict[str, str]]  # for a text and an answer, each file's suffix and content


def write_standoff(project: Project, format_name: str, path: Path, entries: Iterable[CorpusEntry]) -> int:
    """Write `entries` to the directory `path`, or to a zip if it ends in .zip, and return the number of texts.

    Tainted judgments are omitted.
    """
    if path.suffix != ".zip":
        return _write_directory(project, format_name, path, entries)
    with tempfile.TemporaryDirectory(dir=path.parent) as temporary_directory:
        text_count = _write_directory(project, format_name, Path(temporary_directory, format_name), entries)
        shutil.make_archive(str(path).removesuffix(".zip"), "zip", Path(temporary_directory, format_name))
    return text_count


def _write_directory(project: Project, format_name: str, output_directory: Path, entries: Iterable[CorpusEntry]) -> int:
    definitions, render_files = _create_standoff_renderer(project.scheme, format_name)
    output_directory.mkdir()
    for filename, content in (definitions | ({"SIMULATED": SIMULATED_NOTICE} if project.simulated else {})).items():
        (output_directory / filename).write_bytes(content.encode())
    used_names = {*GOLD_NAMES, "simulated", *map(str.casefold, definitions)}
    trusted_workers = project.workers.filter(tainted=False).order_by("pk").values_list("pk", "name")
    directory_names = {
        worker_id: reserve_unique_name(sanitize_file_name(worker_name), used_names)
        for worker_id, worker_name in trusted_workers
    }
    stems: set[str] = set()
    for batch in split_into_batches(entries, OUTCOME_BATCH_SIZE):
        answers: dict[int, dict[str, Answer]] = {entry.judged.item_id: {} for entry in batch}
        for item_id, worker_id, answer in sql.fetch_rows(
            "SELECT item_id, worker_id, answer FROM annotation_judgment"
            f" WHERE item_id IN ({sql.build_placeholders(list(answers))}) AND NOT superseded",
            list(answers),
        ):
            if worker_id in directory_names:
                answers[item_id][directory_names[worker_id]] = decode_answer(answer)
        for entry in batch:
            final_answer = entry.judged.outcome.answer
            answers_by_annotator = answers[entry.judged.item_id] | (
                {} if final_answer is None else {GOLD_STANDARD: final_answer}
            )
            stem = reserve_unique_name(sanitize_file_name(entry.id), stems) if answers_by_annotator else ""
            for annotator, answer in answers_by_annotator.items():
                (output_directory / annotator).mkdir(exist_ok=True)
                try:
                    files = render_files(entry.text, answer)
                except UserError as error:
                    raise UserError(f"Text {entry.id}, by {annotator}: {error}") from None
                for suffix, content in files.items():
                    (output_directory / annotator / f"{stem}{suffix}").write_bytes(content.encode())
    return len(stems)


def _create_standoff_renderer(scheme: Scheme, format_name: str) -> tuple[dict[str, str], StandoffRenderer]:
    if format_name == "brat":
        brat = BratWriter(scheme)
        definition = {"annotation.conf": brat.format_configuration()}
        return definition, lambda text, answer: {".txt": text, ".ann": brat.format_annotation(text, answer)}
    mae = MaeWriter(scheme, "0.9" if format_name == "mae-0.9" else "2")
    return {f"{sanitize_file_name(mae.task)}.dtd": mae.format_definition()}, lambda text, answer: {
        ".xml": mae.format_annotation(text, answer)
    }
