"""Keeps the session of a passwordless account within its projects, on every page and API route."""

from collections.abc import Callable
from typing import Any

from django.contrib.auth import logout
from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse

from annotation.services.enrollment.worker_sessions import can_open_project, get_accessible_project_ids
from crowdgold.http import errors
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import session_scope
from crowdgold_core.accounts.sessions import SessionStore
from quality.models import Round

OUT_OF_SCOPE_MESSAGE = (
    "This browser is not signed in to that project. If you work in it, open its personal link, "
    "or ask its lead for a new one."
)


class ProjectScopeMiddleware:
    """Checks the `project_id` or `pilot_id` of the route. A valid grant for `project_id` costs no query."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        return self.get_response(request)

    def process_view(self, request: HttpRequest, view: Any, args: Any, kwargs: dict[str, Any]) -> HttpResponse | None:
        if request.path in ("/healthz", "/readyz"):  # they must answer while the database is down
            return None
        if hasattr(view, "cls") and request.headers.get("Authorization", "").startswith("Bearer "):
            return None  # an API view then ignores the session
        try:
            return _check_scope(request, kwargs.get("project_id"), kwargs.get("pilot_id"))
        except DatabaseError as error:
            # Django passes only a view's exceptions to `process_exception`.
            if response := errors.build_exception_response(request, error):
                return response
            raise


def _check_scope(request: HttpRequest, project_id: int | None, pilot_id: int | None) -> HttpResponse | None:
    user = request.user
    if not isinstance(user, User) or session_scope.is_unrestricted(request.session, user):
        return None
    if project_id is not None and can_open_project(request, project_id):
        return None
    # Loaded again: another request of this browser may have replaced the link since the session was read.
    stored_session = SessionStore(request.session.session_key)
    accessible_ids = get_accessible_project_ids(stored_session, user)
    if not accessible_ids:
        logout(request)
        return None
    if project_id is not None:
        is_allowed = project_id in accessible_ids
    else:
        is_allowed = pilot_id is None or Round.objects.filter(pilot=pilot_id, project__in=accessible_ids).exists()
    return None if is_allowed else errors.build_error_response(request, 404, "Nothing here", OUT_OF_SCOPE_MESSAGE)
