"""Routes of the annotation app's pages."""

from django.urls import path

from annotation.views import (
    document_mode,
    enrollment,
    misses,
    pay,
    projects,
    submissions,
    work,
    worker_profile,
    workers,
)

urlpatterns = [
    path("work/<int:project_id>/documents/", document_mode.list_documents, name="work-documents"),
    path("work/<int:project_id>/documents/<int:document_id>/", document_mode.annotate_document, name="work-document"),
    path("join/<str:secret>/", enrollment.join_project, name="join"),
    path("work/<int:project_id>/misses/", misses.list_misses, name="work-misses"),
    path("projects/<int:project_id>/pay/", pay.manage_pay, name="project-pay"),
    path("projects/<int:project_id>/pay/<int:payout_id>/", pay.download_payout, name="project-payout"),
    path("projects/<int:project_id>/settings/pause/", projects.set_project_paused, name="project-pause"),
    path("projects/<int:project_id>/settings/extend/", projects.extend_project, name="project-extend"),
    path("projects/<int:project_id>/settings/leads/", projects.update_project_leads, name="project-leads"),
    path("projects/<int:project_id>/settings/delete/", projects.delete_project, name="project-delete"),
    path("projects/<int:project_id>/history/", projects.show_project_history, name="project-history"),
    path("projects/<int:project_id>/annotate/", projects.join_as_annotator, name="project-annotate"),
    path("projects/<int:project_id>/pay/submissions/", submissions.list_submissions, name="project-submissions"),
    path("work/<int:project_id>/", work.show_work_page, name="work"),
    path("return/<str:signed>/", worker_profile.open_personal_link, name="return"),
    path("work/<int:project_id>/me/", worker_profile.show_worker_profile, name="work-profile"),
    path("projects/<int:project_id>/workers/", workers.list_workers, name="project-workers"),
    path(
        "projects/<int:project_id>/workers/<int:worker_id>/act/", workers.apply_worker_action, name="project-worker-act"
    ),
    path("projects/<int:project_id>/invite/", workers.manage_join_links, name="project-entrances"),
]
