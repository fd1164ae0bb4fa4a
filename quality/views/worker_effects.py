"""Shows what rejecting or reinstating a worker does to derived gold, before it is done."""

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotation.models import Project
from annotation.permissions import project_lead_required
from annotation.views.workers import apply_worker_action
from crowdgold_core.accounts.permissions import AuthenticatedRequest
from quality.services.gold.effects import WORKER_STATES, get_visible_effects, preview_worker_state


@project_lead_required
@require_POST
def review_worker_action(request: AuthenticatedRequest, project: Project, worker_id: int) -> HttpResponseBase:
    """Apply the action at once if it changes no gold, or has been confirmed."""
    worker, action = get_object_or_404(project.workers, pk=worker_id), request.POST.get("action", "")
    needs_preview = action in WORKER_STATES and request.POST.get("confirmed") != "yes"
    effects = preview_worker_state(worker, WORKER_STATES[action]) if needs_preview else []
    if not effects:
        return apply_worker_action(request, project_id=project.pk, worker_id=worker_id)
    context = {
        "project": project,
        "question": f"{action.capitalize()} {worker.name}?",
        "caption": action.capitalize(),
        "fields": {"action": action, "back": request.POST.get("back", "")},
        "cancel_url": reverse("project-worker", args=[project.pk, worker.pk]),
        "effects": get_visible_effects(effects, request.user),
    }
    return render(request, "quality/gold/confirm.html", context)
