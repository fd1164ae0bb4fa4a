from django.db import models
from django.db.models import Q

from annotation.models.projects import Project
from crowdgold_core.formats.results.entries import get_judged_text
from crowdgold_core.schemes.answers import Answer, decode_answer


class Item(models.Model):
    """One sentence, clause or document to annotate."""

    class Status(models.TextChoices):
        OPEN = "open"
        FINISHED = "finished"  # it has all its judgments
        ASIDE = "aside"  # excluded: it is gold, or inherits its source's label

    project = models.ForeignKey(Project, models.CASCADE, related_name="items", db_index=False)
    # Gold that is not in the corpus has no document, and a whole document has no segment.
    document = models.ForeignKey("corpus.Document", models.PROTECT, null=True, related_name="items")
    segment = models.ForeignKey("corpus.Segment", models.PROTECT, null=True, related_name="items")
    text = models.TextField()
    ranges = models.JSONField(null=True)  # what is underlined, for a clause
    genre = models.TextField(blank=True)
    source = models.ForeignKey("self", models.RESTRICT, null=True, related_name="carriers", db_index=False)

    target = models.PositiveSmallIntegerField()
    audit = models.BooleanField(
        db_default=False, default=False
    )  # drawn at random; the adaptive policy keeps it at three
    # These three are derived from other rows, by `services.assignment.item_queue`.
    status = models.CharField(max_length=8, choices=Status.choices)
    open_slots = models.SmallIntegerField()  # the target minus valid judgments and leases; may be negative
    # Queue position. Null: needs no judgment. Negative: unopened, in shuffled order. Zero: in an open HIT. Positive:
    # queued.
    ticket = models.BigIntegerField(null=True)
    recent_hit_ids = models.JSONField(null=True)  # the last HITs that held it, which later HITs must not resemble

    class Meta:
        indexes = [
            models.Index(fields=["project", "id"], name="items_in_order"),
            models.Index(fields=["project", "ticket"], name="items_by_ticket", condition=Q(ticket__isnull=False)),
            models.Index(fields=["source"], name="items_by_source", condition=Q(source__isnull=False)),
        ]

    @property
    def judged_text(self) -> str:
        return get_judged_text(self.text, self.ranges)


class Gold(models.Model):
    class Pending(models.TextChoices):
        REGRADE = "regrade"  # the scheme changed how answers are compared
        UPGRADE = "upgrade"  # the stored credits have not been compared with the current rules yet

    item = models.OneToOneField(Item, models.CASCADE, primary_key=True, related_name="gold")
    project = models.ForeignKey(Project, models.CASCADE, related_name="gold", db_index=False)
    answers = models.JSONField()  # all of them are correct
    reason = models.TextField(blank=True)
    # As displayed to workers: a carrier sentence, if the item's own text would identify it as gold.
    text = models.TextField()
    ranges = models.JSONField(null=True)
    text_digest = models.BigIntegerField(default=0, db_default=0)  # of the item's text, to find its duplicates
    # The source of derived gold: a sentence item, a pilot's item, or this item itself for gold made from its votes.
    origin = models.ForeignKey(Item, models.SET_NULL, null=True, related_name="+")
    # What the origin last gave. `answers` and `reason` differ from these only after a lead's edit.
    # Null for gold without an origin, and for gold of an earlier release until it is first compared with its origin.
    origin_answers = models.JSONField(null=True)
    origin_reason = models.TextField(blank=True, default="", db_default="")
    retired_by_origin = models.BooleanField(default=False, db_default=False)  # restored once the origin has a label
    scheme_version = models.PositiveIntegerField(default=1, db_default=1)  # later questions are not graded
    # Judgments up to this id predate an upgrade, and keep their stored credit until the gold is next regraded.
    frozen_until = models.BigIntegerField(default=0, db_default=0)
    pending = models.CharField(max_length=7, choices=Pending.choices, blank=True, default="", db_default="")
    # Random: the order in which workers iterate over the pool. Negative: in reserve, for workers who have seen the
    # rest.
    position = models.BigIntegerField()
    retired = models.BooleanField(default=False)
    vouched = models.BooleanField(default=False, db_default=False)  # a lead reviewed its misses and confirmed it
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        indexes = [
            models.Index(fields=["project", "position"], name="gold_in_order"),
            models.Index(fields=["text_digest"], name="gold_by_digest"),
        ]

    @property
    def right(self) -> list[Answer]:
        """The correct answers, decoded."""
        return [decode_answer(answer) for answer in self.answers]
