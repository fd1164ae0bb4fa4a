from django.db import models
from django.db.models import Q

from annotation.models.items import Gold, Item
from annotation.models.projects import Project
from annotation.models.workers import Worker
from annotation.money import MoneyField


class Hit(models.Model):
    """A lease on a few items and, once submitted, the record of its pay."""

    class Kind(models.TextChoices):
        QUIZ = "quiz"
        WORK = "work"
        CHECK = "check"  # all gold, for a worker under the threshold
        PROBE = "probe"  # all gold, to follow up a suspicion. The worker is told that it is ordinary work.

    class State(models.TextChoices):
        OPEN = "open"
        EXPIRED = "expired"  # its items are released; its pay is still reserved
        LAPSED = "lapsed"  # its pay is released too
        SUBMITTED = "submitted"

    project = models.ForeignKey(Project, models.CASCADE, related_name="hits")
    worker = models.ForeignKey(Worker, models.CASCADE, related_name="hit_set", db_index=False)
    token = models.CharField(max_length=32)
    kind = models.CharField(max_length=5, choices=Kind.choices)
    state = models.CharField(max_length=9, choices=State.choices, default=State.OPEN)
    slots = models.JSONField()  # [item id, shown as gold] in the order shown
    scheme_version = models.PositiveIntegerField()
    pay = MoneyField()  # to the worker
    cost = MoneyField()  # to the budget
    leased_at = models.DateTimeField()
    expires_at = models.DateTimeField()
    submitted_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["worker", "token"], name="one_hit_a_token"),
            models.UniqueConstraint(fields=["worker"], condition=Q(state="open"), name="one_open_hit_a_worker"),
        ]
        indexes = [
            models.Index(fields=["project", "expires_at"], name="open_hits", condition=Q(state="open")),
            models.Index(fields=["project", "expires_at"], name="expired_hits", condition=Q(state="expired")),
        ]


class Judgment(models.Model):
    """One worker's answer to one item.

    It is never deleted or overwritten. Whether it is tainted or counted is derived from other rows.
    """

    project = models.ForeignKey(Project, models.CASCADE, related_name="judgment_set", db_index=False)
    item = models.ForeignKey(Item, models.CASCADE, related_name="judgments", db_index=False)
    worker = models.ForeignKey(Worker, models.CASCADE, related_name="judgments", db_index=False)
    # No constraint and no index: nothing looks a judgment up by its HIT alone, and the two go only together.
    hit = models.ForeignKey(
        Hit, models.DO_NOTHING, null=True, related_name="judgments", db_index=False, db_constraint=False
    )
    # Null for a judgment that `crowdgold_core.scoring.screening` does not read: imported, revised, or given before
    # version 0.2.
    hit_kind = models.CharField(max_length=5, choices=Hit.Kind.choices, null=True)
    pilot_round = models.PositiveSmallIntegerField(null=True)  # for a vote copied from a pilot: the number of its round
    answer = models.JSONField()
    label = models.TextField(blank=True)  # the answer as one cell, for filters
    as_gold = models.BooleanField(default=False)
    # Thousandths. A judgment with no credit is a vote, which is also what an answer to a retired gold becomes.
    credit = models.SmallIntegerField(null=True)
    accepted = models.JSONField(null=True)  # the indexes of marks that were accepted from suggestions
    scheme_version = models.PositiveIntegerField(default=1)
    version = models.PositiveIntegerField(default=1)
    superseded = models.BooleanField(default=False)
    started_at = models.DateTimeField(null=True)
    submitted_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["item", "worker", "version"], name="one_judgment_a_worker")]
        indexes = [
            models.Index(fields=["project", "item"], name="judgments_by_item"),
            # Without the id, PostgreSQL looks for a worker's latest judgments by walking back through everyone's.
            models.Index(fields=["worker", "id"], name="judgments_by_worker"),
        ]


class Feedback(models.Model):
    """A worker's note on an item, or their dispute of a gold item that they missed."""

    class Kind(models.TextChoices):
        NOTE = "note"
        CONTEST = "contest"

    class Verdict(models.TextChoices):
        UPHELD = "upheld"
        DISMISSED = "dismissed"
        READ = "read"  # of a note

    project = models.ForeignKey(Project, models.CASCADE, related_name="feedback")
    item = models.ForeignKey(Item, models.CASCADE, related_name="feedback")
    worker = models.ForeignKey(Worker, models.CASCADE, related_name="feedback")
    kind = models.CharField(max_length=7, choices=Kind.choices)
    text = models.TextField(blank=True)
    open = models.BooleanField(default=True)
    verdict = models.CharField(max_length=9, choices=Verdict.choices, blank=True, default="")
    reply = models.TextField(blank=True, default="")  # the lead's, which the worker reads on their own page
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["item", "worker", "kind"], name="one_feedback_of_a_kind")]

    @property
    def shown(self) -> Item | Gold:
        """The text and underline that the worker saw. For embedded gold, these differ from the item's own."""
        return getattr(self.item, "gold", self.item)


class Recount(models.Model):
    """A pending recomputation of an item, of a worker and all their items, or of all items after an id."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="recounts")
    item = models.ForeignKey(Item, models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False)
    worker = models.ForeignKey(
        Worker, models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )
    urgent = models.BooleanField(default=False)  # the item may reopen, so idle workers are asked to wait for it
    # For a change of settings: the last item id processed and, if targets change, the previous `Project.judgments`.
    after = models.BigIntegerField(null=True)
    old_judgments = models.PositiveSmallIntegerField(null=True)
