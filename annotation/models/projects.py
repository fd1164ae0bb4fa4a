from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING

import msgspec
from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from annotation.money import MoneyField
from crowdgold_core import limits
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.scoring.policies.adaptive import AdaptivePolicy
from crowdgold_core.scoring.policy_names import ADAPTIVE_POLICY, DEFAULT_POLICY, PAPER_POLICY
from crowdgold_core.scoring.trust import DEFAULT_THRESHOLD

if TYPE_CHECKING:
    from annotation.models.items import Gold

MAX_JUDGMENTS = 100


@lru_cache(maxsize=128)
def decode_scheme(scheme_json: str) -> Scheme:
    return msgspec.json.decode(scheme_json, type=Scheme)


def build_range_validators(min_value: int, max_value: int) -> list[MinValueValidator | MaxValueValidator]:
    return [MinValueValidator(min_value), MaxValueValidator(max_value)]


class ActiveProjectManager(models.Manager["Project"]):
    """Excludes soft-deleted projects."""

    def get_queryset(self) -> models.QuerySet["Project"]:
        return super().get_queryset().filter(deleting=False)


class Project(models.Model):
    class Unit(models.TextChoices):
        SENTENCE = "sentence"
        CLAUSE = "clause"
        DOCUMENT = "document"

    class Policy(models.TextChoices):
        DEFAULT = DEFAULT_POLICY
        PAPER = PAPER_POLICY
        ADAPTIVE = ADAPTIVE_POLICY

    class Aggregation(models.TextChoices):
        ACC2 = "acc2", "ACC>=2: two trusted workers agree"
        MAJORITY = "majority", "Majority vote"
        TRUST = "trust", "Vote weighted by trust"
        MODEL = "model", "Model of each worker's confusions"

    class Crowd(models.TextChoices):
        TEAM = "team", "Invited team"
        PUBLIC = "public", "Public crowd"

    name = models.CharField(max_length=limits.MAX_NAME_LENGTH, unique=True)
    corpus = models.ForeignKey("corpus.Corpus", models.PROTECT, related_name="projects")
    unit = models.CharField(max_length=10, choices=Unit.choices, default=Unit.SENTENCE)
    scheme_json = models.TextField()
    scheme_version = models.PositiveIntegerField(default=1)
    leads = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="led_projects")
    # The sentence project whose labels this clause project's single-clause sentences inherit.
    source = models.ForeignKey("self", models.PROTECT, null=True, related_name="dependents")
    seed = models.BigIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

    policy = models.CharField(max_length=10, choices=Policy.choices, default=Policy.DEFAULT)
    crowd = models.CharField(max_length=10, choices=Crowd.choices, default=Crowd.TEAM)
    judgments = models.PositiveSmallIntegerField(default=3, validators=build_range_validators(1, MAX_JUDGMENTS))
    threshold = models.PositiveSmallIntegerField(
        default=DEFAULT_THRESHOLD, validators=build_range_validators(0, 100)
    )  # percent
    lease_minutes = models.PositiveIntegerField(default=15, validators=build_range_validators(1, 7 * 24 * 60))
    min_seconds = models.PositiveIntegerField(default=0, validators=build_range_validators(0, 3600))
    max_hits = models.PositiveIntegerField(
        null=True, blank=True, validators=build_range_validators(1, 10**7)
    )  # for each worker
    # Work halts at this multiple of the planned judgments, which only tainted work can reach.
    overrun = models.PositiveSmallIntegerField(default=3, validators=build_range_validators(2, 100))
    suggestions = models.BooleanField(default=False)

    aggregation = models.CharField(max_length=10, choices=Aggregation.choices, default=Aggregation.ACC2)
    # The settings of the adaptive policy.
    allowance = models.FloatField(null=True, blank=True, validators=build_range_validators(1, MAX_JUDGMENTS))
    sure_at = models.PositiveSmallIntegerField(
        default=AdaptivePolicy.sure_at, validators=build_range_validators(50, 100)
    )
    cap = models.PositiveSmallIntegerField(
        default=AdaptivePolicy.cap, validators=build_range_validators(1, MAX_JUDGMENTS)
    )
    audit_percent = models.PositiveSmallIntegerField(
        default=AdaptivePolicy.audit_percent, validators=build_range_validators(0, 100)
    )
    classifier_prior = models.BooleanField(default=False)

    pay = MoneyField(default=Decimal("0.07"))  # for a HIT
    currency = models.CharField(max_length=3, default="USD")
    budget = MoneyField(null=True, blank=True)

    ready = models.BooleanField(default=False)  # its items have been created
    paused = models.BooleanField(default=False)
    simulated = models.BooleanField(default=False)
    demo = models.BooleanField(default=False)
    deleting = models.BooleanField(default=False, db_default=False)  # soft-deleted, and being purged in batches

    objects = ActiveProjectManager()

    def __str__(self) -> str:
        return self.name

    @property
    def scheme(self) -> Scheme:
        return decode_scheme(self.scheme_json)

    @property
    def gold_in_use(self) -> "models.QuerySet[Gold]":
        return self.gold.filter(retired=False)

    @property
    def rule(self) -> str:
        """The effective aggregation method.

        The adaptive policy stops on the model's confidence, so it uses the model's label.
        """
        return self.Aggregation.MODEL.value if self.adaptive else str(self.aggregation)

    @property
    def adaptive(self) -> AdaptivePolicy | None:
        return self.adaptive_settings if self.policy == self.Policy.ADAPTIVE else None

    @property
    def adaptive_settings(self) -> AdaptivePolicy:
        return AdaptivePolicy(self.allowance, self.sure_at, self.cap, self.audit_percent)


class SchemeVersion(models.Model):
    """One version of a project's labels and guidelines. The project stores a copy of the latest."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="scheme_versions")
    number = models.PositiveIntegerField()
    scheme_json = models.TextField()
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="one_scheme_a_version")]

    @property
    def scheme(self) -> Scheme:
        return decode_scheme(self.scheme_json)


class Queue(models.Model):
    """The row that every change to a project's work locks first, and the running totals that the lock protects."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True)
    turn = models.BigIntegerField(default=0)  # lock version, incremented by every lock
    last_ticket = models.BigIntegerField(default=0)
    last_document = models.BigIntegerField(default=0)  # the last document id that has items
    items = models.IntegerField(default=0)  # the count of items that are not excluded
    finished = models.IntegerField(default=0)  # of those, the ones that have all their judgments
    bought = models.BigIntegerField(default=0)  # paid non-gold judgments, including tainted ones
    committed = MoneyField(default=0)  # the cost of submitted HITs and of leases that may still be submitted
