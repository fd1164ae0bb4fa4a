"""Routes of the training app's API, under /api/."""

from django.urls import path

from crowdgold.apps.training.api.views import models

urlpatterns = [
    path("models/", models.TrainedModelListView.as_view(), name="api-models"),
    path("projects/<int:project_id>/models/", models.ProjectTrainingView.as_view(), name="api-project-models"),
    path("models/<int:model_id>/", models.TrainedModelDetailView.as_view(), name="api-model"),
    path("models/<int:model_id>/file/", models.TrainedModelFileView.as_view(), name="api-model-file"),
    path("models/<int:model_id>/predict/", models.TextPredictionView.as_view(), name="api-model-predict"),
    path("models/<int:model_id>/annotate/", models.ClausePredictionView.as_view(), name="api-model-annotate"),
    path("models/<int:model_id>/predict-file/", models.FilePredictionView.as_view(), name="api-model-predict-file"),
    path("models/<int:model_id>/doubts/", models.LabelErrorListView.as_view(), name="api-model-doubts"),
    path("models/<int:model_id>/adjudicate/", models.LabelErrorAdjudicationView.as_view(), name="api-model-adjudicate"),
]
