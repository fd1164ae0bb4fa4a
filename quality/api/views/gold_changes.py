"""API views that change gold and respond to workers' disputes and notes."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import ProjectAPIView
from annotation.models import Gold
from quality.api.serializers import gold as gold_serializers
from quality.selectors import gold_pool
from quality.services.gold import disputes
from quality.services.gold.changes import change_gold, confirm_gold, get_undo_version
from quality.services.gold.effects import get_visible_effects
from quality.services.gold.previews import preview_gold_change
from quality.services.gold.versions import GoldVersion, build_revised_version


class BaseGoldChangeView(ProjectAPIView):
    def apply_version(self, gold: Gold, version: GoldVersion, data: dict[str, Any]) -> Response:
        change_preview, change_id = preview_gold_change(self.project, gold, version, self.user), None
        if not data["preview"]:
            version_token = data.get("stamp")
            change_id = change_gold(
                self.project, gold, version, self.user, version_token=version_token, reply=data["reply"]
            ).pk
        effects = get_visible_effects(change_preview.effects, self.user)
        return Response(
            gold_serializers.GoldChangeEffectSerializer(
                {**change_preview._asdict(), "effects": effects, "change": change_id}
            ).data
        )


@extend_schema(tags=["gold"])
class GoldDetailView(BaseGoldChangeView):
    serializer_class = gold_serializers.GoldEditSerializer
    live_fields = ("seen", "missed", "trusted_seen", "trusted_missed", "suspect", "contests")

    @extend_schema(responses=gold_serializers.GoldSerializer)
    def get(self, request: Request, project_id: int, item_id: int) -> Response:
        """Get one gold item, in use or retired."""
        gold = get_object_or_404(self.project.gold, pk=item_id)
        return Response(gold_serializers.GoldSerializer(gold_pool.get_gold_entries(self.project, [gold])[0]).data)

    @extend_schema(responses=gold_serializers.GoldChangeEffectSerializer)
    def patch(self, request: Request, project_id: int, item_id: int) -> Response:
        """Edit, retire or restore the gold item and regrade every worker who answered it, or only preview that."""
        gold, data = get_object_or_404(self.project.gold, pk=item_id), self.validate_body()
        answers = gold_serializers.parse_submitted_answers(data, self.project.scheme)
        return self.apply_version(gold, build_revised_version(gold, answers, data.get("reason"), data["retired"]), data)


@extend_schema(tags=["gold"], request=None, responses={204: None})
class GoldConfirmView(ProjectAPIView):
    def post(self, request: Request, project_id: int, item_id: int) -> Response:
        """Confirm a suspect gold item, so that it is no longer flagged."""
        confirm_gold(self.project, get_object_or_404(self.project.gold, pk=item_id), self.user)
        return Response(status=204)


@extend_schema(tags=["gold"])
class GoldChangeListView(ProjectAPIView):
    serializer_class = gold_serializers.GoldChangeSerializer

    @extend_schema(operation_id="gold_changes_list", responses=gold_serializers.GoldChangeSerializer(many=True))
    def get(self, request: Request, project_id: int) -> Response:
        """List every change of the project's gold."""
        return self.build_paginated_response(self.project.gold_changes.select_related("author"))


@extend_schema(tags=["gold"], responses=gold_serializers.GoldChangeEffectSerializer)
class GoldUndoView(BaseGoldChangeView):
    serializer_class = gold_serializers.GoldChangeOptionsSerializer

    def post(self, request: Request, project_id: int, change_id: int) -> Response:
        """Revert a change, or only preview that."""
        change = get_object_or_404(self.project.gold_changes, pk=change_id)
        return self.apply_version(change.gold, get_undo_version(change), self.validate_body())


@extend_schema(tags=["feedback"])
class FeedbackListView(ProjectAPIView):
    serializer_class = gold_serializers.FeedbackSerializer

    @extend_schema(
        operation_id="feedback_list",
        parameters=[OpenApiParameter("show", enum=list(disputes.FEEDBACK_FILTERS), default="open")],
        responses=gold_serializers.FeedbackSerializer(many=True),
    )
    def get(self, request: Request, project_id: int) -> Response:
        """List workers' disputes (kind `contest`) and notes."""
        return self.build_paginated_response(
            disputes.filter_feedback(self.project, request.query_params.get("show", "open"))
        )


@extend_schema(tags=["feedback"], responses=gold_serializers.GoldChangeEffectSerializer)
class DisputeUpholdView(BaseGoldChangeView):
    serializer_class = gold_serializers.UpholdDisputeSerializer

    def post(self, request: Request, project_id: int, feedback_id: int) -> Response:
        """Accept the disputing worker's answer as correct, or only preview that."""
        dispute, data = get_object_or_404(self.project.feedback, pk=feedback_id), self.validate_body()
        return self.apply_version(*disputes.get_upholding_version(dispute, replaces_answers=data["instead"]), data)


@extend_schema(tags=["feedback"], responses={204: None})
class FeedbackCloseView(ProjectAPIView):
    serializer_class = gold_serializers.FeedbackReplySerializer

    def post(self, request: Request, project_id: int, feedback_id: int) -> Response:
        """Dismiss a dispute, or mark a note as read. The worker sees the reply."""
        disputes.close_feedback(
            get_object_or_404(self.project.feedback, pk=feedback_id), self.validate_body()["reply"], self.user
        )
        return Response(status=204)
