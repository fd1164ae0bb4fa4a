from drf_spectacular.utils import extend_schema
from rest_framework import parsers, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import LeadAPIView
from crowdgold.apps.imports.tasks.imports import start_annotation_import
from crowdgold_core import limits
from crowdgold_core.formats.annotations.readers import FORMATS
from crowdgold_core.jobs.api.views.jobs import JobSerializer
from crowdgold_core.schemes.loading import list_preset_names


class AnnotationImportSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=limits.MAX_NAME_LENGTH, help_text="A new project's, or one of yours.")
    format = serializers.ChoiceField(list(FORMATS))
    files = serializers.ListField(child=serializers.FileField(allow_empty_file=True), allow_empty=False)
    scheme = serializers.ChoiceField(list_preset_names(), required=False, help_text="Default: as the files have it.")
    scheme_file = serializers.FileField(required=False)
    language = serializers.CharField(max_length=35, required=False)
    question = serializers.CharField(max_length=limits.MAX_NAME_LENGTH, required=False, help_text="A table's column.")


@extend_schema(tags=["projects"])
class AnnotationImportView(LeadAPIView):
    parser_classes = [parsers.MultiPartParser]
    serializer_class = AnnotationImportSerializer

    @extend_schema(responses={202: JobSerializer})
    def post(self, request: Request) -> Response:
        """Import another tool's files or zips of them, all or nothing. The job's result names the project."""
        return Response(JobSerializer(start_annotation_import(self.user, **self.validate_body())).data, status=202)
