"""Adds and removes a project's leads, and lists its audit events."""

from django.db.models import Q, QuerySet

from annotation.models import Project
from annotation.services.assignment.lock import lock_project
from crowdgold_core.accounts.models import AuditEvent, User
from crowdgold_core.accounts.services import audit
from crowdgold_core.exceptions import UserError


def add_lead(project: Project, username: str, actor: User) -> None:
    user = User.objects.filter(_build_username_filter(username), is_active=True).first()
    if user is None or not user.is_lead:
        raise UserError(f"There is no lead with the username {username!r}. An admin can invite one.")
    project.leads.add(user)
    audit.record_event(actor, "lead.added", project.pk, user=user.username)


def remove_lead(project: Project, username: str, actor: User) -> None:
    with lock_project(project.pk):  # two leads may remove each other at once
        user = project.leads.filter(_build_username_filter(username)).first()
        if user is None:
            raise UserError(f"{username!r} does not lead this project.")
        if user == actor and not actor.is_admin:
            raise UserError("Another lead or an admin must take you off the project.")
        if [lead for lead in project.leads.filter(is_active=True) if lead.is_lead] == [user]:
            raise UserError(f"{user.username} is the project's only lead. Add another lead first.")
        project.leads.remove(user)
        audit.record_event(actor, "lead.removed", project.pk, user=user.username)


def _build_username_filter(username: str) -> Q:
    return Q(username__iexact=username.strip().replace("\0", ""))


def get_audit_events(project: Project) -> QuerySet[AuditEvent]:
    # The log outlives a project, and after a restore a deleted project's id can be reused.
    return AuditEvent.objects.filter(project_id=project.pk, time__gte=project.created_at).select_related("actor")
