"""API views for a project's scheme, leads and history. Project creation and settings are in the quality app."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import ProjectAPIView
from annotation.api.serializers.projects import SchemeField
from annotation.services import leads
from annotation.services.scheme_versions import revise_scheme
from annotation.tasks.item_creation import enqueue_item_creation
from crowdgold_core.accounts.models import AuditEvent
from crowdgold_core.jobs.api.views.jobs import JobSerializer
from crowdgold_core.schemes.loading import serialize_scheme


class SchemeSerializer(serializers.Serializer):
    scheme = SchemeField()
    version = serializers.IntegerField(read_only=True)


class LeadSerializer(serializers.Serializer):
    username = serializers.CharField()


class ProjectEventSerializer(serializers.ModelSerializer):
    actor = serializers.StringRelatedField[Any](allow_null=True)

    class Meta:
        model = AuditEvent
        fields = ["id", "time", "actor", "action", "details"]


@extend_schema(tags=["projects"])
class ProjectSchemeView(ProjectAPIView):
    serializer_class = SchemeSerializer

    def get(self, request: Request, project_id: int) -> Response:
        """Get the project's labels and guidelines."""
        return Response({"scheme": serialize_scheme(self.project.scheme), "version": self.project.scheme_version})

    def put(self, request: Request, project_id: int) -> Response:
        """Create a new version of the project's labels and guidelines."""
        revise_scheme(self.project, self.validate_body()["scheme"], self.user)
        return self.get(request, project_id)


@extend_schema(tags=["projects"])
class ProjectExtendView(ProjectAPIView):
    @extend_schema(request=None, responses={202: JobSerializer})
    def post(self, request: Request, project_id: int) -> Response:
        """Create items for the rows that were added to the project's corpus."""
        return Response(JobSerializer(enqueue_item_creation(self.project, self.user)).data, status=202)


@extend_schema(tags=["projects"], responses={204: None})
class ProjectLeadsView(ProjectAPIView):
    serializer_class = LeadSerializer

    def post(self, request: Request, project_id: int) -> Response:
        """Add a lead."""
        leads.add_lead(self.project, self.validate_body()["username"], self.user)
        return Response(status=204)

    @extend_schema(parameters=[LeadSerializer])
    def delete(self, request: Request, project_id: int) -> Response:
        """Remove a lead from the project."""
        leads.remove_lead(self.project, request.query_params.get("username", ""), self.user)
        return Response(status=204)


@extend_schema(tags=["projects"])
class ProjectHistoryView(ProjectAPIView):
    serializer_class = ProjectEventSerializer

    @extend_schema(responses=ProjectEventSerializer(many=True))
    def get(self, request: Request, project_id: int) -> Response:
        """List the project's audit events."""
        return self.build_paginated_response(leads.get_audit_events(self.project))
