"""Role checks, as view decorators and as API permission classes."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from rest_framework.permissions import BasePermission

from crowdgold_core.accounts.models import User

ViewT = TypeVar("ViewT", bound=Callable[..., Any])


class AuthenticatedRequest(HttpRequest):
    """The type of a request that has passed one of these checks."""

    user: User


class IsLead(BasePermission):
    message = "Only leads and admins can do this."

    def has_permission(self, request: Any, view: Any) -> bool:
        return request.user.is_authenticated and request.user.is_lead


class IsAdmin(BasePermission):
    message = "Only admins can do this."

    def has_permission(self, request: Any, view: Any) -> bool:
        return request.user.is_authenticated and request.user.is_admin


def _require_permission(view: ViewT, permission: IsLead | IsAdmin) -> ViewT:
    @wraps(view)
    def wrapper(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if not permission.has_permission(request, view):
            raise PermissionDenied(permission.message)
        return view(request, *args, **kwargs)

    return cast(ViewT, login_required(wrapper))


def lead_required(view: ViewT) -> ViewT:
    return _require_permission(view, IsLead())


def admin_required(view: ViewT) -> ViewT:
    return _require_permission(view, IsAdmin())
