"""Selects the imported columns of a corpus with which a project's labels are compared."""

from typing import Any

import msgspec

from annotation.models import Project
from annotation.services.assignment.lock import lock_project
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import audit
from crowdgold_core.exceptions import UserError
from crowdgold_core.scoring.metrics.reference_annotation import (
    ReferenceAnnotation,
    detect_reference_annotation,
    find_score_columns,
)
from quality.models import Dashboard

COLUMN_SAMPLE_SIZE = 200  # rows from each end of the corpus, since a later file may bring columns that the first lacks


def get_reference_annotation(project: Project) -> ReferenceAnnotation:
    """Return the reference annotation that a lead chose for `project`, or else one detected from its corpus."""
    if not project.scheme.labels:
        return ReferenceAnnotation()
    stored_reference = Dashboard.objects.filter(project=project).values_list("earlier", flat=True).first()
    if stored_reference is None:
        return detect_reference_annotation(project.scheme, project.corpus.column_names, _sample_column_values(project))
    return msgspec.convert(stored_reference, ReferenceAnnotation)


def get_available_score_columns(project: Project) -> dict[str, str]:
    return find_score_columns(project.scheme, project.corpus.column_names, _sample_column_values(project))


def set_reference_annotation(project: Project, reference: ReferenceAnnotation, actor: User | None) -> None:
    if reference.column and reference.scores:
        raise UserError("Give a column of labels or columns of scores, not both.")
    for column in filter(None, [reference.column]) if not reference.scores else reference.scores.values():
        if column not in project.corpus.column_names:
            raise UserError(f"The corpus has no column {column[:80]!r}.")
    for label in reference.scores:
        if label not in project.scheme.labels:
            raise UserError(f"{label[:80]!r} is not one of the project's labels.")
    with lock_project(project.pk):
        reference_data = msgspec.to_builtins(reference)
        Dashboard.objects.update_or_create(project=project, defaults={"earlier": reference_data, "turn": None})
        audit.record_event(actor, "project.earlier_chosen", project.pk, **reference_data)


def _sample_column_values(project: Project) -> list[dict[str, Any]]:
    if not project.corpus.column_names:
        return []
    rows = project.corpus.documents.values_list("columns", flat=True)
    return [*rows.order_by("pk")[:COLUMN_SAMPLE_SIZE], *rows.order_by("-pk")[:COLUMN_SAMPLE_SIZE]]
