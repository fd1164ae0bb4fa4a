from typing import Any

from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.response import Response
from rest_framework.reverse import reverse

from crowdgold_core.jobs import progress
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.permissions import get_authorized_job, get_visible_job
from crowdgold_core.jobs.progress import JobProgress
from crowdgold_core.jobs.services import queue, results


class JobSerializer(serializers.ModelSerializer):
    progress = serializers.SerializerMethodField()
    unattended = serializers.SerializerMethodField(help_text="True while no task worker is running.")
    url = serializers.SerializerMethodField(help_text="Poll this until the state is done or failed.")
    file = serializers.SerializerMethodField(help_text="Where to download what the job made.")

    class Meta:
        model = Job
        fields = ["id", "url", "title", "state", "progress", "unattended", "error", "result", "file", "created"]
        read_only_fields = fields

    def get_progress(self, job: Job) -> JobProgress:
        return progress.read_progress(job.pk)

    def get_unattended(self, job: Job) -> bool:
        return results.is_job_unattended(job)

    def get_url(self, job: Job) -> str:
        return reverse("api-job", [job.pk])

    def get_file(self, job: Job) -> str | None:
        return reverse("api-job-file", [job.pk]) if job.result.get("file") else None


@extend_schema(responses=JobSerializer)
@api_view(["GET"])
def get_job(request: Any, job_id: int) -> Response:
    """Get a background job and its progress."""
    return Response(JobSerializer(get_visible_job(request.user, job_id)).data)


@extend_schema(responses={(200, "*/*"): OpenApiTypes.BINARY})
@api_view(["GET"])
def download_job_file(request: Any, job_id: int) -> FileResponse:
    """Download the file that a finished job wrote."""
    return results.build_file_response(get_authorized_job(request.user, job_id))


@extend_schema(request=None, responses={202: JobSerializer})
@api_view(["POST"])
def retry_job(request: Any, job_id: int) -> Response:
    """Run a failed job again."""
    queue.requeue_failed_job(get_authorized_job(request.user, job_id), request.user)
    return Response(JobSerializer(get_visible_job(request.user, job_id)).data, status=202)
