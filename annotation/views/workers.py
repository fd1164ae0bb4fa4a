"""Views in which a lead manages workers and join links."""

from functools import partial
from typing import Any

from django.contrib import messages
from django.db.models import Count
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from annotation.forms.join_links import JoinLinkForm
from annotation.models import Project
from annotation.permissions import project_lead_required
from annotation.services import workers
from annotation.services.enrollment import join_links, personal_links
from crowdgold_core.accounts.links import build_absolute_url
from crowdgold_core.accounts.permissions import AuthenticatedRequest
from crowdgold_core.accounts.services.form_results import create_secret_once
from crowdgold_core.exceptions import UserError
from crowdgold_core.ui.pagination import paginate_by_key
from crowdgold_core.ui.parameters import parse_unsigned_int
from crowdgold_core.ui.redirects import safe_redirect

ACTION_MESSAGES = {
    "flag": "is stopped. Their judgments still count.",
    "reject": "is stopped, and their judgments will be collected again.",
    "reinstate": "may go on.",
    "erase": "is all that remains of that name. The judgments stay.",
}


@project_lead_required
def list_workers(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    filter_name, search_text = request.GET.get("show", ""), request.GET.get("q", "")
    page = paginate_by_key(request, workers.search_workers(project, filter_name, search_text))
    context = {
        "project": project,
        "page": page,
        "show": filter_name,
        "search": search_text,
        "filters": workers.WORKER_FILTERS,
    }
    return render(request, "annotation/workers.html", context)


@project_lead_required
@require_POST
@never_cache
def apply_worker_action(request: AuthenticatedRequest, project: Project, worker_id: int) -> HttpResponse:
    worker, action = get_object_or_404(project.workers, pk=worker_id), request.POST.get("action", "")
    try:
        if action == "link":
            link = build_absolute_url(
                request, create_secret_once(request, partial(personal_links.renew_personal_link, worker, request.user))
            )
            return render(request, "annotation/worker_link.html", {"project": project, "worker": worker, "link": link})
        if action not in workers.WORKER_ACTIONS:
            raise Http404
        workers.WORKER_ACTIONS[action](worker, request.user)
        messages.success(request, f"{worker.name} {ACTION_MESSAGES[action]}")
    except UserError as error:
        messages.error(request, str(error))
    return safe_redirect(request.POST.get("back", ""), reverse("project-workers", args=[project.pk]))


@project_lead_required
@never_cache
def manage_join_links(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    form = JoinLinkForm(request.POST if "create" in request.POST else None)
    context: dict[str, Any] = {"project": project, "has_gold": project.gold_in_use.exists()}
    try:
        if form.is_valid():
            context |= _create_join_link_once(request, project, form.get_terms())
            form = JoinLinkForm()
        elif entrance_id := parse_unsigned_int(request.POST.get("renew") or request.POST.get("revoke") or ""):
            entrance = get_object_or_404(project.entrances, pk=entrance_id)
            if "revoke" in request.POST:
                join_links.revoke_join_link(entrance, request.user)
                return redirect("project-entrances", project.pk)
            link = create_secret_once(request, partial(join_links.renew_join_link, entrance, request.user))
            context |= {"made": entrance, "link": build_absolute_url(request, link)}
    except UserError as error:
        form.add_error(None, str(error))
    context |= {"form": form, "entrances": project.entrances.annotate(joined=Count("workers")).order_by("-pk")}
    return render(request, "annotation/entrances.html", context, status=400 if form.errors else 200)


def _create_join_link_once(request: AuthenticatedRequest, project: Project, terms: dict[str, Any]) -> dict[str, Any]:
    def create_link() -> str:
        entrance, link = join_links.create_join_link(project, request.user, **terms)
        return f"{entrance.pk} {link}"

    entrance_id, _, link = create_secret_once(request, create_link).partition(" ")
    return {"made": get_object_or_404(project.entrances, pk=entrance_id), "link": build_absolute_url(request, link)}
