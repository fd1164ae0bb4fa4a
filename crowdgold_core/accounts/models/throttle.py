from django.db import models


class Attempt(models.Model):
    """One rate-limited attempt.

    It is stored in the database, so that all web processes share the count, with or without Redis.
    """

    key = models.CharField(max_length=64)
    expires = models.DateTimeField(db_index=True)

    class Meta:
        indexes = [models.Index(fields=["key", "expires"])]
