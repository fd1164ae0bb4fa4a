"""Resolves the ids in a page of audit events to names, with one query for each kind of object."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django import template
from django.db.models import QuerySet
from django.db.models.functions import Left
from django.urls import reverse
from django.utils.text import Truncator

from annotation.models import Entrance, Item, Project, Worker
from crowdgold_core.accounts.audit_titles import get_action_title
from crowdgold_core.accounts.models import AuditEvent, User
from crowdgold_core.ui.text import before_and_after, in_words
from quality.models import Pilot

register = template.Library()

MAX_NAME_LENGTH = 60
DETAIL_URL_NAMES = {"worker": "project-worker", "item": "project-item"}
DETAIL_TITLES = {"entrance": "join link"}


class AuditDetail(NamedTuple):
    title: str
    text: str
    url: str = ""


class AuditRow(NamedTuple):
    event: AuditEvent
    action_title: str
    project: Project | None  # None if the event has no project, or the project was deleted
    details: list[AuditDetail]


@register.simple_tag
def build_audit_rows(page: Iterable[AuditEvent]) -> list[AuditRow]:
    """Return a table row for each event of `page`."""
    events = list(page)
    projects = Project.objects.only("name", "created_at").in_bulk({event.project_id for event in events} - {None})
    names = _get_object_names(events)
    rows = []
    for event in events:
        project = projects.get(event.project_id)
        if project and event.time < project.created_at:  # after a restore, a deleted project's id can be reused
            project = None
        details = [_build_detail(event, project, key, value, names) for key, value in event.pairs]
        rows.append(AuditRow(event, get_action_title(event.action), project, details))
    return rows


def _get_object_names(events: list[AuditEvent]) -> dict[str, dict[int, str]]:
    """Return the names of the objects that the details of `events` refer to, by detail key and id."""
    name_queries: dict[str, QuerySet[Any, Any]] = {
        "worker": Worker.objects.values_list("pk", "name"),
        "item": Item.objects.values_list("pk", Left("text", MAX_NAME_LENGTH + 1)),
        "entrance": Entrance.objects.values_list("pk", "kind"),
        "pilot": Pilot.objects.values_list("pk", "name"),
        "user": User.objects.values_list("pk", "username"),
    }
    names = {}
    for key, query in name_queries.items():
        ids = {event.details[key] for event in events if isinstance(event.details.get(key), int)}
        names[key] = dict(query.filter(pk__in=ids))
    return names


def _build_detail(
    event: AuditEvent, project: Project | None, key: str, value: object, names: dict[str, dict[int, str]]
) -> AuditDetail:
    title = DETAIL_TITLES.get(key) or in_words(key)
    if key not in names or not isinstance(value, int):
        return AuditDetail(title, before_and_after(value))
    if value not in names[key] or (event.project_id and project is None):
        return AuditDetail(title, f"#{value} (deleted)")
    name = Truncator(names[key][value]).chars(MAX_NAME_LENGTH)
    url = reverse(DETAIL_URL_NAMES[key], args=[project.pk, value]) if project and key in DETAIL_URL_NAMES else ""
    return AuditDetail(title, name, url)
