"""The endpoint that starts an export."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import ProjectAPIView
from crowdgold.apps.exports.services.exports.writer import EXPORT_FORMATS
from crowdgold.apps.exports.tasks.exports import start_export
from crowdgold_core.jobs.api.views.jobs import JobSerializer


class ExportSerializer(serializers.Serializer):
    format = serializers.ChoiceField(list(EXPORT_FORMATS))


@extend_schema(tags=["results"])
class ExportView(ProjectAPIView):
    serializer_class = ExportSerializer

    @extend_schema(responses={202: JobSerializer})
    def post(self, request: Request, project_id: int) -> Response:
        """Start an export. When its job is done, `file` is where to download it."""
        return Response(
            JobSerializer(start_export(self.project, self.validate_body()["format"], self.user)).data, status=202
        )
