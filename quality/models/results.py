from django.conf import settings
from django.db import models

from annotation.models import Gold, Item, Project


class Result(models.Model):
    """An item's last computed outcome, for lists and filters. Exports and reports compute it from rows instead."""

    class State(models.TextChoices):
        DECIDED = "decided"
        SPLIT = "split"  # it has no label, and waits in the adjudication queue
        PENDING = "pending"

    item = models.OneToOneField(Item, models.CASCADE, primary_key=True, related_name="result")
    project = models.ForeignKey(Project, models.CASCADE, related_name="results", db_index=False)
    state = models.CharField(max_length=7, choices=State.choices)
    label = models.TextField(blank=True)
    how = models.CharField(max_length=12, blank=True)
    counted = models.IntegerField()
    agreeing = models.IntegerField()
    top = models.TextField(blank=True)  # the leading label, by trust at the last recomputation
    doubt = models.FloatField(null=True)  # uncertainty, while the item is eligible for another judgment

    class Meta:
        indexes = [
            models.Index(fields=["project", "state", "item"], name="results_by_state"),
            models.Index(fields=["project", "label", "item"], name="results_by_label"),
            models.Index(fields=["project", "item"], name="results_in_order"),
            models.Index(fields=["project", "item"], name="results_disputed", condition=models.Q(how="disputed")),
            models.Index(
                fields=["project", "-doubt", "item"], name="results_by_doubt", condition=models.Q(doubt__isnull=False)
            ),
        ]


class Ruling(models.Model):
    """An adjudication: a lead's answer to an item, which overrides the aggregated judgments."""

    item = models.OneToOneField(Item, models.CASCADE, primary_key=True, related_name="ruling")
    project = models.ForeignKey(Project, models.CASCADE, related_name="rulings")
    answer = models.JSONField()
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now=True)
    is_imported = models.BooleanField(default=False, db_default=False)  # a later import may replace it
    # The correction of the item's gold that this adjudication caused. Withdrawing the adjudication reverts it.
    gold_change = models.ForeignKey("quality.GoldChange", models.SET_NULL, null=True, related_name="+")


class WithdrawnRuling(models.Model):
    """Records that a lead withdrew an item's adjudication, so that no import restores it."""

    item = models.OneToOneField(Item, models.CASCADE, primary_key=True, related_name="withdrawn_ruling")
    project = models.ForeignKey(Project, models.CASCADE, related_name="withdrawn_rulings")


class ImportedGold(models.Model):
    """The answers that an import gave a gold item. A later import may replace them unless a lead has edited it."""

    gold = models.OneToOneField(Gold, models.CASCADE, primary_key=True, related_name="imported")
    project = models.ForeignKey(Project, models.CASCADE, related_name="imported_gold")
    answers = models.JSONField()
