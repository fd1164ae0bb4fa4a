from django.db import models

from annotation.models import Item, Project


class Fit(models.Model):
    """A project's last fit of its workers' reliability, for the aggregation methods that depend on it."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="fit")
    judgments = models.BigIntegerField()  # the number of untainted judgments in the fit
    credit = models.BigIntegerField()  # the total gold credit of their workers
    scheme_version = models.PositiveIntegerField()
    digest = models.CharField(max_length=64)  # of the state
    swept_to = models.BigIntegerField(null=True)  # results after this item id predate the fit; null if none does
    guessed_at = models.BigIntegerField(default=0)  # the judgment count when priors were last stored
    state = models.TextField(blank=True)  # JSON, for model aggregation; last, since SQLite reads a row from its start


class Prior(models.Model):
    """The classifier's predicted label probabilities for an item. They are never shown to workers."""

    item = models.OneToOneField(Item, models.CASCADE, primary_key=True, related_name="prior")
    project = models.ForeignKey(Project, models.CASCADE, related_name="priors")
    chances = models.JSONField()  # label: probability
