"""The endpoint that lists and creates projects."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import LeadAPIView
from annotation.api.serializers.projects import MoneyModelSerializer, ProjectSerializer, SchemeField
from annotation.models import Project
from annotation.permissions import get_managed_projects
from annotation.services.projects import PROJECT_SETTINGS
from corpus.services.corpora import get_visible_corpora
from crowdgold_core.jobs.api.views.jobs import JobSerializer
from quality.services.projects import start_project


class NewProjectSerializer(MoneyModelSerializer):
    corpus = serializers.IntegerField()
    scheme = SchemeField()
    gold_from = serializers.IntegerField(
        required=False, help_text="For clauses: the sentence project to take gold from."
    )

    class Meta:
        model = Project
        fields = ["corpus", "scheme", "unit", "gold_from", *PROJECT_SETTINGS]


class StartedProjectSerializer(serializers.Serializer):
    project = ProjectSerializer()
    job = JobSerializer(help_text="It makes the items. Work can start when it is done.")


@extend_schema(tags=["projects"])
class ProjectListView(LeadAPIView):
    def get_serializer_class(self) -> Any:
        return NewProjectSerializer if self.request.method == "POST" else ProjectSerializer

    @extend_schema(operation_id="projects_list", responses=ProjectSerializer(many=True))
    def get(self, request: Request) -> Response:
        """List the projects that you lead."""
        return self.build_paginated_response(get_managed_projects(self.user).select_related("queue"))

    @extend_schema(responses={201: StartedProjectSerializer})
    def post(self, request: Request) -> Response:
        """Create a project."""
        arguments = {"unit": Project.Unit.SENTENCE, **self.validate_body()}
        corpus = get_object_or_404(get_visible_corpora(self.user), pk=arguments.pop("corpus"))
        source = (
            get_object_or_404(get_managed_projects(self.user), pk=arguments.pop("gold_from"))
            if "gold_from" in arguments
            else None
        )
        project, job = start_project(self.user, corpus=corpus, source=source, **arguments)
        return Response(StartedProjectSerializer({"project": project, "job": job}).data, status=201)
