from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import LeadAPIView
from annotation.api.serializers.projects import ProjectSerializer
from corpus.services.corpora import get_visible_corpora
from crowdgold.apps.pilots.api.serializers import pilots
from crowdgold.apps.pilots.selectors.annotators import list_pilot_annotators
from crowdgold.apps.pilots.services import pilots as pilot_services
from crowdgold.apps.pilots.tasks.pilots import start_main_job, start_pilot
from quality.api.views.projects import StartedProjectSerializer
from quality.models import Pilot
from quality.selectors.pilot_arms import read_arms


class BasePilotView(LeadAPIView):
    @property
    def pilot(self) -> Pilot:
        return get_object_or_404(pilot_services.get_managed_pilots(self.user), pk=self.kwargs["pilot_id"])


@extend_schema(tags=["pilots"])
class PilotListView(LeadAPIView):
    def get_serializer_class(self) -> Any:
        return pilots.NewPilotSerializer if self.request.method == "POST" else pilots.PilotSerializer

    @extend_schema(operation_id="pilots_list", responses=pilots.PilotSerializer(many=True))
    def get(self, request: Request) -> Response:
        """List the pilots that you lead."""
        return self.build_paginated_response(pilot_services.get_managed_pilots(self.user))

    @extend_schema(responses={201: pilots.StartedPilotSerializer})
    def post(self, request: Request) -> Response:
        """Start a pilot. Its job draws the sample."""
        arguments = self.validate_body()
        arguments["corpus"] = get_object_or_404(get_visible_corpora(self.user), pk=arguments["corpus"])
        pilot, job = start_pilot(self.user, **arguments)
        return Response(pilots.StartedPilotSerializer({"pilot": pilot, "job": job}).data, status=201)


@extend_schema(tags=["pilots"])
class PilotDetailView(BasePilotView):
    serializer_class = pilots.PilotDetailSerializer

    def get(self, request: Any, pilot_id: int) -> Response:
        """Get the pilot's results for each scheme, and its annotators' links."""
        pilot = self.pilot
        arms = read_arms(pilot)
        fields = {"pilot": pilot, "arms": arms, "annotators": list_pilot_annotators(request, self.user, pilot, arms)}
        return Response(pilots.PilotDetailSerializer(fields).data)

    def delete(self, request: Request, pilot_id: int) -> Response:
        """Delete the pilot with all its rounds. A main job that was created from it is kept."""
        pilot_services.delete_pilot(self.pilot, self.user)
        return Response(status=204)


@extend_schema(tags=["pilots"])
class PilotAnnotatorView(BasePilotView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, pilot_id: int, annotator_id: int) -> Response:
        """Remove an annotator from the pilot. Finished rounds keep their labels."""
        pilot = self.pilot
        pilot_services.dismiss_annotator(pilot, get_object_or_404(pilot.annotators, pk=annotator_id), self.user)
        return Response(status=204)


@extend_schema(tags=["pilots"])
class PilotRoundView(BasePilotView):
    serializer_class = pilots.NewRoundSerializer

    @extend_schema(responses={201: ProjectSerializer})
    def post(self, request: Request, pilot_id: int, arm: int) -> Response:
        """Start the next round under one scheme."""
        return Response(
            ProjectSerializer(pilot_services.start_next_round(self.pilot, arm, self.user, **self.validate_body())).data,
            status=201,
        )


@extend_schema(tags=["pilots"])
class PilotMainJobView(BasePilotView):
    serializer_class = pilots.MainJobSerializer

    @extend_schema(responses={201: StartedProjectSerializer})
    def post(self, request: Request, pilot_id: int, arm: int) -> Response:
        """Turn one scheme into the main job, and its agreed sentences into that job's gold."""
        project, job = start_main_job(self.pilot, arm, user=self.user, **self.validate_body())
        return Response(StartedProjectSerializer({"project": project, "job": job}).data, status=201)


@extend_schema(tags=["pilots"])
class RemarkListView(BasePilotView):
    permission_classes = [IsAuthenticated]  # type: ignore[list-item]
    serializer_class = pilots.RemarkSerializer

    @property
    def pilot(self) -> Pilot:
        return get_object_or_404(pilot_services.get_accessible_pilots(self.user), pk=self.kwargs["pilot_id"])

    @extend_schema(responses=pilots.RemarkSerializer(many=True))
    def get(self, request: Request, pilot_id: int, arm: int) -> Response:
        """List the remarks in the discussion of one scheme."""
        return self.build_paginated_response(
            self.pilot.remarks.filter(arm=pilot_services.find_arm(self.pilot, arm).number).select_related("author")
        )

    @extend_schema(responses={201: pilots.RemarkSerializer})
    def post(self, request: Request, pilot_id: int, arm: int) -> Response:
        """Add a remark, as the pilot's lead or one of its annotators."""
        remark = pilot_services.add_remark(self.pilot, arm, author=self.user, **self.validate_body())
        return Response(pilots.RemarkSerializer(remark).data, status=201)
