"""Imports annotations into a project. Invalid files change nothing."""

from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from django.db import DatabaseError

from annotation.models import Project
from annotation.models.projects import MAX_JUDGMENTS
from annotation.permissions import can_manage_project
from annotation.services.assignment.lock import lock_project
from annotation.services.project_deletion import soft_delete_project
from annotation.services.project_purge import purge_project
from annotation.services.projects import create_items, create_project
from annotation.services.scheme_versions import revise_scheme
from corpus.models import Corpus
from corpus.services.corpora import (
    create_corpus,
    delete_corpus,
    get_import_lock_path,
    validate_corpus_name,
    validate_language_tag,
)
from corpus.services.documents import get_text_row_error
from corpus.services.imports import add_texts
from crowdgold.apps.imports.selectors.item_matching import match_items
from crowdgold.apps.imports.services.judgments import AnnotationImportCounts, store_dataset
from crowdgold_core import limits
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import audit
from crowdgold_core.db.transactions import write_transaction
from crowdgold_core.exceptions import UserError
from crowdgold_core.file_locks import file_lock
from crowdgold_core.formats.annotations.imported_dataset import ImportedDataset, ImportedText
from crowdgold_core.formats.annotations.names import reserve_unique_name
from crowdgold_core.formats.annotations.readers import read_imported_dataset
from crowdgold_core.progress import ProgressCallback, ignore_progress
from crowdgold_core.schemes.scheme import Scheme
from quality.services.recomputation import process_pending_recomputations

IN_PROGRESS_SUFFIX = " (being imported)"
MAX_ROWS_PER_TRANSACTION = 5_000  # texts and judgments that one transaction may add to a project in which people work


class AnnotationImportResult(NamedTuple):
    project: Project
    texts: int
    stored: AnnotationImportCounts
    notes: list[str]

    def __str__(self) -> str:
        counts = self.stored
        parts = {"gold item": counts.gold, "adjudicated answer": counts.rulings}
        extras_text = " and ".join(_pluralize_count(count, noun) for noun, count in parts.items() if count)
        kept_text = _pluralize_count(counts.kept_decisions, "adjudication or gold decision")
        return (
            f"Imported {_pluralize_count(counts.judgments, 'judgment')} of {_pluralize_count(self.texts, 'text')}"
            f" by {_pluralize_count(counts.annotators, 'annotator')} into"
            f" {self.project.name}{extras_text and f', with {extras_text}'}."
            + (f" {counts.revised:,} of them revise earlier ones." if counts.revised else "")
            + (f" {counts.known:,} more were there already." if counts.known else "")
            + (f" Kept {kept_text} of a lead from which the files differ." if counts.kept_decisions else "")
        )


def validate_import_target(name: str, actor: User | None, language: str | None = None) -> Project | None:
    """Return the project named `name`, or None if there is none.

    Raises `UserError` if `actor` may not import into it.
    """
    validate_language_tag(language or "en")
    project = Project.objects.filter(name=validate_corpus_name(name)).first()
    if project and actor and not can_manage_project(actor, project.pk):
        raise UserError(f"Someone else has a project named {project.name!r}. Choose another name.")
    if project and (project.simulated or not project.ready):
        reason = "holds simulated work" if project.simulated else "is still being set up"
        raise UserError(f"{project.name!r} {reason}. Import into a new project.")
    if project and language and validate_language_tag(language) != project.corpus.language:
        raise UserError(f"{project.name!r} is in {project.corpus.language}, not {language}. Import into a new project.")
    return project


def import_annotations(
    name: str,
    paths: Sequence[Path],
    format_name: str,
    *,
    scheme: Scheme | None = None,
    language: str | None = None,
    question: str | None = None,
    actor: User | None = None,
    progress: ProgressCallback = ignore_progress,
) -> AnnotationImportResult:
    """Import `paths` into the project `name`, creating it and its corpus if the name is new. It is idempotent."""
    name = validate_corpus_name(name)
    with file_lock(get_import_lock_path(f"annotations for {name}")):
        project = validate_import_target(name, actor, language)
        if project and scheme and not scheme.layer.keys() <= project.scheme.layer.keys():
            raise UserError(f"{name!r} has another scheme, {project.scheme.name}. Import into a new project.")
        progress(0, 0, "Reading the files")
        dataset = read_imported_dataset(paths, format_name, project.scheme if project else scheme, question)
        for text in dataset.texts:
            if error := get_text_row_error(text.id, text.text or "", "") or _describe_nul_error(text):
                raise UserError(f"{text.place} {error}.")
        if project:
            counts = _import_into_existing_project(project, dataset, actor, progress)
        else:
            project, counts = _import_into_new_project(name, dataset, language or "en", actor, progress)
    audit.record_event(actor, "annotations.imported", project.pk, format=format_name, judgments=counts.judgments)
    progress(0, 0, "Counting judgments")
    process_pending_recomputations(project)
    return AnnotationImportResult(project, len(dataset.texts), counts, dataset.notes)


def _import_into_new_project(
    name: str, dataset: ImportedDataset, language: str, actor: User | None, progress: ProgressCallback
) -> tuple[Project, AnnotationImportCounts]:
    """Build the project under a temporary name.

    The transactions are short, so that other projects' annotators are not blocked.
    """
    if not dataset.texts:
        raise UserError("The files hold no text to import.")
    temporary_name = name[: limits.MAX_NAME_LENGTH - len(IN_PROGRESS_SUFFIX)].rstrip() + IN_PROGRESS_SUFFIX
    _delete_partial_import(temporary_name)
    try:
        corpus = create_corpus(temporary_name, language, actor)
        add_texts(corpus, map(_build_corpus_row, dataset.texts))
        unit = Project.Unit.DOCUMENT if dataset.scheme.has_spans else Project.Unit.SENTENCE
        project = create_project(
            temporary_name, corpus, dataset.scheme, unit, judgments=_infer_judgments_per_item(dataset)
        )
        create_items(project, progress, mark_ready=False)
        item_ids = array("q", project.items.order_by("document_id").values_list("pk", flat=True).iterator())
        counts = store_dataset(project, dataset, item_ids, actor, progress, allow_lower_targets=True)
        with lock_project(project.pk):
            if Project.objects.filter(name=name).exists():
                raise UserError(f"A project named {name!r} was made meanwhile. Import again to add to it.")
            used_names = {corpus_name.casefold() for corpus_name in Corpus.objects.values_list("name", flat=True)}
            Corpus.objects.filter(pk=corpus.pk).update(
                name=reserve_unique_name(temporary_name.removesuffix(IN_PROGRESS_SUFFIX), used_names)
            )
            project.name, project.ready = name, True
            project.save(update_fields=["name", "ready"])
            project.leads.add(*[actor] if actor else ())
    except BaseException:
        with suppress(DatabaseError):  # the next import under this name deletes it
            _delete_partial_import(temporary_name)
        raise
    return project, counts


def _delete_partial_import(temporary_name: str) -> None:
    for project in Project.objects.filter(name=temporary_name, ready=False):
        soft_delete_project(project, None)
        purge_project(project)
    for corpus in Corpus.objects.filter(name=temporary_name):
        delete_corpus(corpus, None)


def _import_into_existing_project(
    project: Project, dataset: ImportedDataset, actor: User | None, progress: ProgressCallback
) -> AnnotationImportCounts:
    """Add `dataset` to `project`.

    All validation comes first; a large import is then stored in batches, and resumes if repeated.
    """
    item_ids = match_items(project, dataset.texts)

    def iterate_new_texts() -> Iterator[ImportedText]:
        return (text for text, item_id in zip(dataset.texts, item_ids, strict=True) if not item_id)

    if not all(item_ids):
        if unmatched_text := next(
            (text for text in iterate_new_texts() if text.text is None or project.unit == Project.Unit.CLAUSE), None
        ):
            raise UserError(
                f"{unmatched_text.place}: {project.name!r} has no item {unmatched_text.id or unmatched_text.text!r}."
            )
        if actor and not actor.is_admin and project.corpus.owner_id != actor.pk:
            raise UserError(
                f"{next(iterate_new_texts()).place} is a new text, and only the corpus's owner can add texts to it."
            )
        add_texts(project.corpus, map(_build_corpus_row, iterate_new_texts()))
        create_items(project)
        item_ids = match_items(project, dataset.texts)
    is_small = (
        len(dataset.texts) <= MAX_ROWS_PER_TRANSACTION
        and sum(1 + len(text.judgments) for text in dataset.texts) <= MAX_ROWS_PER_TRANSACTION
    )
    with write_transaction() if is_small else nullcontext():
        revise_scheme(project, dataset.scheme, actor)
        return store_dataset(project, dataset, item_ids, actor, progress, allow_lower_targets=False)


def _build_corpus_row(text: ImportedText) -> tuple[str, str, str, dict[str, str]]:
    columns = dict(text.columns)
    genre = columns.pop("genre") if 0 < len(columns.get("genre", "")) <= limits.MAX_NAME_LENGTH else ""
    return text.id, text.text or text.id, genre, columns


def _describe_nul_error(text: ImportedText) -> str:
    return "holds a NUL character" if any("\0" in name + value for name, value in text.columns.items()) else ""


def _infer_judgments_per_item(dataset: ImportedDataset) -> int:
    """Return the most frequent number of trusted judgments per item. It is 1 only if no item has more."""
    tainted_names = {name for name, reported in dataset.reported.items() if reported.tainted}
    trusted_counts = (
        len({judgment.annotator for judgment in text.judgments} - tainted_names)
        for text in dataset.texts
        if not text.right
    )
    frequencies = Counter(judgment_count for judgment_count in trusted_counts if judgment_count > 1)
    return min(frequencies.most_common(1)[0][0], MAX_JUDGMENTS) if frequencies else 1


def _pluralize_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
