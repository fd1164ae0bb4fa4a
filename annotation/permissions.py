"""Project-level permissions for views, the API and downloads. Another lead's project gives a 404."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_required
from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404

from annotation.models import Project, Worker
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.permissions import AuthenticatedRequest, lead_required
from crowdgold_core.jobs.permissions import register_project_lead_check

ViewFunction = Callable[..., HttpResponseBase]


def get_managed_projects(user: User) -> QuerySet[Project]:
    """Return the projects that `user` leads, or all projects for an admin."""
    if user.is_admin:
        return Project.objects.all()
    return Project.objects.filter(leads=user) if user.is_lead else Project.objects.none()


@register_project_lead_check
def can_manage_project(user: User, project_id: int) -> bool:
    return get_managed_projects(user).filter(pk=project_id).exists()


def project_lead_required(view: ViewFunction) -> ViewFunction:
    """Restrict `view` to the leads of the URL's `project_id` and to admins, and call it as `view(request, project)`."""

    @wraps(view)
    def wrapper(request: AuthenticatedRequest, project_id: int, **kwargs: Any) -> HttpResponseBase:
        return view(request, get_object_or_404(get_managed_projects(request.user), pk=project_id), **kwargs)

    return lead_required(wrapper)


def project_worker_required(view: ViewFunction) -> ViewFunction:
    """Restrict `view` to the workers of the URL's `project_id`, and call it as `view(request, worker)`."""

    @wraps(view)
    def wrapper(request: AuthenticatedRequest, project_id: int, **kwargs: Any) -> HttpResponseBase:
        workers = Worker.objects.select_related("project__corpus")
        return view(request, get_object_or_404(workers, project_id=project_id, user=request.user), **kwargs)

    return login_required(wrapper)
