"""Request and response serializers of the models API."""

from typing import Any

import msgspec
from rest_framework import serializers

from crowdgold.apps.training.forms import LANGUAGE_CODE_VALIDATOR, QUICK_HELP_TEXT
from crowdgold.apps.training.models import DoubtedItem, TrainedModel
from crowdgold.apps.training.services.inference_client import MAX_TEXT_COUNT, MAX_TEXT_LENGTH
from crowdgold_core import limits


class TrainedModelSerializer(serializers.ModelSerializer):
    card = serializers.SerializerMethodField(help_text="Its labels, data, features and scores, as in the model file.")
    simulated = serializers.BooleanField(read_only=True, help_text="It learned from simulated workers.")

    class Meta:
        model = TrainedModel
        fields = ["id", "name", "project", "simulated", "created_at", "card"]

    def get_card(self, model: TrainedModel) -> dict[str, Any]:
        return msgspec.json.decode(model.card_json)


class TrainingSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=limits.MAX_NAME_LENGTH, required=False)
    quick = serializers.BooleanField(required=False, help_text=QUICK_HELP_TEXT)


class ProjectTrainingSerializer(TrainingSerializer):
    partner = serializers.IntegerField(required=False, help_text="The project that judges the corpus's other level.")


class FileTrainingSerializer(TrainingSerializer):
    sentences = serializers.FileField(help_text="Any export, or a table with text and label.")
    clauses = serializers.FileField(required=False)
    language = serializers.CharField(required=False, validators=[LANGUAGE_CODE_VALIDATOR])


class FileToLabelSerializer(serializers.Serializer):
    file = serializers.FileField()
    text_column = serializers.CharField(max_length=limits.MAX_NAME_LENGTH, required=False)
    by_clause = serializers.BooleanField(required=False)


def _build_text_field(**options: Any) -> serializers.CharField:
    return serializers.CharField(max_length=MAX_TEXT_LENGTH, trim_whitespace=False, allow_blank=True, **options)


class TextsToLabelSerializer(serializers.Serializer):
    texts = serializers.ListField(child=_build_text_field(), max_length=MAX_TEXT_COUNT)


class RunningTextSerializer(serializers.Serializer):
    text = _build_text_field()


class PredictionSerializer(serializers.Serializer):
    text = serializers.CharField()
    label = serializers.CharField(help_text="Empty for a blank text. A close call goes to the rarer label.")  # type: ignore[assignment]
    confidence = serializers.FloatField(allow_null=True, help_text="The chance that the label is right.")
    probabilities = serializers.DictField(child=serializers.FloatField())


class ClausePredictionSerializer(PredictionSerializer):
    ranges = serializers.ListField(
        child=serializers.ListField(child=serializers.IntegerField()), help_text="Code points in the sentence."
    )


class SentencePredictionSerializer(PredictionSerializer):
    clauses = ClausePredictionSerializer(many=True)


class LabelErrorSerializer(serializers.ModelSerializer):
    class Meta:
        model = DoubtedItem
        exclude = ["model"]


class LabelErrorSelectionSerializer(serializers.Serializer):
    doubts = serializers.ListField(child=serializers.IntegerField(), allow_empty=False, max_length=1_000)


class SentLabelErrorsSerializer(serializers.Serializer):
    sent = serializers.IntegerField(help_text="Those that were waiting already are not counted.")
