"""Routes of the annotation app's API, under /api/."""

from django.urls import path

from annotation.api.views import document_mode, projects, spans, work, workers

urlpatterns = [
    path("work/<int:project_id>/items/<int:item_id>/draft/", document_mode.save_draft, name="api-work-draft"),
    path("work/<int:project_id>/items/<int:item_id>/answer/", document_mode.submit_answer, name="api-work-answer"),
    path("projects/<int:project_id>/scheme/", projects.ProjectSchemeView.as_view(), name="api-project-scheme"),
    path("projects/<int:project_id>/extend/", projects.ProjectExtendView.as_view(), name="api-project-extend"),
    path("projects/<int:project_id>/leads/", projects.ProjectLeadsView.as_view(), name="api-project-leads"),
    path("projects/<int:project_id>/history/", projects.ProjectHistoryView.as_view(), name="api-project-history"),
    path("work/<int:project_id>/spans/check/", spans.check_spans, name="span-check"),
    path("work/<int:project_id>/spans/suggest/", spans.suggest_spans, name="span-suggest"),
    path("work/<int:project_id>/misses/", work.MissListView.as_view(), name="api-work-misses"),
    path("work/<int:project_id>/next/", work.lease_next_hit, name="api-work-next"),
    path("work/<int:project_id>/submit/", work.submit_hit, name="api-work-submit"),
    path("work/<int:project_id>/leave/", work.release_hit, name="api-work-leave"),
    path("work/<int:project_id>/contest/", work.dispute_gold, name="api-work-contest"),
    path("projects/<int:project_id>/workers/", workers.WorkerListView.as_view(), name="api-workers"),
    path(
        "projects/<int:project_id>/workers/<int:worker_id>/actions/",
        workers.WorkerActionView.as_view(),
        name="api-worker-actions",
    ),
    path(
        "projects/<int:project_id>/workers/<int:worker_id>/link/",
        workers.WorkerLinkView.as_view(),
        name="api-worker-link",
    ),
    path("projects/<int:project_id>/entrances/", workers.JoinLinkListView.as_view(), name="api-entrances"),
    path(
        "projects/<int:project_id>/entrances/<int:entrance_id>/link/",
        workers.JoinLinkUrlView.as_view(),
        name="api-entrance-link",
    ),
    path(
        "projects/<int:project_id>/entrances/<int:entrance_id>/fees/",
        workers.JoinLinkFeesView.as_view(),
        name="api-entrance-fees",
    ),
    path("projects/<int:project_id>/submissions/", workers.SubmissionListView.as_view(), name="api-submissions"),
    path(
        "projects/<int:project_id>/submissions/status/",
        workers.SubmissionStatusView.as_view(),
        name="api-submission-status",
    ),
    path("projects/<int:project_id>/ledger/", workers.LedgerView.as_view(), name="api-ledger"),
    path("projects/<int:project_id>/payouts/", workers.PayoutListView.as_view(), name="api-payouts"),
    path(
        "projects/<int:project_id>/payouts/<int:payout_id>/file/",
        workers.PayoutFileView.as_view(),
        name="api-payout-file",
    ),
    path(
        "projects/<int:project_id>/payouts/<int:payout_id>/confirm/",
        workers.PayoutConfirmView.as_view(),
        name="api-payout-confirm",
    ),
    path(
        "projects/<int:project_id>/payouts/<int:payout_id>/void/",
        workers.PayoutVoidView.as_view(),
        name="api-payout-void",
    ),
]
