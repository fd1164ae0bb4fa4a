"""API tokens and one-time links. Only the digests of their secrets are stored."""

from django.db import models
from django.utils import timezone

from crowdgold_core import limits
from crowdgold_core.accounts.models.user import User


class ApiToken(models.Model):
    user = models.ForeignKey(User, on_delete=models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=limits.MAX_NAME_LENGTH)
    digest = models.CharField(max_length=64, unique=True)
    created = models.DateTimeField(default=timezone.now)
    last_used = models.DateField(null=True)


class OneTimeLink(models.Model):
    class Purpose(models.TextChoices):
        SETUP = "setup"
        INVITATION = "invitation"
        PASSWORD = "password"

    purpose = models.CharField(max_length=10, choices=Purpose)
    digest = models.CharField(max_length=64, unique=True)
    role = models.CharField(max_length=10, choices=User.Role, blank=True)  # of the account that it creates
    user = models.ForeignKey(User, null=True, on_delete=models.CASCADE, related_name="+")  # whose password it sets
    issuer = models.ForeignKey(User, null=True, on_delete=models.CASCADE, related_name="+")
    note = models.CharField(max_length=limits.MAX_NAME_LENGTH, blank=True)
    expires = models.DateTimeField()
