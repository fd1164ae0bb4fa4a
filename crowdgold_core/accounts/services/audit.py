"""Writes the audit log."""

from typing import Any

from crowdgold_core.accounts.models import AuditEvent, User


def record_event(actor: User | None, action: str, /, project_id: int | None = None, **details: Any) -> None:
    """Store an audit event in the caller's transaction. `actor` is None for a command or an automatic action."""
    AuditEvent.objects.create(actor=actor, action=action, project_id=project_id, details=details)
