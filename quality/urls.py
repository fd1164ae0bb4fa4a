"""Routes of the quality app's pages."""

from django.urls import path

from quality.views import (
    adjudication,
    feedback,
    gold,
    gold_changes,
    gold_items,
    items,
    new_project,
    overview,
    project_settings,
    results,
    scheme,
    spans,
    worker,
    worker_effects,
    worker_previews,
)

urlpatterns = [
    path("projects/<int:project_id>/disagreements/", adjudication.list_adjudication_queue, name="project-adjudicate"),
    path(
        "projects/<int:project_id>/disagreements/<int:item_id>/",
        adjudication.show_adjudication_case,
        name="project-adjudicate-item",
    ),
    path("projects/<int:project_id>/feedback/", feedback.list_feedback, name="project-feedback"),
    path(
        "projects/<int:project_id>/feedback/<int:feedback_id>/close/",
        feedback.close_feedback_entry,
        name="project-feedback-close",
    ),
    path("projects/<int:project_id>/gold/", gold.list_gold, name="project-gold"),
    path("projects/<int:project_id>/gold-audit/", gold.show_gold_audit, name="project-gold-audit"),
    path("projects/<int:project_id>/gold/<int:item_id>/change/", gold_changes.edit_gold, name="project-gold-change"),
    path(
        "projects/<int:project_id>/gold/<int:item_id>/vouch/",
        gold_changes.confirm_suspect_gold,
        name="project-gold-vouch",
    ),
    path(
        "projects/<int:project_id>/gold/changes/<int:change_id>/undo/",
        gold_changes.preview_undo,
        name="project-gold-undo",
    ),
    path(
        "projects/<int:project_id>/feedback/<int:feedback_id>/uphold/",
        gold_changes.preview_upheld_dispute,
        name="project-feedback-uphold",
    ),
    path("projects/<int:project_id>/gold/pick/", gold_items.list_gold_candidates, name="project-gold-pick"),
    path(
        "projects/<int:project_id>/gold/pick/first/", gold_items.redirect_to_first_candidate, name="project-gold-first"
    ),
    path("projects/<int:project_id>/gold/new/", gold_items.create_gold_from_text, name="project-gold-new"),
    path("projects/<int:project_id>/gold/<int:item_id>/", gold_items.edit_gold_item, name="project-gold-item"),
    path("projects/<int:project_id>/items/", items.list_items, name="project-items"),
    path("projects/<int:project_id>/items/<int:item_id>/", items.show_item, name="project-item"),
    path("projects/new/", new_project.create_new_project, name="project-new"),
    path("projects/<int:project_id>/", overview.show_project_overview, name="project"),
    path(
        "projects/<int:project_id>/fewer-judgments/", overview.reduce_judgments_per_item, name="project-fewer-judgments"
    ),
    path("projects/<int:project_id>/settings/", project_settings.edit_project_settings, name="project-settings"),
    path("projects/<int:project_id>/labels/", results.show_label_distribution, name="project-labels"),
    path("projects/<int:project_id>/agreement/", results.show_agreement, name="project-agreement"),
    path("projects/<int:project_id>/earlier/", results.show_reference_comparison, name="project-earlier"),
    path("projects/<int:project_id>/time-and-money/", results.show_throughput, name="project-throughput"),
    path("projects/<int:project_id>/tables/<slug:name>.csv", results.download_metrics_table, name="project-table"),
    path("projects/<int:project_id>/scheme/", scheme.edit_scheme, name="project-scheme"),
    path("projects/<int:project_id>/scheme/preview/", scheme.preview_guidelines, name="project-scheme-preview"),
    path("projects/<int:project_id>/scheme/<int:number>/", scheme.show_scheme_version, name="project-scheme-version"),
    path(
        "projects/<int:project_id>/scheme/<int:number>/download/",
        scheme.download_scheme,
        name="project-scheme-download",
    ),
    path("projects/<int:project_id>/spans/", spans.show_span_dashboard, name="project-spans"),
    path("projects/<int:project_id>/workers/<int:worker_id>/", worker.show_worker, name="project-worker"),
    path(
        "projects/<int:project_id>/workers/<int:worker_id>/<slug:name>.csv",
        worker.download_worker_table,
        name="project-worker-table",
    ),
    path(
        "projects/<int:project_id>/workers/<int:worker_id>/review/",
        worker_effects.review_worker_action,
        name="project-worker-review",
    ),
    path(
        "projects/<int:project_id>/workers/<int:worker_id>/reject/",
        worker_previews.confirm_rejection,
        name="project-worker-reject",
    ),
    path(
        "projects/<int:project_id>/workers/<int:worker_id>/erase/",
        worker_previews.confirm_erasure,
        name="project-worker-erase",
    ),
]
