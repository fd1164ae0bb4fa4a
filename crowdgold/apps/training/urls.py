"""Routes of the training app's pages."""

from django.urls import path

from crowdgold.apps.training.views import trained_models, training

urlpatterns = [
    path("models/<int:model_id>/", trained_models.show_model, name="model"),
    path("models/<int:model_id>/adjudicate/", trained_models.submit_label_errors, name="model-adjudicate"),
    path("models/<int:model_id>/file/", trained_models.download_model_file, name="model-file"),
    path("models/<int:model_id>/delete/", trained_models.submit_model_deletion, name="model-delete"),
    path("models/", training.list_models, name="models"),
    path("projects/<int:project_id>/models/", training.list_project_models, name="project-models"),
]
