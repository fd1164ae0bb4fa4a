from django.conf import settings
from django.db import models

from annotation.models import Gold, Project


class GoldChange(models.Model):
    """One edit of a gold item, with the data that is needed to revert it."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="gold_changes")
    gold = models.ForeignKey(Gold, models.CASCADE, related_name="changes")
    # Each is a serialized `GoldVersion`.
    before = models.JSONField()
    after = models.JSONField()
    effect = models.TextField()  # a summary of the effect on workers
    cause = models.TextField(
        blank=True, default="", db_default=""
    )  # why the origin changed it; empty for a lead's edit
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
