"""Writes a release atomically: its record from one snapshot, and then the files that are derived from it."""

import shutil
import tempfile
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from django.utils import timezone
from django.utils.text import slugify

from annotation.models import Project
from crowdgold.apps.exports.selectors.release_projects import include_source_projects
from crowdgold.apps.exports.services.releases.items import ItemNumbering, iterate_release_items
from crowdgold.apps.exports.services.releases.project_settings import build_release_settings
from crowdgold.apps.exports.services.releases.workers import build_release_workers
from crowdgold_core.atomic_files import atomic_write
from crowdgold_core.db.transactions import read_snapshot
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.names import reserve_unique_name, sanitize_file_name
from crowdgold_core.formats.releases import record
from crowdgold_core.formats.releases.checksums import CHECKSUM_FILE, compute_file_digest, write_checksums
from crowdgold_core.formats.releases.derivation import derive_release, write_json
from crowdgold_core.formats.releases.documents import write_documents
from crowdgold_core.formats.releases.summary import ReleaseProjectSummary
from crowdgold_core.formats.table_writers import encode_json_line
from crowdgold_core.progress import ProgressCallback, ignore_progress
from crowdgold_core.scoring.rule_versions import CURRENT_RULE_VERSIONS
from crowdgold_core.scoring.splits import DEFAULT_SEED
from quality.services import crowd_model
from quality.services.recomputation import process_pending_recomputations

MAX_DIRECTORY_NAME_LENGTH = 60


class ReleaseResult(NamedTuple):
    summaries: list[ReleaseProjectSummary]
    fingerprint: str
    methods: list[str]  # a paragraph a project, in Markdown


def create_release(
    projects: Iterable[Project], path: Path, seed: int = DEFAULT_SEED, progress: ProgressCallback = ignore_progress
) -> ReleaseResult:
    """Write a release of `projects` to the directory `path`, or to a zip if it ends in .zip. `seed` seeds the split."""
    selected_projects = include_source_projects(projects)
    if path.is_file():
        raise UserError(f"{path} exists already, and a release never replaces anything. Name a new path.")
    with atomic_write(path) as temporary_path:
        if path.suffix.lower() != ".zip":
            return _write_directory(selected_projects, temporary_path, seed, progress)
        with tempfile.TemporaryDirectory(dir=temporary_path.parent) as temporary_directory:
            name = sanitize_file_name(path.stem)
            result = _write_directory(selected_projects, Path(temporary_directory, name), seed, progress)
            progress(0, 0, "Packing")
            Path(shutil.make_archive(str(temporary_path), "zip", temporary_directory, name)).replace(temporary_path)
        return result


def _write_directory(projects: list[Project], root: Path, seed: int, progress: ProgressCallback) -> ReleaseResult:
    for project in projects:
        process_pending_recomputations(
            project
        )  # so that derived gold follows its source, and the count of unfinished items is current
        project.refresh_from_db()
        # So that the project's pages and exports show the labels of the release.
        if project.rule == Project.Aggregation.MODEL and not crowd_model.is_fit_current(project):
            crowd_model.refit_crowd_model(project)
    with read_snapshot():
        current_projects = include_source_projects(Project.objects.get(pk=project.pk) for project in projects)
        used_names: set[str] = set()
        directory_names = {
            project.pk: reserve_unique_name(_get_directory_name(project), used_names) for project in current_projects
        }
        numberings = {project.pk: ItemNumbering(project) for project in current_projects}
        for project in current_projects:
            _write_record(project, root / directory_names[project.pk], directory_names, numberings, progress)
    today = f"{timezone.now():%Y-%m-%d}"
    rule_versions = CURRENT_RULE_VERSIONS._asdict()
    manifest = record.ReleaseManifest(
        record.FORMAT_VERSION, version("crowdgold"), today, seed, [*directory_names.values()], rule_versions
    )
    write_json(root / record.MANIFEST_FILE, manifest)
    summaries = derive_release(root, root, progress)
    for summary in summaries:
        if not summary.counts["decided"]:
            raise UserError(f"There is nothing to release: no item of {summary.rules.name!r} has a label yet.")
    methods = write_documents(root, manifest, summaries)
    write_checksums(root)
    return ReleaseResult(summaries, compute_file_digest(root / CHECKSUM_FILE), methods)


def _get_directory_name(project: Project) -> str:
    return sanitize_file_name(slugify(project.name)[:MAX_DIRECTORY_NAME_LENGTH]).strip("_-") or f"{project.unit}s"


def _write_record(
    project: Project,
    output_directory: Path,
    directory_names: Mapping[int, str],
    numberings: Mapping[int, ItemNumbering],
    progress: ProgressCallback,
) -> None:
    release_settings, workers = build_release_settings(project, directory_names), build_release_workers(project)
    pseudonyms = {worker_id: worker.pseudonym for worker_id, worker in workers.items()}
    write_json(output_directory / record.RULES_FILE, release_settings)
    for element in project.scheme_versions.all():
        write_json(output_directory / record.SCHEME_FILE_TEMPLATE.format(element.number), element.scheme)
    _write_lines(output_directory / record.WORKERS_FILE, workers.values())
    sentence_numbering = numberings[project.source_id] if project.source_id else None
    items = iterate_release_items(
        project, numberings[project.pk], sentence_numbering, pseudonyms, release_settings.earlier.columns, progress
    )
    _write_lines(output_directory / record.ITEMS_FILE, items)
    if project.rule == Project.Aggregation.MODEL:
        model = (
            crowd_model.is_fit_current(project) and crowd_model.get_stored_model(project)
        ) or crowd_model.compute_model_state(project)
        _write_lines(
            output_directory / record.MODEL_FILE,
            [model | {"workers": [pseudonyms[element] for element in model["workers"]]}],
        )


def _write_lines(path: Path, rows: Iterable[object]) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        file.writelines(map(encode_json_line, rows))
