"""Selects the projects of a release."""

from collections.abc import Iterable

from django.db.models import QuerySet

from annotation.models import Project
from annotation.permissions import get_managed_projects
from crowdgold_core.accounts.models import User
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.releases.record import MAX_PROJECTS


def include_source_projects(projects: Iterable[Project]) -> list[Project]:
    """Return `projects`, each clause project after its sentence project, which is needed to recompute its labels."""
    selected_projects = list(
        dict.fromkeys(
            included_project
            for project in projects
            for included_project in (project.source, project)
            if included_project
        )
    )
    if len(selected_projects) > MAX_PROJECTS:
        raise UserError(f"A release holds {MAX_PROJECTS} projects at most.")
    return selected_projects


def get_related_projects(project: Project, user: User) -> QuerySet[Project]:
    """Return the other projects on the corpus of `project` that `user` leads."""
    return get_managed_projects(user).filter(corpus=project.corpus_id).exclude(pk=project.pk).order_by("pk")


def get_release_projects(user: User | None, project: Project | None, other_ids: list[int]) -> list[Project]:
    """Return `project`, the projects `other_ids` and their sources. Raises `UserError` unless `user` leads them all."""
    if user is None or project is None:
        raise UserError("The project, or the account that asked for its release, has been deleted.")
    other_projects = list(get_related_projects(project, user).filter(pk__in=other_ids))
    if len(other_projects) < len(set(other_ids) - {project.pk}):
        raise UserError("Only your own projects on the same corpus can be released with this one.")
    selected_projects = include_source_projects([project, *other_projects])
    if get_managed_projects(user).filter(
        pk__in=[selected_project.pk for selected_project in selected_projects]
    ).count() < len(selected_projects):
        raise UserError("You must lead every project of a release, and a clause project brings its sentence project.")
    return selected_projects
