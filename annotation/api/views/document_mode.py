"""API views for an invited annotator's drafts and answers in document mode."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.http import Http404
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.views.work import get_worker_id
from annotation.models import Gold, Item
from annotation.services.assignment.worker_context import WorkerContext, lock_worker
from annotation.services.document_mode import answers
from annotation.services.document_mode.permissions import has_document_mode
from annotation.services.document_mode.progress import serialize_item_states
from crowdgold_core import limits

MAX_ITEM_SECONDS = 24 * 3600


class EditorStateSerializer(serializers.Serializer[Any]):
    marks = serializers.ListField(child=serializers.DictField(), max_length=limits.MAX_MARKS)
    dismissed = serializers.ListField(child=serializers.CharField())


class DocumentDraftSerializer(serializers.Serializer[Any]):
    draft = EditorStateSerializer()
    tab = serializers.RegexField(r"^[\w-]+$", max_length=40, help_text="Names the sender; any random word.")
    revision = serializers.IntegerField(min_value=0, help_text="Of the draft that the sender last saw.")
    version = serializers.IntegerField(min_value=0, help_text="How many versions the sender last saw.")


class DocumentAnswerSerializer(DocumentDraftSerializer):
    answer = serializers.ListField(child=serializers.DictField(), max_length=limits.MAX_MARKS)
    accepted = serializers.ListField(child=serializers.IntegerField(), max_length=limits.MAX_MARKS, default=list)
    seconds = serializers.IntegerField(min_value=0, default=0, help_text="Spent on the item.")


class DocumentItemResponseSerializer(serializers.Serializer[Any]):
    item = serializers.DictField(help_text="Its draft and versions as they now stand.")
    miss = serializers.DictField(allow_null=True, help_text="The right answers and the reason, after a missed gold.")


RESPONSE_SCHEMAS = {200: DocumentItemResponseSerializer, 409: DocumentItemResponseSerializer}


def _apply_item_change(
    request: Request, project_id: int, item_id: int, apply_change: Callable[[WorkerContext, Item], Gold | None]
) -> Response:
    with lock_worker(project_id, get_worker_id(request, project_id)) as context:
        if not has_document_mode(context.project):
            raise Http404("This project is not read as whole documents.")
        item = get_object_or_404(Item, pk=item_id, project=project_id, document__isnull=False)
        try:
            missed_gold, status = apply_change(context, item), 200
        except answers.DraftConflict:
            missed_gold, status = None, 409
        miss = missed_gold and {"right": missed_gold.answers, "reason": missed_gold.reason}
        return Response({"item": serialize_item_states(context.worker, [item])[0], "miss": miss}, status=status)


def _parse_edit(
    request: Request, serializer_class: type[DocumentDraftSerializer]
) -> tuple[answers.DraftEdit, dict[str, Any]]:
    serializer = serializer_class(data=request.data)
    serializer.is_valid(raise_exception=True)
    return answers.DraftEdit(
        *(serializer.validated_data[name] for name in answers.DraftEdit._fields)
    ), serializer.validated_data


@extend_schema(request=DocumentDraftSerializer, responses=RESPONSE_SCHEMAS, tags=["work"])
@api_view(["PUT"])
@permission_classes([IsAuthenticated])
def save_draft(request: Request, project_id: int, item_id: int) -> Response:
    """Save a draft. 409 means that another tab changed the item, and nothing was saved."""
    edit, _ = _parse_edit(request, DocumentDraftSerializer)
    return _apply_item_change(
        request, project_id, item_id, lambda context, item: answers.save_draft(context, item, edit)
    )


@extend_schema(request=DocumentAnswerSerializer, responses=RESPONSE_SCHEMAS, tags=["work"])
@api_view(["POST"])
@permission_classes([IsAuthenticated])
def submit_answer(request: Request, project_id: int, item_id: int) -> Response:
    """Submit or revise an answer. Earlier versions are kept, and sending the same one again adds none."""
    edit, body = _parse_edit(request, DocumentAnswerSerializer)
    answer_arguments = (body["answer"], body["accepted"], timedelta(seconds=min(body["seconds"], MAX_ITEM_SECONDS)))
    return _apply_item_change(
        request,
        project_id,
        item_id,
        lambda context, item: answers.submit_answer(context, item, edit, *answer_arguments),
    )
