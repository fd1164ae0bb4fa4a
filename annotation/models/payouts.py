from django.conf import settings
from django.db import models

from annotation.models.projects import Project
from annotation.models.submissions import PROLIFIC_ID_LENGTH, PlatformSubmission
from annotation.models.workers import Worker
from annotation.money import MoneyField
from crowdgold_core import limits


class Payout(models.Model):
    """One file of amounts to pay. Its amounts are booked as paid unless it is voided."""

    class Channel(models.TextChoices):
        PROLIFIC = "prolific", "Prolific bonuses"
        OTHER = "other", "Other workers"

    class Status(models.TextChoices):
        PENDING = "pending", "Not confirmed"
        CONFIRMED = "confirmed"
        VOIDED = "voided"

    project = models.ForeignKey(Project, models.CASCADE, related_name="payouts")
    channel = models.CharField(max_length=8, choices=Channel.choices)
    study_id = models.CharField(max_length=PROLIFIC_ID_LENGTH, blank=True, default="")
    status = models.CharField(max_length=9, choices=Status.choices, default=Status.PENDING)
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)


class Payment(models.Model):
    payout = models.ForeignKey(Payout, models.CASCADE, related_name="payments")
    worker = models.ForeignKey(Worker, models.CASCADE, related_name="payments")
    submission = models.ForeignKey(PlatformSubmission, models.CASCADE, null=True, related_name="payments")
    # The name or id in the file. An erased worker's is kept only while the payout is pending.
    recipient = models.CharField(max_length=limits.MAX_NAME_LENGTH, blank=True, default="")
    amount = MoneyField()


class BudgetOverrun(models.Model):
    """What a project had committed when an upgrade found it over its budget. `check` tolerates that much."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    committed = MoneyField()
