"""Views that pause, extend, join and delete a project, and manage its leads and history."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from annotation.models import Project
from annotation.permissions import project_lead_required
from annotation.services import leads, project_deletion
from annotation.services.projects import update_project_settings
from annotation.services.workers import join_project
from annotation.tasks.item_creation import enqueue_item_creation
from crowdgold_core.accounts.permissions import AuthenticatedRequest
from crowdgold_core.accounts.services import audit
from crowdgold_core.exceptions import UserError
from crowdgold_core.ui.pagination import paginate_by_key


@project_lead_required
@require_POST
def set_project_paused(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    update_project_settings(project, request.user, paused=request.POST.get("paused") == "true")
    return redirect("project", project.pk)


@project_lead_required
@require_POST
def extend_project(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    return redirect("job", enqueue_item_creation(project, request.user).pk)


@project_lead_required
@require_POST
def update_project_leads(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    try:
        if "remove" in request.POST:
            leads.remove_lead(project, request.POST["remove"], request.user)
        else:
            leads.add_lead(project, request.POST.get("username", ""), request.user)
    except UserError as error:
        messages.error(request, str(error))
    return redirect("project-settings", project.pk)


@project_lead_required
def delete_project(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    error_message = ""
    if request.method == "POST":
        try:
            if request.POST.get("name", "").strip() != project.name:
                raise UserError("That is not the project's name, so nothing was deleted.")
            project_deletion.soft_delete_project(project, request.user)
            messages.success(request, f"{project.name} is deleted.")
            return redirect("home")
        except UserError as error:
            error_message = str(error)
    context = {
        "project": project,
        "contents": project_deletion.count_project_contents(project).items(),
        "problem": error_message,
    }
    context["unpaid_warning"] = project_deletion.describe_unpaid_work(project)
    context["block_reason"] = project_deletion.get_deletion_block_reason(project)
    return render(request, "annotation/delete.html", context, status=400 if error_message else 200)


@project_lead_required
def show_project_history(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    page = paginate_by_key(request, leads.get_audit_events(project))
    return render(request, "annotation/history.html", {"project": project, "page": page})


@project_lead_required
@require_POST
def join_as_annotator(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    if not project.workers.filter(user=request.user).exists():
        audit.record_event(request.user, "lead.joined", project.pk, worker=join_project(project, request.user).pk)
    return redirect("work", project.pk)
