from functools import cached_property
from pathlib import Path

import msgspec
from django.conf import settings
from django.db import models

from classifier.card import ModelCard
from crowdgold_core import limits


def get_models_directory() -> Path:
    return settings.FILES / "models"


class TrainedModel(models.Model):
    name = models.CharField(max_length=limits.MAX_NAME_LENGTH)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    project = models.ForeignKey("annotation.Project", models.CASCADE, null=True, related_name="trained_models")
    job_id = models.BigIntegerField(unique=True)  # lets a job that runs twice train once, and names the file
    card_json = models.TextField()  # text, because PostgreSQL would reorder a JSON object's labels
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    @cached_property
    def card(self) -> ModelCard:
        return msgspec.json.decode(self.card_json, type=ModelCard)

    @property
    def path(self) -> Path:
        return get_models_directory() / f"{self.job_id}.model"

    @property
    def simulated(self) -> bool:
        return any(source.simulated for source in self.card.sources)


class DoubtedItem(models.Model):
    """A stored `classifier.card.SuspectedLabelError`. Within a level, ids are in order of decreasing suspicion."""

    model = models.ForeignKey(TrainedModel, models.CASCADE, related_name="doubts")
    item = models.ForeignKey("annotation.Item", models.CASCADE, null=True, related_name="+")  # null: from a file
    level = models.CharField(max_length=8)
    external_id = models.TextField(blank=True)  # as the file had it
    sentence = models.TextField()
    ranges = models.JSONField()
    label = models.TextField()
    probability = models.FloatField()
    predicted = models.TextField()
    confidence = models.FloatField()
