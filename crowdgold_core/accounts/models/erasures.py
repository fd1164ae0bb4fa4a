from django.db import models


class Erasure(models.Model):
    """The record that a worker was erased, and the next step of removing their identity from the server's files.

    It has no foreign keys, since the copies outlive the project.
    """

    class Stage(models.TextChoices):
        FILES = "files"
        COPIES = "copies"
        VACUUM = "vacuum"
        CHECKPOINT = "checkpoint"
        DONE = "done"

    worker_id = models.BigIntegerField(unique=True)
    project_id = models.BigIntegerField(db_index=True)
    joined_at = models.DateTimeField()  # distinguishes workers with the same id in two installations
    # Finds them in a copy in which they have another id. Keyed, and cleared when the last stage is done.
    name_digest = models.CharField(max_length=64, blank=True)
    erased_at = models.DateTimeField()
    has_redacted_content = models.BooleanField(default=False)  # an answer or a gold reason named them
    stage = models.CharField(max_length=10, choices=Stage.choices, default=Stage.FILES, db_index=True)
    revision = models.PositiveIntegerField(default=0)  # incremented whenever `stage` is reset
