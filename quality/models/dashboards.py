from django.db import models

from annotation.models import Project


class Dashboard(models.Model):
    """A project's cached metrics, so that no page computes them. Reports and releases compute them from rows."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="dashboard")
    earlier = models.JSONField(null=True)  # the reference annotation that a lead chose; null: detect it
    turn = models.BigIntegerField(null=True)  # the summed lock versions of the project and its source
    counted_at = models.DateTimeField(null=True)
    seconds = models.FloatField(default=0)  # duration of the computation
    counted_by = models.CharField(max_length=50, default="")  # Crowdgold's version; other versions ignore it
    figures = models.TextField(blank=True)  # JSON as text, since PostgreSQL would reorder its keys
