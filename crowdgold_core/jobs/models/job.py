from functools import cached_property

from django.conf import settings
from django.db import models
from django.utils import timezone

from crowdgold_core.jobs.progress import JobProgressWriter


class Job(models.Model):
    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    name = models.CharField(max_length=100)
    title = models.TextField()
    arguments = models.JSONField(default=dict)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, null=True, on_delete=models.SET_NULL, related_name="jobs")
    project_id = models.BigIntegerField(null=True, db_index=True)  # no foreign key: projects are in a higher layer
    state = models.CharField(max_length=10, choices=State, default=State.WAITING, db_index=True)
    result = models.JSONField(default=dict)
    error = models.TextField(default="")
    crashes = models.PositiveSmallIntegerField(default=0)
    created = models.DateTimeField(default=timezone.now)
    not_before = models.DateTimeField(default=timezone.now)
    started = models.DateTimeField(null=True)
    finished = models.DateTimeField(null=True)

    @cached_property
    def _progress_writer(self) -> JobProgressWriter:
        return JobProgressWriter(self.pk)

    def report_progress(self, done: int, total: int | None, note: str = "") -> None:
        """Publish the job's progress. It is cheap enough to call for every row; `total` is 0 or None while unknown."""
        self._progress_writer.write_progress(done, total, note)
