from functools import cached_property
from typing import Any

from django.http import FileResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import LeadAPIView, ProjectAPIView
from classifier.inference_server import InferenceRequest
from crowdgold.apps.training.api import serializers
from crowdgold.apps.training.models import TrainedModel
from crowdgold.apps.training.permissions import get_visible_label_errors, get_visible_models
from crowdgold.apps.training.services import model_store
from crowdgold.apps.training.services.inference_client import INFERENCE_CLIENT
from crowdgold.apps.training.services.label_errors import send_to_adjudication
from crowdgold.apps.training.tasks.predictions import enqueue_file_prediction
from crowdgold.apps.training.tasks.training import enqueue_file_training, enqueue_project_training
from crowdgold_core.exceptions import UserError
from crowdgold_core.jobs.api.views.jobs import JobSerializer
from crowdgold_core.jobs.models import Job

tag_as_models = extend_schema(tags=["models"])


def _build_job_response(job: Job) -> Response:
    return Response(JobSerializer(job).data, status=202)


class BaseTrainedModelView(LeadAPIView):
    """The base of views whose URL has `model_id`."""

    @cached_property
    def model(self) -> TrainedModel:
        return get_object_or_404(get_visible_models(self.user), pk=self.kwargs["model_id"])

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        _ = self.model


@tag_as_models
class TrainedModelListView(LeadAPIView):
    def get_serializer_class(self) -> Any:
        return (
            serializers.FileTrainingSerializer if self.request.method == "POST" else serializers.TrainedModelSerializer
        )

    @extend_schema(operation_id="models_list", responses=serializers.TrainedModelSerializer(many=True))
    def get(self, request: Request) -> Response:
        """List the models of your projects and of your uploads."""
        return self.build_paginated_response(get_visible_models(self.user))

    @extend_schema(request={"multipart/form-data": serializers.FileTrainingSerializer}, responses={202: JobSerializer})
    def post(self, request: Request) -> Response:
        """Train on uploaded files. When the job is done, `result.model` is the model's id."""
        return _build_job_response(enqueue_file_training(self.user, **self.validate_body()))


@tag_as_models
class ProjectTrainingView(ProjectAPIView):
    serializer_class = serializers.ProjectTrainingSerializer

    @extend_schema(responses={202: JobSerializer})
    def post(self, request: Request, project_id: int) -> Response:
        """Train on the project's gold corpus. When the job is done, `result.model` is the model's id."""
        return _build_job_response(enqueue_project_training(self.project, self.user, **self.validate_body()))


@tag_as_models
class TrainedModelDetailView(BaseTrainedModelView):
    serializer_class = serializers.TrainedModelSerializer

    def get(self, request: Request, model_id: int) -> Response:
        """Get a model with its scores."""
        return Response(self.get_serializer(self.model).data)

    def delete(self, request: Request, model_id: int) -> Response:
        """Delete a model and its file."""
        model_store.delete_model(self.model, self.user)
        return Response(status=204)


@tag_as_models
class TrainedModelFileView(BaseTrainedModelView):
    @extend_schema(responses={(200, "*/*"): OpenApiTypes.BINARY})
    def get(self, request: Request, model_id: int) -> FileResponse:
        """Download the model file, for `crowdgold predict` and `classifier.predict`."""
        return model_store.build_model_file_response(self.model)


@tag_as_models
class TextPredictionView(BaseTrainedModelView):
    serializer_class = serializers.TextsToLabelSerializer
    pagination_class = None

    @extend_schema(responses=serializers.PredictionSerializer(many=True))
    def post(self, request: Request, model_id: int) -> Response:
        """Predict a label for each text, in order."""
        return Response(
            INFERENCE_CLIENT.request_predictions(
                InferenceRequest(str(self.model.path), texts=self.validate_body()["texts"])
            )
        )


@tag_as_models
class ClausePredictionView(BaseTrainedModelView):
    serializer_class = serializers.RunningTextSerializer
    pagination_class = None

    @extend_schema(responses=serializers.SentencePredictionSerializer(many=True))
    def post(self, request: Request, model_id: int) -> Response:
        """Split a text into sentences and clauses, and predict a label for each."""
        return Response(
            INFERENCE_CLIENT.request_predictions(
                InferenceRequest(str(self.model.path), running_text=self.validate_body()["text"])
            )
        )


@tag_as_models
class FilePredictionView(BaseTrainedModelView):
    serializer_class = serializers.FileToLabelSerializer

    @extend_schema(request={"multipart/form-data": serializers.FileToLabelSerializer}, responses={202: JobSerializer})
    def post(self, request: Request, model_id: int) -> Response:
        """Label every row of a file. When the job is done, `file` is where to download the CSV."""
        return _build_job_response(enqueue_file_prediction(self.model, self.user, **self.validate_body()))


@tag_as_models
class LabelErrorListView(BaseTrainedModelView):
    serializer_class = serializers.LabelErrorSerializer

    @extend_schema(responses=serializers.LabelErrorSerializer(many=True))
    def get(self, request: Request, model_id: int) -> Response:
        """List the items whose labels the model suspects are errors, the most suspect first at each level."""
        return self.build_paginated_response(get_visible_label_errors(self.user, self.model))


@tag_as_models
class LabelErrorAdjudicationView(BaseTrainedModelView):
    serializer_class = serializers.LabelErrorSelectionSerializer

    @extend_schema(responses=serializers.SentLabelErrorsSerializer)
    def post(self, request: Request, model_id: int) -> Response:
        """Send suspected label errors to their project's adjudication queue.

        Their labels are kept until adjudicated.
        """
        requested_ids = set(self.validate_body()["doubts"])
        label_errors = [
            label_error
            for label_error in get_visible_label_errors(self.user, self.model)
            if label_error.pk in requested_ids
        ]
        if unknown_ids := requested_ids - {label_error.pk for label_error in label_errors}:
            raise UserError(f"This model has no doubt {min(unknown_ids)}.")
        return Response({"sent": send_to_adjudication(self.model, label_errors, self.user)})
