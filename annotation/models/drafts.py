from django.db import models

from annotation.models.items import Item
from annotation.models.workers import Worker


class Draft(models.Model):
    """A worker's saved editor state for one item in document mode. It is not a judgment and is never counted."""

    worker = models.ForeignKey(Worker, models.CASCADE, related_name="drafts", db_index=False)
    item = models.ForeignKey(Item, models.CASCADE, related_name="drafts")
    state = models.TextField()  # the editor's own JSON
    submitted = models.BooleanField(default=False)  # nothing has changed since it became a judgment
    revision = models.PositiveIntegerField(default=0)  # incremented at every save
    tab = models.CharField(max_length=40)  # the browser tab that saved last
    saved_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["worker", "item"], name="one_draft_an_item")]
        indexes = [models.Index(fields=["worker", "saved_at"], name="drafts_by_time")]
