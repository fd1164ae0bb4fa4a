"""API views through which a worker leases and submits HITs."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from django.http import Http404, HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view, permission_classes
from rest_framework.generics import GenericAPIView
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.serializers.work import (
    GoldDisputeSerializer,
    HitSubmissionSerializer,
    NextHitSerializer,
    PastMissSerializer,
    WorkResponseSerializer,
)
from annotation.models import Worker
from annotation.selectors.misses import get_missed_judgments, serialize_misses
from annotation.selectors.stop_reasons import get_stop_message
from annotation.services import feedback
from annotation.services.assignment import hit_submission, leases
from annotation.services.assignment.leases import Lease
from annotation.services.assignment.no_work_reasons import NoWorkReason
from annotation.services.assignment.responses import build_work_response
from annotation.services.assignment.unfinished_hits import get_rejection_reason
from annotation.services.assignment.worker_context import WorkerContext, lock_worker
from crowdgold_core.db import sql
from crowdgold_core.db.group_commit import run_in_group_commit
from crowdgold_core.exceptions import UserError


def get_worker_id(request: Request, project_id: int) -> int:
    """Return the id of the requesting user's worker in the project, or raise `Http404`."""
    rows = sql.fetch_rows(
        "SELECT id FROM annotation_worker WHERE project_id = %s AND user_id = %s", [project_id, request.user.pk]
    )
    if not rows:
        raise Http404("You have not joined this project.")
    return rows[0][0]


def build_json_response(data: object) -> HttpResponse:
    return HttpResponse(msgspec.json.encode(data), content_type="application/json")


def _run_with_worker_lock(
    project_id: int, worker_id: int, operation: Callable[[WorkerContext], object]
) -> HttpResponse:
    def run_operation() -> object:
        with lock_worker(project_id, worker_id) as context:
            return operation(context)

    return build_json_response(run_in_group_commit(project_id, run_operation))


def _build_response_body(
    context: WorkerContext, outcome: Lease | NoWorkReason, misses: Sequence[hit_submission.MissedGold] = ()
) -> dict[str, Any]:
    body = build_work_response(context, outcome, misses)
    if outcome is NoWorkReason.STOPPED or outcome is NoWorkReason.HELD:
        body["message"] = get_stop_message(context.project, context.worker)
    return body


@extend_schema(request=NextHitSerializer, responses=WorkResponseSerializer, tags=["work"])
@api_view(["POST"])
@permission_classes([IsAuthenticated])
def lease_next_hit(request: Request, project_id: int) -> HttpResponse:
    """Get your open HIT, a new HIT, or the reason why there is none."""
    worker_id, unfinished_token = get_worker_id(request, project_id), None
    if request.data:
        serializer = NextHitSerializer(data=request.data)
        serializer.is_valid(raise_exception=True)
        unfinished_token = serializer.validated_data.get("unfinished")

    def assign_hit(context: WorkerContext) -> object:
        outcome = leases.get_or_lease_hit(context)
        if not unfinished_token or (isinstance(outcome, Lease) and outcome.token == unfinished_token):
            return _build_response_body(context, outcome)
        reason = get_rejection_reason(context, unfinished_token)
        if isinstance(outcome, NoWorkReason) and not reason:
            outcome = NoWorkReason.UNFINISHED  # a final reason would issue the completion code before this HIT is in
        return _build_response_body(context, outcome) | {"unfinished": {"accepted": not reason, "reason": reason}}

    return _run_with_worker_lock(project_id, worker_id, assign_hit)


@extend_schema(request=HitSubmissionSerializer, responses=WorkResponseSerializer, tags=["work"])
@api_view(["POST"])
@permission_classes([IsAuthenticated])
def submit_hit(request: Request, project_id: int) -> HttpResponse:
    """Submit a HIT and get the next one. Repeating the request stores and pays nothing more."""
    worker_id = get_worker_id(request, project_id)
    try:
        submission = msgspec.convert(request.data, hit_submission.HitSubmission, str_keys=True)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UserError(f"This is not a HIT's answers: {error}") from None

    def process_submission(context: WorkerContext) -> object:
        result = hit_submission.submit_hit(context, submission)
        return _build_response_body(context, result.next, result.misses) | {"notices": result.notices}

    return _run_with_worker_lock(project_id, worker_id, process_submission)


@extend_schema(request=None, responses={204: None}, tags=["work"])
@api_view(["POST"])
@permission_classes([IsAuthenticated])
def release_hit(request: Request, project_id: int) -> Response:
    """Take a break: your open HIT is released to other workers in a minute."""
    with lock_worker(project_id, get_worker_id(request, project_id)) as context:
        leases.shorten_lease(context)
    return Response(status=204)


@extend_schema(request=GoldDisputeSerializer, responses={204: None}, tags=["work"])
@api_view(["POST"])
@permission_classes([IsAuthenticated])
def dispute_gold(request: Request, project_id: int) -> Response:
    """Dispute the correct answer of a gold item that you missed."""
    worker = Worker.objects.get(pk=get_worker_id(request, project_id))
    serializer = GoldDisputeSerializer(data=request.data)
    serializer.is_valid(raise_exception=True)
    feedback.create_dispute(worker, serializer.validated_data["judgment"], serializer.validated_data["text"])
    return Response(status=204)


@extend_schema(tags=["work"], responses=PastMissSerializer(many=True))
class MissListView(GenericAPIView):
    """List the gold items that you missed, with your disputes and the lead's replies."""

    serializer_class = PastMissSerializer

    def get(self, request: Request, project_id: int) -> Response:
        worker = Worker.objects.get(pk=get_worker_id(request, project_id))
        page = self.paginate_queryset(get_missed_judgments(worker))
        return self.get_paginated_response(serialize_misses(worker, page or []))
