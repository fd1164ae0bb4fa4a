from typing import TYPE_CHECKING

from django.conf import settings
from django.db import models
from django.db.models import Q

from annotation.models.join_links import CompletionStatus, Entrance
from annotation.models.projects import Project
from annotation.money import MoneyField
from crowdgold_core import limits
from crowdgold_core.scoring import trust

if TYPE_CHECKING:
    from annotation.models.submissions import PlatformSubmission


class Worker(models.Model):
    """One person's membership of one project. Either all their judgments are tainted, or none is."""

    class State(models.TextChoices):
        ACTIVE = "active"
        HELD = "held", "Waiting for the lead"  # replaces STOPPED in an invited team
        STOPPED = "stopped"
        FLAGGED = "flagged"  # stopped by a lead, judgments kept
        REJECTED = "rejected"  # stopped by a lead, judgments tainted

    project = models.ForeignKey(Project, models.CASCADE, related_name="workers", db_index=False)
    # Simulated, imported and erased workers have no account.
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="workers")
    entrance = models.ForeignKey(Entrance, models.SET_NULL, null=True, related_name="workers")
    name = models.CharField(max_length=limits.MAX_NAME_LENGTH)
    simulated = models.BooleanField(default=False)
    joined_at = models.DateTimeField(auto_now_add=True)
    consent_seconds = models.PositiveIntegerField(default=0, db_default=0)  # spent on the join page
    platform_id = models.CharField(max_length=limits.MAX_NAME_LENGTH, blank=True, default="")
    link_version = models.PositiveIntegerField(default=1)  # incrementing it revokes their personal link
    # A copy of their latest submission's `exit`.
    exit = models.CharField(max_length=12, choices=CompletionStatus.choices, blank=True, default="")
    # Digests of the client's network, and of the join form, which makes a repeated join request idempotent.
    network = models.CharField(max_length=16, blank=True, default="")
    join_key = models.CharField(max_length=64, blank=True, default="")
    left = models.BooleanField(default=False)  # they asked for their code, or were erased

    state = models.CharField(max_length=10, choices=State.choices, default=State.ACTIVE)
    tainted = models.BooleanField(default=False)
    gold_seen = models.IntegerField(default=0)
    gold_credit = models.BigIntegerField(default=0)  # in thousandths of a gold
    checks_used = models.IntegerField(default=0)
    needs_follow_up = models.BooleanField(
        default=False, db_default=False
    )  # `crowdgold_core.scoring.screening` suspects them
    new_gold_margin = models.IntegerField(default=0)  # for Sybil detection, in thousandths
    spared_until = models.IntegerField(default=0)  # grace period: no automatic stop before this many HITs
    # The values that another platform reported for an imported worker. They replace the gold results.
    reported_trust = models.FloatField(null=True)
    reported_taint = models.BooleanField(default=False)

    # In a pilot's rounds and main job: the id of the account that took part. Erasure keeps it.
    pilot_user_id = models.BigIntegerField(null=True)
    pilot_vote_count = models.IntegerField(default=0, db_default=0)  # the part of judgment_count copied from a pilot

    hits = models.IntegerField(default=0)
    judgment_count = models.IntegerField(default=0)
    earned = MoneyField(default=0)

    cursor = models.BigIntegerField(default=0)  # the last queue position read
    gold_cursor = models.BigIntegerField(default=0)
    out_of_gold = models.BooleanField(default=False)
    idle_reason = models.CharField(max_length=20, blank=True)  # why they last got no HIT
    has_news = models.BooleanField(default=False, db_default=False)  # an unread reply to their feedback

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "user"], name="one_worker_a_user"),
            models.UniqueConstraint(fields=["project", "name"], name="one_worker_a_name"),
            models.UniqueConstraint(
                fields=["project", "platform_id"], condition=~Q(platform_id=""), name="one_worker_a_platform_id"
            ),
        ]
        indexes = [models.Index(fields=["project", "network"], name="workers_by_network")]

    def __str__(self) -> str:
        return self.name

    @property
    def latest_submission(self) -> "PlatformSubmission | None":
        return self.submissions.select_related("entrance").order_by("pk").last()

    @property
    def trust(self) -> float | None:
        return (
            trust.compute_trust(self.gold_credit, self.gold_seen)
            if self.reported_trust is None
            else self.reported_trust
        )

    @property
    def weight(self) -> float:
        return compute_vote_weight(self.gold_credit, self.gold_seen, self.reported_trust)


class ErasedIdentity(models.Model):
    """A keyed digest of an erased worker's account, name or platform id, which prevents them from voting twice."""

    worker = models.ForeignKey(Worker, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, db_index=True)


def compute_vote_weight(gold_credit: int, gold_seen: int, reported_trust: float | None) -> float:
    return trust.compute_vote_weight(gold_credit, gold_seen) if reported_trust is None else reported_trust
