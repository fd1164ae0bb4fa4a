"""The API view of one project and its settings. It is in this app because previewing a change computes outcomes."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import ProjectAPIView
from annotation.api.serializers.projects import ProjectSerializer
from annotation.services.project_deletion import soft_delete_project
from annotation.services.projects import update_project_settings
from crowdgold_core.exceptions import UserError
from quality.api.serializers.gold import TrustSnapshotSerializer
from quality.services.project_settings.preview import check_version_token, preview_settings


class ProjectDeletionSerializer(serializers.Serializer):
    name = serializers.CharField(help_text="The project's name, to confirm.")


class ProjectChangeSerializer(ProjectSerializer):
    preview = serializers.BooleanField(write_only=True, help_text="Change nothing, and return `effects`.")
    stamp = serializers.CharField(write_only=True, help_text="A preview's. Refuse if the effects now differ.")

    class Meta(ProjectSerializer.Meta):
        fields = [*ProjectSerializer.Meta.fields, "preview", "stamp"]


class WorkerChangeSerializer(serializers.Serializer):
    worker = serializers.IntegerField(source="after.pk")
    name = serializers.CharField(source="after.name")
    before = TrustSnapshotSerializer()
    after = TrustSnapshotSerializer()
    consequences = serializers.ListField(
        child=serializers.CharField(), help_text="Of: tainted, reinstated, held, stopped, let back in"
    )


class SettingsEffectsSerializer(serializers.Serializer):
    stamp = serializers.CharField()
    workers = WorkerChangeSerializer(many=True)
    gained = serializers.IntegerField(help_text="Items that get a label")
    lost = serializers.IntegerField()
    changed = serializers.IntegerField()
    reopened = serializers.IntegerField(help_text="Finished items that need more judgments")
    closed = serializers.IntegerField(help_text="Open items that need no more")
    extra_judgments = serializers.IntegerField(help_text="The change in the judgments still to buy")
    uncounted = serializers.IntegerField(help_text="Judged items that these figures leave out")
    notes = serializers.ListField(child=serializers.CharField())


class ChangedProjectSerializer(ProjectSerializer):
    effects = SettingsEffectsSerializer(required=False, help_text="Only for a preview.")

    class Meta(ProjectSerializer.Meta):
        fields = [*ProjectSerializer.Meta.fields, "effects"]


@extend_schema(tags=["projects"])
class ProjectDetailView(ProjectAPIView):
    serializer_class = ProjectChangeSerializer
    live_fields = ("finished", "committed", "status", "ready")

    @extend_schema(responses=ProjectSerializer)
    def get(self, request: Request, project_id: int) -> Response:
        """Get a project's settings, progress and status."""
        return Response(ProjectSerializer(self.project).data)

    @extend_schema(responses=ChangedProjectSerializer)
    def patch(self, request: Request, project_id: int) -> Response:
        """Change the project's settings, or pause or resume it, or only preview the effects on submitted work."""
        settings = self.validate_body(partial=True, instance=self.project)
        is_preview, version_token = settings.pop("preview", False), settings.pop("stamp", None)
        if is_preview:
            effects = SettingsEffectsSerializer(preview_settings(self.project, settings)).data
            return Response({**ProjectSerializer(self.project).data, "effects": effects})
        if version_token:
            check_version_token(self.project, settings, version_token)
        update_project_settings(self.project, self.user, **settings)
        return Response(ProjectSerializer(self.project).data)

    @extend_schema(parameters=[ProjectDeletionSerializer])
    def delete(self, request: Request, project_id: int) -> Response:
        """Delete the project with all its work. The corpus is kept."""
        if request.query_params.get("name") != self.project.name:
            raise UserError("To confirm, give the project's name as the parameter `name`.")
        soft_delete_project(self.project, self.user)
        return Response(status=204)
