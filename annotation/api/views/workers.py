"""API views for workers, join links and pay."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import ProjectAPIView
from annotation.api.serializers import workers as shapes
from annotation.models import Payout
from annotation.services import workers
from annotation.services.enrollment import join_links, personal_links
from annotation.services.pay import corrections, ledger, payouts, rates
from annotation.services.pay.reservations import release_overdue_reservations
from crowdgold_core.accounts.links import build_absolute_url
from crowdgold_core.ui.downloads import build_text_download


@extend_schema(tags=["workers"])
class WorkerListView(ProjectAPIView):
    serializer_class = shapes.WorkerSerializer

    @extend_schema(parameters=[shapes.WorkerQuerySerializer], responses=shapes.WorkerSerializer(many=True))
    def get(self, request: Request, project_id: int) -> Response:
        """List the project's workers, each with their trust and pay account."""
        release_overdue_reservations(project_id)
        query = request.query_params
        return self.build_paginated_response(
            ledger.prefetch_payments(workers.search_workers(self.project, query.get("show", ""), query.get("q", "")))
        )


@extend_schema(tags=["workers"])
class WorkerActionView(ProjectAPIView):
    serializer_class = shapes.WorkerActionSerializer

    @extend_schema(responses=shapes.WorkerSerializer)
    def post(self, request: Request, project_id: int, worker_id: int) -> Response:
        """Flag, reject, reinstate or erase a worker."""
        worker_queryset = self.project.workers.filter(pk=worker_id)
        workers.WORKER_ACTIONS[self.validate_body()["action"]](get_object_or_404(worker_queryset), self.user)
        return Response(shapes.WorkerSerializer(ledger.prefetch_payments(worker_queryset).get()).data)


@extend_schema(tags=["workers"])
class WorkerLinkView(ProjectAPIView):
    @extend_schema(request=None, responses=shapes.LinkSerializer)
    def post(self, request: Any, project_id: int, worker_id: int) -> Response:
        """Create a new personal link for a worker who has lost theirs."""
        worker = get_object_or_404(self.project.workers, pk=worker_id)
        return Response({"link": build_absolute_url(request, personal_links.renew_personal_link(worker, self.user))})


@extend_schema(tags=["workers"])
class JoinLinkListView(ProjectAPIView):
    serializer_class = shapes.JoinLinkSerializer

    @extend_schema(responses=shapes.JoinLinkSerializer(many=True))
    def get(self, request: Request, project_id: int) -> Response:
        """List the project's join links."""
        return self.build_paginated_response(self.project.entrances.all())

    @extend_schema(responses={201: shapes.CreatedJoinLinkSerializer})
    def post(self, request: Any, project_id: int) -> Response:
        """Create a join link. Its URL is returned only in this response."""
        entrance, link = join_links.create_join_link(self.project, self.user, **self.validate_body())
        return Response(
            {**shapes.JoinLinkSerializer(entrance).data, "link": build_absolute_url(request, link)}, status=201
        )


@extend_schema(tags=["pay"])
class JoinLinkFeesView(ProjectAPIView):
    serializer_class = shapes.JoinLinkFeesSerializer

    @extend_schema(responses=shapes.JoinLinkSerializer)
    def patch(self, request: Request, project_id: int, entrance_id: int) -> Response:
        """Correct a platform link's fee or VAT, for past work too."""
        entrance = get_object_or_404(self.project.entrances, pk=entrance_id)
        corrections.set_join_link_fees(entrance, self.user, **self.validate_body())
        return Response(shapes.JoinLinkSerializer(entrance).data)


@extend_schema(tags=["workers"])
class JoinLinkUrlView(ProjectAPIView):
    @extend_schema(request=None, responses=shapes.LinkSerializer)
    def post(self, request: Any, project_id: int, entrance_id: int) -> Response:
        """Replace the join link's URL, keeping its terms."""
        entrance = get_object_or_404(self.project.entrances, pk=entrance_id)
        return Response({"link": build_absolute_url(request, join_links.renew_join_link(entrance, self.user))})

    @extend_schema(responses={204: None})
    def delete(self, request: Request, project_id: int, entrance_id: int) -> Response:
        """Revoke the join link. Workers who have already joined can continue."""
        join_links.revoke_join_link(get_object_or_404(self.project.entrances, pk=entrance_id), self.user)
        return Response(status=204)


@extend_schema(tags=["pay"])
class LedgerView(ProjectAPIView):
    serializer_class = shapes.LedgerSerializer

    def get(self, request: Request, project_id: int) -> Response:
        """Get the total cost, the amount owed and the hourly rate."""
        release_overdue_reservations(project_id)
        totals = ledger.compute_totals(self.project)
        return Response(
            shapes.LedgerSerializer({"totals": totals, "rate": rates.compute_hourly_rate(self.project)}).data
        )


@extend_schema(tags=["pay"])
class PayoutListView(ProjectAPIView):
    serializer_class = shapes.PayoutSerializer

    @extend_schema(responses=shapes.PayoutSerializer(many=True))
    def get(self, request: Request, project_id: int) -> Response:
        """List the payout files."""
        return self.build_paginated_response(payouts.get_payouts_with_totals(self.project))

    @extend_schema(responses={201: shapes.CreatedPayoutSerializer})
    def post(self, request: Request, project_id: int) -> Response:
        """Create the channel's next payout file and book it as paid.

        A Prolific file has one study and at most 200 lines.
        """
        payout = payouts.create_next_payout(self.project, self.validate_body()["channel"], self.user)
        summaries = payouts.summarize_channels(self.project)
        remaining_files = sum(summary.file_count for summary in summaries if summary.channel == payout.channel)
        return Response({**_serialize_payout(payout), "remaining_files": remaining_files}, status=201)


def _serialize_payout(payout: Payout) -> dict[str, Any]:
    return dict(shapes.PayoutSerializer(payouts.get_payouts_with_totals(payout.project).get(pk=payout.pk)).data)


@extend_schema(tags=["pay"])
class PayoutConfirmView(ProjectAPIView):
    @extend_schema(request=None, responses=shapes.PayoutSerializer)
    def post(self, request: Request, project_id: int, payout_id: int) -> Response:
        """Record that the file was paid. Erased workers' ids are removed from it."""
        payout = get_object_or_404(self.project.payouts, pk=payout_id)
        payouts.confirm_payout(payout, self.user)
        return Response(_serialize_payout(payout))


@extend_schema(tags=["pay"])
class PayoutVoidView(ProjectAPIView):
    serializer_class = shapes.PayoutVoidSerializer

    @extend_schema(responses=shapes.VoidedPayoutSerializer)
    def post(self, request: Request, project_id: int, payout_id: int) -> Response:
        """Record that the file was not paid. Its amounts are owed again; erased workers' move to a new payout."""
        payout = get_object_or_404(self.project.payouts, pk=payout_id)
        replacements = payouts.void_payout(payout, self.user, **self.validate_body())
        return Response({**_serialize_payout(payout), "replacements": [new_payout.pk for new_payout in replacements]})


@extend_schema(tags=["pay"])
class SubmissionListView(ProjectAPIView):
    serializer_class = shapes.PlatformSubmissionSerializer

    @extend_schema(responses=shapes.PlatformSubmissionSerializer(many=True))
    def get(self, request: Request, project_id: int) -> Response:
        """List the platform submissions, each with its reward, bonus and fee."""
        release_overdue_reservations(project_id)
        return self.build_paginated_response(
            self.project.submissions.select_related("worker").prefetch_related("entrance")
        )


@extend_schema(tags=["pay"])
class SubmissionStatusView(ProjectAPIView):
    serializer_class = shapes.SubmissionStatusSerializer

    @extend_schema(responses={204: None})
    def post(self, request: Request, project_id: int) -> Response:
        """Set submissions to the status that the platform shows."""
        body = self.validate_body()
        corrections.set_submission_statuses(self.project, body["submissions"], body["status"], self.user)
        return Response(status=204)


@extend_schema(tags=["pay"])
class PayoutFileView(ProjectAPIView):
    @extend_schema(responses={(200, "text/csv"): OpenApiTypes.STR})
    def get(self, request: Request, project_id: int, payout_id: int) -> HttpResponse:
        """Download a payout file."""
        return build_text_download(*payouts.render_payout_file(get_object_or_404(self.project.payouts, pk=payout_id)))
