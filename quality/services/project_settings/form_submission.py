"""Saves a form of project settings: merged with concurrent edits, and after a preview if it affects submitted work."""

from collections import Counter
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotation.models import Project
from annotation.services.assignment.lock import lock_project
from annotation.services.projects import update_project_settings
from crowdgold_core.accounts.permissions import AuthenticatedRequest
from crowdgold_core.exceptions import UserError
from crowdgold_core.ui.edit_forms import EditFormMixin
from quality.services.project_settings.preview import RETROACTIVE_SETTINGS, SettingsPreview, preview_settings

MAX_LISTED_WORKERS = 100
CONTROL_FIELDS = ("csrfmiddlewaretoken", "stamp", "edit")


def save_settings_form(
    request: AuthenticatedRequest, project: Project, form: EditFormMixin, success_message: str
) -> HttpResponse | None:
    """Return a redirect after saving `form`, or its preview page. None means that the caller shows `form` again."""
    if not form.is_valid() or "edit" in request.POST:
        return None
    try:
        changes = form.merge_changes(project)
        if changes is None:
            return None
        if changes.keys() & RETROACTIVE_SETTINGS and project.judgment_set.exists():
            preview = preview_settings(project, changes)
            if request.POST.get("stamp") != preview.stamp:
                return _render_preview(request, project, form, preview)
        if not _apply_changes(request, project, form):
            return None
    except UserError as error:
        project.refresh_from_db()
        form.add_error(None, str(error))
        return None
    messages.success(request, success_message)
    return redirect(request.path)


def _apply_changes(request: AuthenticatedRequest, project: Project, form: EditFormMixin) -> bool:
    with lock_project(project.pk):
        project.refresh_from_db()
        changes = form.merge_changes(project)
        if changes is not None:
            update_project_settings(project, request.user, **changes)
    return changes is not None


def _render_preview(
    request: AuthenticatedRequest, project: Project, form: EditFormMixin, preview: SettingsPreview
) -> HttpResponse:
    consequences = Counter(name.replace(" ", "_") for change in preview.workers for name in change.consequences)
    context: dict[str, Any] = {
        "project": project,
        "preview": preview,
        "changes": [
            (form[name].label, form.format_value(name, old_value), form.format_value(name, new_value))
            for name, (old_value, new_value) in preview.changes.items()
        ],
        "consequences": consequences,
        "workers": preview.workers[:MAX_LISTED_WORKERS],
        "label_change_count": preview.gained + preview.lost + preview.changed,
        "judgment_difference": abs(preview.extra_judgments),
        "posted_fields": [(name, value) for name, value in request.POST.items() if name not in CONTROL_FIELDS],
        "is_outdated": "stamp" in request.POST,
    }
    return render(request, "quality/settings_preview.html", context)
