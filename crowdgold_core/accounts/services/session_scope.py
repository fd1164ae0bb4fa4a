"""The projects that a session of a passwordless account may open.

A session stores a version for each project that it was granted. The grant is valid while that version equals the one
in `User.project_access_versions`, so checking it takes no query. A project with no stored version has version 0. The
session that created the account holds version 0 of every project; a session opened by a personal link holds none.
"""

from collections.abc import Collection

from django.contrib.sessions.backends.base import SessionBase
from django.db import transaction

from crowdgold_core.accounts.models import User

GRANTS_KEY = "project_grants"
IS_SCOPED_KEY = "is_project_scoped"


def has_project_grant(session: SessionBase, user: User, project_id: int) -> bool:
    if user.has_usable_password():
        return True
    default_version = None if session.get(IS_SCOPED_KEY) else 0
    granted_version = session.get(GRANTS_KEY, {}).get(str(project_id), default_version)
    return granted_version == user.project_access_versions.get(str(project_id), 0)


def is_unrestricted(session: SessionBase, user: User) -> bool:
    """Return whether `session` holds a grant for every project, whichever ones `user` has joined."""
    return user.has_usable_password() or not (session.get(IS_SCOPED_KEY) or user.project_access_versions)


def restrict_to_grants(session: SessionBase) -> None:
    session[IS_SCOPED_KEY] = True


def grant_projects(session: SessionBase, user: User, project_ids: Collection[int]) -> None:
    """Grant the current version of each project, and save `session` in the caller's transaction."""
    versions = {str(project_id): user.project_access_versions.get(str(project_id), 0) for project_id in project_ids}
    session[GRANTS_KEY] = session.get(GRANTS_KEY, {}) | versions
    session.save()


def revoke_project_grants(user: User, project_ids: Collection[int]) -> None:
    """Invalidate the grants that all sessions of `user` hold for `project_ids`."""
    with transaction.atomic():
        versions = _lock_versions(user)
        for project_id in project_ids:
            versions[str(project_id)] = versions.get(str(project_id), 0) + 1
        user.save(update_fields=["project_access_versions"])


def require_explicit_grant(user: User, project_id: int) -> None:
    """Move `project_id` past version 0, which older sessions of `user` may hold by default. Idempotent."""
    with transaction.atomic():
        _lock_versions(user).setdefault(str(project_id), 1)
        user.save(update_fields=["project_access_versions"])


def _lock_versions(user: User) -> dict[str, int]:
    user.refresh_from_db(fields=["project_access_versions"], from_queryset=User.objects.select_for_update())
    return user.project_access_versions
