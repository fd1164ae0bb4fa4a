"""API views that list, add to and audit the gold pool."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import ProjectAPIView
from annotation.permissions import get_managed_projects
from annotation.services.gold.creation import NewGold, validate_gold
from crowdgold_core.exceptions import UserError
from crowdgold_core.jobs.api.views.jobs import JobSerializer
from quality.api.serializers import gold as gold_serializers
from quality.selectors import gold_pool
from quality.services.gold.additions import LeadGoldResult, add_lead_gold, add_uploaded_gold, build_new_gold
from quality.services.gold.audit import audit_gold_pool
from quality.services.gold.promotion import get_default_promotion_count, preview_promotion
from quality.tasks.clause_gold import start_clause_gold_job
from quality.tasks.gold import start_gold_promotion

FILTER_PARAMETERS = [
    OpenApiParameter("show", enum=list(filter(None, gold_pool.GOLD_FILTERS))),
    OpenApiParameter("q", description="Text"),
]


def build_added_response(result: LeadGoldResult) -> Response:
    report = {**result.added._asdict(), "notes": result.notes, "conflicts": result.conflicts}
    return Response(gold_serializers.AddedGoldSerializer(report).data, status=201)


@extend_schema(tags=["gold"])
class GoldListView(ProjectAPIView):
    serializer_class = gold_serializers.NewGoldListSerializer

    @extend_schema(
        operation_id="gold_list", parameters=FILTER_PARAMETERS, responses=gold_serializers.GoldSerializer(many=True)
    )
    def get(self, request: Request, project_id: int) -> Response:
        """List the gold in use, with how often it was seen and missed."""
        query = request.query_params
        page = self.paginate_queryset(gold_pool.filter_gold(self.project, query.get("show", ""), query.get("q", "")))
        return self.get_paginated_response(
            gold_serializers.GoldSerializer(gold_pool.get_gold_entries(self.project, page or []), many=True).data
        )

    @extend_schema(responses={201: gold_serializers.AddedGoldSerializer})
    def post(self, request: Request, project_id: int) -> Response:
        """Add gold atomically. Existing gold is left unchanged, and is listed if its answers differ."""
        gold_items = []
        for number, data in enumerate(self.validate_body()["gold"], 1):
            try:
                gold_items.append(self._build_gold(data))
            except UserError as error:
                raise UserError(f"Gold {number}: {error}") from None
        return build_added_response(add_lead_gold(self.project, gold_items, self.user))

    def _build_gold(self, data: dict[str, Any]) -> NewGold:
        if ("text" in data) == ("item" in data):
            raise UserError("Give either a text or an item.")
        subject = data["text"] if "text" in data else self.project.items.filter(pk=data["item"]).first()
        if subject is None:
            raise UserError(f"This project has no item {data['item']}.")
        gold = build_new_gold(
            self.project,
            subject,
            gold_serializers.parse_submitted_answers(data, self.project.scheme),
            data.get("reason", ""),
        )
        validate_gold(gold)
        return gold


@extend_schema(tags=["gold"], responses={201: gold_serializers.AddedGoldSerializer})
class GoldUploadView(ProjectAPIView):
    parser_classes = [MultiPartParser]
    serializer_class = gold_serializers.GoldFileSerializer

    def post(self, request: Request, project_id: int) -> Response:
        """Add the gold in a file, atomically."""
        return build_added_response(add_uploaded_gold(self.project, self.validate_body()["file"], self.user))


@extend_schema(tags=["gold"], responses={202: JobSerializer})
class ClauseGoldView(ProjectAPIView):
    serializer_class = gold_serializers.GoldSourceSerializer

    def post(self, request: Request, project_id: int) -> Response:
        """Give a clause project the agreed single-clause sentences of its sentence project."""
        source = get_object_or_404(get_managed_projects(self.user), pk=self.validate_body()["project"])
        return Response(JobSerializer(start_clause_gold_job(self.project, source, self.user)).data, status=202)


@extend_schema(tags=["gold"], responses={200: gold_serializers.GoldPromotionPreviewSerializer, 202: JobSerializer})
class GoldPromotionView(ProjectAPIView):
    serializer_class = gold_serializers.GoldPromotionSerializer

    def post(self, request: Request, project_id: int) -> Response:
        """Promote items on which trusted workers were unanimous to gold, the rarest labels first, or only preview
        that.
        """
        data = self.validate_body()
        count = data.get("count") or get_default_promotion_count(self.project)
        if data["preview"]:
            return Response(
                gold_serializers.GoldPromotionPreviewSerializer(preview_promotion(self.project, count)).data
            )
        return Response(JobSerializer(start_gold_promotion(self.project, count, self.user)).data, status=202)


@extend_schema(tags=["gold"])
class GoldAuditView(ProjectAPIView):
    serializer_class = gold_serializers.GoldAuditSerializer

    def get(self, request: Request, project_id: int) -> Response:
        """Audit how well the gold pool detects workers who cheat."""
        return Response(self.get_serializer(audit_gold_pool(self.project)).data)
