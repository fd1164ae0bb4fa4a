"""Base classes of the API views for leads."""

from functools import cached_property
from typing import Any, cast

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.models import Project
from annotation.permissions import get_managed_projects
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.permissions import IsLead


class LeadAPIView(GenericAPIView):
    permission_classes = [IsLead]

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    def validate_body(self, **options: Any) -> dict[str, Any]:
        """Validate the request body with the view's serializer, and return the validated data."""
        serializer = self.get_serializer(data=self.request.data, **options)
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)

    def build_paginated_response(self, queryset: QuerySet[Any]) -> Response:
        return self.get_paginated_response(self.get_serializer(self.paginate_queryset(queryset), many=True).data)


class ProjectAPIView(LeadAPIView):
    """Base class for a URL with `project_id`. Only the project's leads and admins have access."""

    @cached_property
    def project(self) -> Project:
        return get_object_or_404(get_managed_projects(self.user), pk=self.kwargs["project_id"])

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        _ = self.project
