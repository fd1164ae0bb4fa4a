"""API views that the span editor calls during annotation. They store nothing."""

from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request

from annotation.api.views.work import build_json_response
from annotation.models import Project, Worker
from annotation.permissions import get_managed_projects
from annotation.services import span_checks
from crowdgold_core import limits
from crowdgold_core.schemes.validation import validate_answer


class SpanTextSerializer(serializers.Serializer[Any]):
    text = serializers.CharField(max_length=limits.MAX_TEXT_LENGTH, trim_whitespace=False)
    language = serializers.CharField(max_length=35, allow_blank=True, allow_null=True, required=False)


class SpanAnswerSerializer(SpanTextSerializer):
    answer = serializers.ListField(child=serializers.DictField(), max_length=limits.MAX_MARKS)


class SpanNotesSerializer(serializers.Serializer[Any]):
    notes = serializers.ListField(child=serializers.DictField(), help_text="Each has a rule, a grade and a message.")
    off = serializers.CharField(help_text="Why some checks did not run; empty if all did.")


class SpanSuggestionsSerializer(serializers.Serializer[Any]):
    suggestions = serializers.ListField(child=serializers.DictField(), help_text="Marks, as in an answer.")


def _parse_request(
    request: Any, project_id: int, serializer_class: type[SpanTextSerializer]
) -> tuple[Project, dict[str, Any]]:
    """Return the project, which only its workers and leads can access, and the validated request body."""
    is_worker = Exists(Worker.objects.filter(project=OuterRef("pk"), user=request.user))
    visible_projects = Project.objects.filter(Q(is_worker) | Q(pk__in=get_managed_projects(request.user).values("pk")))
    project = get_object_or_404(visible_projects, pk=project_id)
    serializer = serializer_class(data=request.data)
    serializer.is_valid(raise_exception=True)
    return project, serializer.validated_data | {
        "language": serializer.validated_data.get("language") or project.corpus.language
    }


@extend_schema(request=SpanAnswerSerializer, responses=SpanNotesSerializer, tags=["work"])
@api_view(["POST"])
@permission_classes([IsAuthenticated])
def check_spans(request: Request, project_id: int) -> HttpResponse:
    """Get the guidelines' warnings and hints for an answer, which may be incomplete."""
    project, body = _parse_request(request, project_id, SpanAnswerSerializer)
    answer = validate_answer(project.scheme, body["answer"], body["text"], lenient=True)
    return build_json_response(span_checks.check_answer(project.scheme, body["text"], body["language"], answer))


@extend_schema(request=SpanTextSerializer, responses=SpanSuggestionsSerializer, tags=["work"])
@api_view(["POST"])
@permission_classes([IsAuthenticated])
def suggest_spans(request: Request, project_id: int) -> HttpResponse:
    """Suggest target and modifier pairs from the parse of a text.

    The list is empty unless the project enables suggestions.
    """
    project, body = _parse_request(request, project_id, SpanTextSerializer)
    marks = span_checks.suggest_marks(project.scheme, body["text"], body["language"]) if project.suggestions else ()
    return build_json_response({"suggestions": marks})
