from decimal import Decimal

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from annotation.models.projects import Project, build_range_validators
from annotation.money import MoneyField
from crowdgold_core import limits


class CompletionStatus(models.TextChoices):
    """How a platform participant's submission ended. Each status has its own completion code."""

    COMPLETED = "completed"
    SCREENED_OUT = "screened_out", "Screened out"
    NO_WORK = "no_work", "No work"
    NO_CONSENT = "no_consent", "No consent"


class Entrance(models.Model):
    """A join link and its terms. Only the digest of its secret is stored, and only its fees can change."""

    class Kind(models.TextChoices):
        INVITATION = "invitation"
        PUBLIC = "public", "Public link"
        PROLIFIC = "prolific"
        PLATFORM = "platform", "Another platform"

    PLATFORM_KINDS = (Kind.PROLIFIC, Kind.PLATFORM)

    project = models.ForeignKey(Project, models.CASCADE, related_name="entrances")
    kind = models.CharField(max_length=10, choices=Kind.choices, default=Kind.INVITATION)
    digest = models.CharField(max_length=64, unique=True)
    note = models.CharField(max_length=limits.MAX_NAME_LENGTH, blank=True)
    max_uses = models.PositiveIntegerField(null=True, blank=True, validators=build_range_validators(1, 10**7))
    consent = models.TextField(max_length=limits.MAX_GUIDELINES_LENGTH, blank=True)  # Markdown
    revoked = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    # The remaining fields apply only to platforms.
    id_parameter = models.SlugField(blank=True)
    exit_url = models.CharField(max_length=500, blank=True)  # with {code} in it
    codes = models.JSONField(default=dict, blank=True)  # by CompletionStatus
    base_reward = MoneyField(default=Decimal(0))
    hits_covered = models.PositiveIntegerField(
        default=0, validators=build_range_validators(0, 10**6)
    )  # by the base reward
    screen_out_reward = MoneyField(default=Decimal(0))
    fee_percent = models.DecimalField(
        max_digits=5, decimal_places=2, default=Decimal(0), validators=[MinValueValidator(0), MaxValueValidator(200)]
    )
    # Charged on the fee, not on the reward.
    vat_percent = models.DecimalField(
        max_digits=5, decimal_places=2, default=Decimal(0), validators=[MinValueValidator(0), MaxValueValidator(100)]
    )
    time_limit_minutes = models.PositiveIntegerField(null=True, blank=True, validators=build_range_validators(1, 10**6))

    @property
    def is_platform(self) -> bool:
        return self.kind in self.PLATFORM_KINDS

    @property
    def effective_codes(self) -> dict[str, str]:
        """The completion code for each `CompletionStatus`.

        Prolific's screen-out code pays a reward. Without `screen_out_reward` its amount is unknown, so a screened-out
        participant is asked to return the submission, and their HITs are paid as a bonus alone.
        """
        if self.kind == self.Kind.PROLIFIC and not self.screen_out_reward:
            return {**self.codes, CompletionStatus.SCREENED_OUT.value: self.codes[CompletionStatus.NO_WORK]}
        return dict(self.codes)
