"""The view of a project's settings form. It is in this app because its preview computes outcomes."""

from django.http import HttpResponse
from django.shortcuts import render

from annotation.forms.projects import ProjectSettingsForm
from annotation.models import Project
from annotation.permissions import project_lead_required
from crowdgold_core.accounts.permissions import AuthenticatedRequest
from quality.services.project_settings.form_submission import save_settings_form


@project_lead_required
def edit_project_settings(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    # A copy, since a ModelForm modifies its instance even when it is invalid.
    form = ProjectSettingsForm(request.POST or None, instance=Project.objects.get(pk=project.pk))
    if response := save_settings_form(request, project, form, "The rules are saved."):
        return response
    has_new_rows = project.corpus.last_document_id > project.queue.last_document
    context = {"project": project, "form": form, "new_rows": has_new_rows}
    return render(request, "annotation/settings.html", context, status=400 if form.errors else 200)
