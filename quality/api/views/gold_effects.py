"""Previews of what a scheme change, or a decision about a worker, does to gold and grades."""

from collections.abc import Sequence

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import ProjectAPIView
from annotation.api.views.projects import SchemeSerializer
from quality.api.serializers.gold import EffectListSerializer
from quality.services.gold.effects import (
    WORKER_STATES,
    ProjectEffect,
    get_visible_effects,
    preview_scheme,
    preview_worker_state,
)


class WorkerActionPreviewSerializer(serializers.Serializer):
    action = serializers.ChoiceField(list(WORKER_STATES))


class EffectsView(ProjectAPIView):
    def build_response(self, effects: Sequence[ProjectEffect]) -> Response:
        return Response(EffectListSerializer({"effects": get_visible_effects(effects, self.user)}).data)


@extend_schema(tags=["projects"], responses=EffectListSerializer)
class SchemePreviewView(EffectsView):
    serializer_class = SchemeSerializer

    def post(self, request: Request, project_id: int) -> Response:
        """Preview which workers this scheme would regrade, and which clause projects would inherit it.

        Changes nothing.
        """
        return self.build_response(preview_scheme(self.project, self.validate_body()["scheme"]))


@extend_schema(tags=["workers"], responses=EffectListSerializer)
class WorkerPreviewView(EffectsView):
    serializer_class = WorkerActionPreviewSerializer

    def post(self, request: Request, project_id: int, worker_id: int) -> Response:
        """Preview how rejecting or reinstating the worker would change gold derived from their votes.

        Changes nothing.
        """
        worker = get_object_or_404(self.project.workers, pk=worker_id)
        return self.build_response(preview_worker_state(worker, WORKER_STATES[self.validate_body()["action"]]))
