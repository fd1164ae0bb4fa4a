"""Signs a worker in to a project, and finds the projects that their session may open."""

from collections.abc import Collection

from django.contrib.auth import login
from django.contrib.sessions.backends.base import SessionBase
from django.db.models import Q
from django.http import HttpRequest

from annotation.models import Project, Worker
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import session_scope


def get_pilot_project_ids(project_ids: Collection[int]) -> set[int]:
    """Return all rounds and the main jobs of each pilot that has a round in `project_ids`."""
    return _get_rounds_and_main_jobs(Q(pk__in=project_ids))


def get_link_group_ids(project_id: int) -> set[int]:
    """Return `project_id` and, if it is a round or a main job of a pilot, that pilot's other projects."""
    return {project_id} | _get_rounds_and_main_jobs(Q(pk=project_id) | Q(round__pilot__main_jobs__project=project_id))


def _get_rounds_and_main_jobs(round_filter: Q) -> set[int]:
    pilot_ids = Project.objects.filter(round_filter, round__isnull=False).values("round__pilot")
    id_pairs = Project.objects.filter(round__pilot__in=pilot_ids).values_list("pk", "round__pilot__main_jobs__project")
    return {project_id for id_pair in id_pairs for project_id in id_pair if project_id}


def get_accessible_project_ids(session: SessionBase, user: User) -> set[int]:
    """Return the projects of `user` that `session` was granted, and those that a granted pilot round leads to."""
    joined_ids = set(user.workers.values_list("project", flat=True))
    granted_ids = {pk for pk in joined_ids if session_scope.has_project_grant(session, user, pk)}
    if granted_ids == joined_ids:
        return granted_ids
    return granted_ids | (get_pilot_project_ids(granted_ids) & joined_ids)


def can_open_project(request: HttpRequest, project_id: int) -> bool:
    """Return whether the session of a signed-in `request` may open `project_id`."""
    user = request.user
    if not isinstance(user, User):
        return False
    if session_scope.has_project_grant(request.session, user, project_id):
        return True
    if project_id not in get_accessible_project_ids(request.session, user):
        return False
    # Storing the grant lets later requests skip these queries.
    session_scope.grant_projects(request.session, user, [project_id])
    return True


def sign_in_after_joining(request: HttpRequest, worker: Worker) -> None:
    """Grant the project of `worker` to the session that has just joined it, and to no other session of the account."""
    user = request.user
    if not isinstance(user, User):
        login(request, worker.user)
    elif not user.has_usable_password():
        session_scope.require_explicit_grant(user, worker.project_id)
        session_scope.grant_projects(request.session, user, [worker.project_id])


def sign_in_by_personal_link(request: HttpRequest, worker: Worker) -> None:
    """Add the project of `worker` to the browser's session of that account, or open a session for that project only."""
    assert worker.user
    if request.user != worker.user:
        login(request, worker.user)
        session_scope.restrict_to_grants(request.session)
    session_scope.grant_projects(request.session, worker.user, [worker.project_id])
