"""Routes of the quality app's API, under /api/."""

from django.urls import path

from quality.api.views import adjudication, dashboards, gold, gold_changes, gold_effects, project_settings, projects

urlpatterns = [
    path("projects/", projects.ProjectListView.as_view(), name="api-projects"),
    path(
        "projects/<int:project_id>/disagreements/",
        adjudication.AdjudicationQueueView.as_view(),
        name="api-disagreements",
    ),
    path(
        "projects/<int:project_id>/disagreements/<int:item_id>/",
        adjudication.AdjudicationCaseView.as_view(),
        name="api-disagreement",
    ),
    path(
        "projects/<int:project_id>/disagreements/<int:item_id>/ruling/",
        adjudication.AdjudicationView.as_view(),
        name="api-ruling",
    ),
    path(
        "projects/<int:project_id>/disagreements/<int:item_id>/more-judgments/",
        adjudication.JudgmentRequestView.as_view(),
        name="api-more-judgments",
    ),
    path("projects/<int:project_id>/figures/", dashboards.ProjectMetricsView.as_view(), name="api-figures"),
    path("projects/<int:project_id>/tables/<slug:name>/", dashboards.MetricsTableView.as_view(), name="api-table"),
    path("projects/<int:project_id>/needs/", dashboards.AlertListView.as_view(), name="api-needs"),
    path("projects/<int:project_id>/earlier/", dashboards.ReferenceAnnotationView.as_view(), name="api-earlier"),
    path("projects/<int:project_id>/items/", dashboards.ItemListView.as_view(), name="api-items"),
    path("projects/<int:project_id>/items/<int:item_id>/", dashboards.ItemDetailView.as_view(), name="api-item"),
    path(
        "projects/<int:project_id>/items/<int:item_id>/judgments/",
        dashboards.ItemJudgmentListView.as_view(),
        name="api-item-judgments",
    ),
    path(
        "projects/<int:project_id>/workers/<int:worker_id>/record/",
        dashboards.WorkerMetricsView.as_view(),
        name="api-worker-record",
    ),
    path("projects/<int:project_id>/gold/", gold.GoldListView.as_view(), name="api-gold"),
    path("projects/<int:project_id>/gold/files/", gold.GoldUploadView.as_view(), name="api-gold-files"),
    path("projects/<int:project_id>/gold/from-project/", gold.ClauseGoldView.as_view(), name="api-gold-from-project"),
    path("projects/<int:project_id>/gold/growth/", gold.GoldPromotionView.as_view(), name="api-gold-growth"),
    path("projects/<int:project_id>/gold/audit/", gold.GoldAuditView.as_view(), name="api-gold-audit"),
    path("projects/<int:project_id>/gold/<int:item_id>/", gold_changes.GoldDetailView.as_view(), name="api-gold-item"),
    path(
        "projects/<int:project_id>/gold/<int:item_id>/vouch/",
        gold_changes.GoldConfirmView.as_view(),
        name="api-gold-vouch",
    ),
    path("projects/<int:project_id>/gold/changes/", gold_changes.GoldChangeListView.as_view(), name="api-gold-changes"),
    path(
        "projects/<int:project_id>/gold/changes/<int:change_id>/undo/",
        gold_changes.GoldUndoView.as_view(),
        name="api-gold-undo",
    ),
    path("projects/<int:project_id>/feedback/", gold_changes.FeedbackListView.as_view(), name="api-feedback"),
    path(
        "projects/<int:project_id>/feedback/<int:feedback_id>/uphold/",
        gold_changes.DisputeUpholdView.as_view(),
        name="api-feedback-uphold",
    ),
    path(
        "projects/<int:project_id>/feedback/<int:feedback_id>/close/",
        gold_changes.FeedbackCloseView.as_view(),
        name="api-feedback-close",
    ),
    path(
        "projects/<int:project_id>/scheme/preview/",
        gold_effects.SchemePreviewView.as_view(),
        name="api-project-scheme-preview",
    ),
    path(
        "projects/<int:project_id>/workers/<int:worker_id>/preview/",
        gold_effects.WorkerPreviewView.as_view(),
        name="api-worker-preview",
    ),
    path("projects/<int:project_id>/", project_settings.ProjectDetailView.as_view(), name="api-project"),
]
