"""Routes of the jobs app's API, under /api/."""

from django.urls import path

from crowdgold_core.jobs.api.views import jobs

urlpatterns = [
    path("jobs/<int:job_id>/", jobs.get_job, name="api-job"),
    path("jobs/<int:job_id>/file/", jobs.download_job_file, name="api-job-file"),
    path("jobs/<int:job_id>/retry/", jobs.retry_job, name="api-job-retry"),
]
