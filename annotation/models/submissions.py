from decimal import Decimal

from django.db import models
from django.db.models import Q

from annotation.models.join_links import CompletionStatus, Entrance
from annotation.models.projects import Project
from annotation.models.workers import Worker
from annotation.money import MoneyField

PROLIFIC_ID_LENGTH = 24


class PlatformSubmission(models.Model):
    """One participation that a platform pays one reward for. On Prolific: a participant, a study and a session.

    A submitted HIT belongs to the worker's latest submission at that time.
    """

    class Status(models.TextChoices):
        ACTIVE = "active", "In progress"
        COMPLETED = "completed"
        SCREENED_OUT = "screened_out", "Screened out"
        # The platform pays no reward for the rest.
        RETURNED = "returned"
        TIMED_OUT = "timed_out", "Timed out"
        REJECTED = "rejected"
        NOT_FOUND = "not_found", "Not found on the platform"  # it accepts no bonus for the id either

    project = models.ForeignKey(Project, models.CASCADE, related_name="submissions")
    worker = models.ForeignKey(Worker, models.CASCADE, related_name="submissions")
    entrance = models.ForeignKey(Entrance, models.CASCADE, related_name="submissions")
    # Both are blank on other platforms, and for a participant who joined before version 0.2.
    study_id = models.CharField(max_length=PROLIFIC_ID_LENGTH, blank=True, default="")
    session_id = models.CharField(max_length=PROLIFIC_ID_LENGTH, blank=True, default="")
    status = models.CharField(max_length=12, choices=Status.choices, default=Status.ACTIVE)
    started_at = models.DateTimeField()  # when the join page was opened
    expires_at = models.DateTimeField(null=True)  # when an active submission times out
    code_given_at = models.DateTimeField(null=True)

    first_hit_index = models.IntegerField(default=0)  # the worker's `hits` at the start
    hit_count = models.IntegerField(default=0)
    earned = MoneyField(default=Decimal(0))
    covered_pay = MoneyField(default=Decimal(0))  # the part of `earned` that the base reward is for

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "session_id"], condition=~Q(session_id=""), name="unique_submission_session"
            ),
            models.UniqueConstraint(fields=["worker"], condition=Q(status="active"), name="unique_active_submission"),
        ]
        indexes = [
            models.Index(fields=["project", "expires_at"], name="active_submissions", condition=Q(status="active"))
        ]

    @property
    def exit(self) -> str:
        """The `CompletionStatus` whose code the participant is shown, or "" while the submission is active."""
        if self.status == self.Status.ACTIVE:
            return ""
        return str(self.status) if self.status in CompletionStatus.values else CompletionStatus.NO_WORK.value

    @property
    def required_worker_hits(self) -> int:
        """The worker's `hits` from which they may ask for their code."""
        return self.first_hit_index + max(self.entrance.hits_covered, 1)
