from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.utils import timezone

from crowdgold_core.accounts.models.user import User


class AuditEvent(models.Model):
    time = models.DateTimeField(default=timezone.now)
    actor = models.ForeignKey(User, null=True, on_delete=models.SET_NULL, related_name="+")
    action = models.CharField(max_length=100, db_index=True)
    project_id = models.BigIntegerField(null=True, db_index=True)  # no foreign key: the log outlives the project
    details = models.JSONField(default=dict, encoder=DjangoJSONEncoder)

    @property
    def pairs(self) -> list[tuple[str, object]]:
        """The items of `details`. In a template, `details.items` would resolve to a key named "items"."""
        return list(self.details.items())
