"""Writes one export. The file is written atomically, so a partial file is never visible."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from annotation.models import Project
from crowdgold.apps.exports.services.exports.judgments import build_judgments_table
from crowdgold.apps.exports.services.exports.standoff import STANDOFF_FORMATS, write_standoff
from crowdgold_core.atomic_files import atomic_write
from crowdgold_core.db.transactions import read_snapshot
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.results.corpus_tables import CorpusTableLayout, build_gold_table, build_undecided_table
from crowdgold_core.formats.results.entries import CorpusEntry
from crowdgold_core.formats.results.paper_layout import write_paper_layout
from crowdgold_core.formats.table_writers import write_csv, write_jsonl, write_parquet, write_xlsx
from crowdgold_core.progress import ProgressCallback, ignore_progress
from quality.selectors.corpus_entries import iterate_corpus_entries


class ExportFormat(NamedTuple):
    title: str
    suffix: str
    about: str
    get_unsupported_reason: Callable[[Project], str] = lambda project: ""  # empty if the project can use it


def _build_layout_check(unit: str, alternative_format: str) -> Callable[[Project], str]:
    def get_unsupported_reason(project: Project) -> str:
        if not project.scheme.label_attribute:
            return "This layout holds one label an item, and the project's scheme has more. Export jsonl."
        if (project.unit == Project.Unit.CLAUSE) != (unit == Project.Unit.CLAUSE):
            return (
                f"This layout holds {unit}s, and {project.name!r} judges {project.unit}s. Export {alternative_format}."
            )
        return ""

    return get_unsupported_reason


SBHM_DESCRIPTION = (
    "Tab-separated id, text, label and genre, like Tafreshi and Diab's (2018) corpus of "
    "sentences from blogs, headlines and movie reviews (SBHM)."
)
CBHM_DESCRIPTION = (
    "Tab-separated number, id, text, label and genre, like Tafreshi and Diab's (2018) corpus of "
    "clauses from blogs, headlines and movie reviews (CBHM)."
)
EXPORT_FORMATS = {
    "sbhm": ExportFormat("SBHM", ".txt", SBHM_DESCRIPTION, _build_layout_check("sentence", "cbhm")),
    "cbhm": ExportFormat("CBHM", ".txt", CBHM_DESCRIPTION, _build_layout_check("clause", "sbhm")),
    "csv": ExportFormat("CSV", ".csv", "The final corpus with votes, confidence and your own columns."),
    "xlsx": ExportFormat("Excel", ".xlsx", "The same, as a workbook."),
    "jsonl": ExportFormat("JSON Lines", ".jsonl", "The same, with every text kept exactly."),
    "parquet": ExportFormat("Parquet", ".parquet", "The same, for pandas and Hugging Face datasets."),
    "mae": ExportFormat("MAE 2.x", ".zip", "The task definition, and files for each annotator and the gold standard."),
    "mae-0.9": ExportFormat("MAE 0.9", ".zip", "The same for the older MAE, which has no discontinuous spans."),
    "brat": ExportFormat("brat", ".zip", "The configuration, and files for each annotator and the gold standard."),
    "judgments": ExportFormat("Judgments", ".csv", "Every judgment, gold and tainted ones too."),
    "undecided": ExportFormat("Undecided items", ".csv", "Judged and gold items that got no label, with the reason."),
}
TABLE_WRITERS = {"csv": write_csv, "xlsx": write_xlsx, "jsonl": write_jsonl, "parquet": write_parquet}


class ExportResult(NamedTuple):
    rows: int
    undecided: int = 0  # judged or gold, and left out of a gold corpus


def get_supported_formats(project: Project) -> dict[str, ExportFormat]:
    return {
        name: export_format
        for name, export_format in EXPORT_FORMATS.items()
        if not export_format.get_unsupported_reason(project)
    }


def validate_export_format(project: Project, format_name: str) -> ExportFormat:
    if format_name not in EXPORT_FORMATS:
        raise UserError(f"There is no format {format_name!r}. There are: {', '.join(get_supported_formats(project))}.")
    if reason := EXPORT_FORMATS[format_name].get_unsupported_reason(project):
        raise UserError(reason)
    return EXPORT_FORMATS[format_name]


def export_project(
    project: Project,
    name: str,
    path: Path,
    progress: ProgressCallback = ignore_progress,
    *,
    undecided_path: Path | None = None,
) -> ExportResult:
    """Write `project` to `path` in the format `name`.

    If `undecided_path` is given, any items that the gold corpus omits are written there.
    """
    validate_export_format(project, name)
    undecided: list[CorpusEntry] = []

    def iterate_decided_entries() -> Iterator[CorpusEntry]:
        for entry in iterate_corpus_entries(project, progress):
            if entry.judged.outcome.how:
                yield entry
            else:
                undecided.append(entry)

    with read_snapshot(), atomic_write(path) as temporary_path:
        project.refresh_from_db()
        columns = project.corpus.column_names
        layout = CorpusTableLayout(
            project.scheme, project.unit, project.rule, bool(project.adaptive), project.simulated, columns
        )
        if name == "judgments":
            row_count = write_csv(temporary_path, *build_judgments_table(project, progress))
        elif name == "undecided":
            undecided_entries = (
                entry for entry in iterate_corpus_entries(project, progress) if not entry.judged.outcome.how
            )
            row_count = write_csv(temporary_path, *build_undecided_table(layout, undecided_entries))
        elif name in STANDOFF_FORMATS:
            row_count = write_standoff(project, name, temporary_path, iterate_corpus_entries(project, progress))
        elif name in TABLE_WRITERS:
            row_count = TABLE_WRITERS[name](temporary_path, *build_gold_table(layout, iterate_decided_entries()))
        else:
            row_count = write_paper_layout(temporary_path, iterate_decided_entries())
        if not row_count:
            raise UserError(_describe_empty_export(project, name, len(undecided)))
        if undecided and undecided_path:
            with atomic_write(undecided_path) as temporary_undecided_path:
                write_csv(temporary_undecided_path, *build_undecided_table(layout, undecided))
    if undecided_path and not undecided:
        undecided_path.unlink(missing_ok=True)  # an earlier export's list would contradict this one
    return ExportResult(row_count, len(undecided))


def _describe_empty_export(project: Project, format_name: str, undecided_count: int) -> str:
    has_corpus_gold = project.gold_in_use.filter(item__document__isnull=False).exists()
    if not project.judgment_set.exists() and (format_name == "judgments" or not has_corpus_gold):
        return f"There is nothing to export: nobody has judged anything in {project.name!r} yet."
    if format_name == "undecided":
        return "There is nothing to export: every judged item has a label."
    return (
        f"There is nothing to export: no two trusted workers agree on any item yet ({undecided_count:,} are undecided)."
    )
