from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import ProjectAPIView
from crowdgold.apps.exports.tasks.releases import get_release_jobs, start_release
from crowdgold_core import limits
from crowdgold_core.formats.releases.record import MAX_PROJECTS
from crowdgold_core.jobs.api.views.jobs import JobSerializer
from crowdgold_core.scoring.splits import DEFAULT_SEED, MAX_SEED


class ReleaseSerializer(serializers.Serializer):
    others = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=limits.MAX_ID),
        default=list,
        max_length=MAX_PROJECTS,
        help_text="Your other projects on the same corpus. A clause project brings its sentence project anyway.",
    )
    seed = serializers.IntegerField(min_value=0, max_value=MAX_SEED, default=DEFAULT_SEED, help_text="Of the split.")


@extend_schema(tags=["results"])
class ReleaseListView(ProjectAPIView):
    def get_serializer_class(self) -> type[serializers.BaseSerializer]:
        return ReleaseSerializer if self.request.method == "POST" else JobSerializer

    @extend_schema(responses=JobSerializer(many=True))
    def get(self, request: Request, project_id: int) -> Response:
        """List the jobs that created this project's releases."""
        return self.build_paginated_response(get_release_jobs(self.project, self.user))

    @extend_schema(responses={202: JobSerializer})
    def post(self, request: Request, project_id: int) -> Response:
        """Start a release. When its job is done, `file` is the zip, and `result` has its fingerprint and methods."""
        return Response(
            JobSerializer(start_release(self.project, user=self.user, **self.validate_body())).data, status=202
        )
