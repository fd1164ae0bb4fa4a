from dataclasses import replace

from django.http import Http404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import ProjectAPIView
from crowdgold_core.jobs.api.views.jobs import JobSerializer
from quality.services.planning import ASSUMPTION_LIMITS, find_changed_inputs, get_default_assumptions
from quality.tasks.planning import get_last_plan_job, start_plan


class PlanAssumptionsSerializer(serializers.Serializer):
    workers = serializers.IntegerField(required=False, **ASSUMPTION_LIMITS["workers"])
    accuracy = serializers.IntegerField(required=False, help_text="In percent.", **ASSUMPTION_LIMITS["accuracy"])
    seconds = serializers.IntegerField(required=False, help_text="For a HIT.", **ASSUMPTION_LIMITS["seconds"])
    gold = serializers.BooleanField(required=False, help_text="Whether workers are tested on gold.")


class ForecastRangeSerializer(serializers.Serializer):
    low = serializers.FloatField()
    likely = serializers.FloatField()
    high = serializers.FloatField()


class PlanSerializer(serializers.Serializer):
    items = serializers.IntegerField()
    stale = serializers.BooleanField(help_text="Whether an input has changed since the plan was made.")
    changed_inputs = serializers.ListField(child=serializers.CharField(), help_text="The names of those inputs.")
    inputs = serializers.DictField(child=serializers.CharField(), required=False, help_text="Each input, as JSON text.")
    guesses = PlanAssumptionsSerializer()
    measured = serializers.DictField(
        child=serializers.FloatField(allow_null=True),
        help_text="Accuracy, agreement and seconds, where work shows them.",
    )
    currency = serializers.CharField()
    simulated = serializers.BooleanField()
    policies = serializers.DictField(
        child=serializers.DictField(child=ForecastRangeSerializer()),
        help_text="For each policy: cost, accuracy, judgments, work_seconds, stopped and gold.",
    )


@extend_schema(tags=["projects"])
class PlanView(ProjectAPIView):
    serializer_class = PlanAssumptionsSerializer

    @extend_schema(responses=PlanSerializer)
    def get(self, request: Request, project_id: int) -> Response:
        """Get the project's latest plan."""
        if (plan_job := get_last_plan_job(self.project)) is None:
            raise Http404("No plan has been made yet.")
        changed_inputs = find_changed_inputs(self.project, plan_job.result["plan"])
        return Response({**plan_job.result["plan"], "stale": bool(changed_inputs), "changed_inputs": changed_inputs})

    @extend_schema(responses={202: JobSerializer})
    def post(self, request: Request, project_id: int) -> Response:
        """Forecast cost, time and accuracy under each policy."""
        assumptions = replace(get_default_assumptions(self.project), **self.validate_body())
        return Response(JobSerializer(start_plan(self.project, assumptions, self.user)).data, status=202)
