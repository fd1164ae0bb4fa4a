"""Routes of the jobs app's pages."""

from django.urls import path

from crowdgold_core.jobs.views import jobs

urlpatterns = [
    path("jobs/", jobs.list_jobs, name="jobs"),
    path("jobs/<int:job_id>/", jobs.show_job, name="job"),
    path("jobs/<int:job_id>/file/", jobs.download_job_file, name="job-file"),
    path("jobs/<int:job_id>/retry/", jobs.retry_job, name="job-retry"),
]
