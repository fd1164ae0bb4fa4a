from django.db import models

from annotation.models import Item, Project


class Doubt(models.Model):
    """A review flag: queues an item for adjudication even if it is decided, until it has been adjudicated."""

    item = models.OneToOneField(Item, models.CASCADE, primary_key=True, related_name="doubt")
    project = models.ForeignKey(Project, models.CASCADE, related_name="doubts")
    reason = models.TextField()
