from django.db import models
from django.utils import timezone


class FormResult(models.Model):
    """The secret that a form submission created, encrypted as `services.form_results` describes."""

    digest = models.CharField(max_length=64, unique=True)
    ciphertext = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
