"""API views for metrics, alerts, items and worker metrics."""

from typing import Any

import msgspec
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import ProjectAPIView
from crowdgold_core.db.transactions import read_snapshot
from crowdgold_core.scoring.metrics.reference_annotation import ReferenceAnnotation
from quality.api.serializers import dashboards
from quality.api.serializers.item_query import ItemQuerySerializer
from quality.dashboards.alert_context import AlertContext
from quality.dashboards.alerts import get_alerts
from quality.dashboards.downloads import DOWNLOADABLE_TABLES, get_metrics_table
from quality.dashboards.forecast import compute_completion_forecast
from quality.dashboards.item_detail import get_item_detail
from quality.dashboards.item_list import search_items
from quality.dashboards.worker_metrics import compute_worker_metrics
from quality.metrics.cache import get_cached_metrics
from quality.metrics.reference_annotation import get_reference_annotation, set_reference_annotation
from quality.metrics.report import build_report

DEFAULT_ITEM_PAGE_SIZE = 200


@extend_schema(tags=["results"])
class ProjectMetricsView(ProjectAPIView):
    @extend_schema(responses=dashboards.ProjectMetricsSerializer)
    def get(self, request: Request, project_id: int) -> Response:
        """Get the last computed metrics. Poll until `current` is true for up-to-date values."""
        metrics, computed_at, is_current = get_cached_metrics(self.project)
        fields = {
            "current": is_current,
            "counted_at": computed_at,
            "figures": metrics and build_report(self.project, metrics),
            "forecast": metrics and compute_completion_forecast(self.project, metrics),
        }
        return Response(dashboards.ProjectMetricsSerializer(fields).data)


@extend_schema(tags=["results"])
class MetricsTableView(ProjectAPIView):
    @extend_schema(
        parameters=[OpenApiParameter("name", OpenApiTypes.STR, "path", description=", ".join(DOWNLOADABLE_TABLES))],
        responses=dashboards.MetricsTableSerializer,
    )
    def get(self, request: Request, project_id: int, name: str) -> Response:
        """Get one table of the last computed metrics, by the name of its CSV file on the pages."""
        return Response(dashboards.MetricsTableSerializer(get_metrics_table(self.project, name)).data)


@extend_schema(tags=["results"])
class AlertListView(ProjectAPIView):
    pagination_class = None

    @extend_schema(responses=dashboards.AlertSerializer(many=True))
    def get(self, request: Request, project_id: int) -> Response:
        """List the alerts that need a lead's attention, the most severe first."""
        alerts = get_alerts(AlertContext(self.project, get_cached_metrics(self.project).figures))
        return Response(dashboards.AlertSerializer(alerts, many=True).data)


@extend_schema(tags=["results"])
class ReferenceAnnotationView(ProjectAPIView):
    serializer_class = dashboards.ReferenceAnnotationSerializer

    def get(self, request: Request, project_id: int) -> Response:
        """Get the reference annotation: the imported columns that the labels are compared with."""
        return Response(dashboards.ReferenceAnnotationSerializer(get_reference_annotation(self.project)).data)

    def put(self, request: Request, project_id: int) -> Response:
        """Choose a column of labels, or a column of scores for each label, or neither."""
        set_reference_annotation(self.project, msgspec.convert(self.validate_body(), ReferenceAnnotation), self.user)
        return self.get(request, project_id)


@extend_schema(tags=["items"])
class ItemListView(ProjectAPIView):
    @extend_schema(
        operation_id="projects_items_list",
        parameters=[
            ItemQuerySerializer,
            OpenApiParameter("size", int, description=f"Items a page; {DEFAULT_ITEM_PAGE_SIZE} by default."),
        ],
        responses=dashboards.ItemPageSerializer,
    )
    def get(self, request: Request, project_id: int) -> Response:
        """List items in order. A search scans a limited number of rows per request, so follow `next` even from an
        empty page.
        """
        paginator: Any = self.paginator
        page_size = paginator.get_page_size(request) if request.query_params.get("size") else DEFAULT_ITEM_PAGE_SIZE
        page = search_items(self.project, request.query_params, page_size).page
        links = {"next": page.next_url, "previous": page.previous_url}
        fields: dict[str, Any] = {name: request.build_absolute_uri(url) if url else None for name, url in links.items()}
        return Response(dashboards.ItemPageSerializer(fields | {"results": page.rows}).data)


@extend_schema(tags=["items"])
class ItemDetailView(ProjectAPIView):
    @extend_schema(responses=dashboards.ItemDetailSerializer)
    def get(self, request: Request, project_id: int, item_id: int) -> Response:
        """Get an item with its current outcome, and how that was decided."""
        item_detail = get_item_detail(self.project, get_object_or_404(self.project.items, pk=item_id))
        return Response(dashboards.ItemDetailSerializer(item_detail).data)


@extend_schema(tags=["items"])
class ItemJudgmentListView(ProjectAPIView):
    serializer_class = dashboards.ItemJudgmentSerializer

    @extend_schema(responses=dashboards.ItemJudgmentSerializer(many=True))
    def get(self, request: Request, project_id: int, item_id: int) -> Response:
        """List every judgment of an item, including tainted ones."""
        item_detail = get_item_detail(self.project, get_object_or_404(self.project.items, pk=item_id))
        page = self.paginate_queryset(item_detail.judgments)
        return self.get_paginated_response(
            dashboards.ItemJudgmentSerializer(page, many=True, context={"counted": item_detail.counted}).data
        )


@extend_schema(tags=["workers"])
class WorkerMetricsView(ProjectAPIView):
    @extend_schema(responses=dashboards.WorkerMetricsSerializer)
    def get(self, request: Request, project_id: int, worker_id: int) -> Response:
        """Get a worker's trust over time, gold misses, speed, label bias and agreement, from their latest judgments."""
        with read_snapshot():
            metrics = compute_worker_metrics(self.project, get_object_or_404(self.project.workers, pk=worker_id))
        return Response(dashboards.WorkerMetricsSerializer(metrics).data)
