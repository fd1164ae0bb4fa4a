"""The pages that show the effects of rejecting or erasing a worker, and ask for confirmation."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from annotation.models import Project
from annotation.permissions import project_lead_required
from crowdgold_core.accounts.permissions import AuthenticatedRequest
from quality.selectors.worker_previews import preview_erasure, preview_rejection
from quality.services.gold.effects import get_visible_effects


@project_lead_required
@require_GET
@never_cache
def confirm_rejection(request: AuthenticatedRequest, project: Project, worker_id: int) -> HttpResponse:
    worker = get_object_or_404(project.workers, pk=worker_id)
    preview = preview_rejection(project, worker)
    context = {
        "project": project,
        "worker": worker,
        "preview": preview,
        "effects": get_visible_effects(preview.effects, request.user),
        "back": _get_return_path(request, project),
    }
    return render(request, "quality/confirm_rejection.html", context)


@project_lead_required
@require_GET
@never_cache
def confirm_erasure(request: AuthenticatedRequest, project: Project, worker_id: int) -> HttpResponse:
    worker = get_object_or_404(project.workers, pk=worker_id)
    context = {
        "project": project,
        "worker": worker,
        "preview": preview_erasure(worker),
        "back": _get_return_path(request, project),
    }
    return render(request, "quality/confirm_erasure.html", context)


def _get_return_path(request: AuthenticatedRequest, project: Project) -> str:
    return_path = request.GET.get("back", "")
    is_local = url_has_allowed_host_and_scheme(return_path, allowed_hosts=None)
    return return_path if is_local else reverse("project-workers", args=[project.pk])
