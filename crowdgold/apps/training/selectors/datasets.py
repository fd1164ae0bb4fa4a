"""Loads a project's current gold corpus as a dataset, with the same items and labels as an export."""

import hashlib

import msgspec
from django.db.models import QuerySet

from annotation.models import Project
from annotation.permissions import get_managed_projects
from classifier.dataset import Dataset, DatasetSource, Level
from classifier.dataset_reader import DatasetRow, build_dataset
from crowdgold_core.accounts.models import User
from crowdgold_core.db.transactions import read_snapshot
from crowdgold_core.exceptions import UserError
from crowdgold_core.progress import ProgressCallback
from quality.selectors.corpus_entries import iterate_corpus_entries


def get_untrainable_reason(project: Project) -> str:
    """Return the reason why no model can be trained on `project`, or "" if one can."""
    attribute = project.scheme.label_attribute
    if attribute is None or attribute.multiple:
        return f"A model learns one label an item, and the scheme of {project.name!r} has more than that."
    return ""


def get_project_level(project: Project) -> Level:
    return "clause" if project.unit == Project.Unit.CLAUSE else "sentence"


def get_partner_projects(project: Project, user: User) -> QuerySet[Project]:
    """Return the projects of `user` that annotate the other level of the same corpus with the same labels."""
    other_unit = {"sentence": "clause", "clause": "sentence"}.get(project.unit)
    candidates = get_managed_projects(user).filter(corpus_id=project.corpus_id, unit=other_unit or "")
    labels = set(project.scheme.labels)
    compatible_ids = [
        other.pk for other in candidates if set(other.scheme.labels) == labels and not get_untrainable_reason(other)
    ]
    return candidates.filter(pk__in=compatible_ids).order_by("pk")


def load_project_dataset(projects: list[Project], progress: ProgressCallback) -> Dataset:
    """Return the decided items of `projects` as a dataset. Each example's id is its item's id."""
    rows: dict[Level, list[DatasetRow]] = {}
    sources = []
    with read_snapshot():
        for project in sorted(projects, key=get_project_level, reverse=True):
            project_rows = rows[get_project_level(project)] = _load_labelled_rows(project, progress)
            if not project_rows:
                raise UserError(f"There is nothing to learn from: no item of {project.name!r} has an agreed label yet.")
            digest = hashlib.sha256(msgspec.json.encode([(row.text, row.label) for row in project_rows])).hexdigest()
            sources.append(DatasetSource(project.name, digest, len(project_rows), project.simulated))
    dataset = build_dataset(rows, projects[0].corpus.language, sources, [])
    dataset.labels = [label for label in projects[0].scheme.labels if label in dataset.labels]
    return dataset


def _load_labelled_rows(project: Project, progress: ProgressCallback) -> list[DatasetRow]:
    return [
        DatasetRow(
            text=entry.text,
            label=entry.judged.outcome.label,
            genre=entry.judged.genre,
            id=str(entry.judged.item_id),
            sentence_id=entry.sentence_id,
            sentence=entry.shown,
            ranges=msgspec.json.encode(entry.ranges).decode() if entry.ranges else "",
        )
        for entry in iterate_corpus_entries(project, progress)
        if entry.judged.outcome.how
    ]
