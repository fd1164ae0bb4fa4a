"""The annotation page. It is served once; static/js/work/ then leases and submits HITs through the API."""

from typing import Any

from django.db.models import Max
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from annotation.models import Hit, Project, Worker
from annotation.permissions import can_manage_project, project_worker_required
from crowdgold_core import limits
from crowdgold_core.accounts.permissions import AuthenticatedRequest
from crowdgold_core.schemes.loading import serialize_scheme


def build_base_config(worker: Worker) -> dict[str, Any]:
    """Return the JavaScript configuration that all annotation pages share."""
    project = worker.project
    return {
        "scheme": serialize_scheme(project.scheme) | {"guidelines": ""},
        "hasSpans": project.scheme.has_spans,
        "language": project.corpus.language,
        "contestUrl": reverse("api-work-contest", args=[project.pk]),
        "noteLength": limits.MAX_NOTE_LENGTH,
        # The join time keeps a new installation at the same URL from reading an old installation's drafts.
        "storageKey": f"crowdgold:work:{worker.pk}:{worker.joined_at.timestamp()}",
    }


@never_cache
@project_worker_required
def show_work_page(request: AuthenticatedRequest, worker: Worker) -> HttpResponse:
    project = worker.project
    scheme = project.scheme
    last_submitted = worker.hit_set.filter(state=Hit.State.SUBMITTED).aggregate(version=Max("scheme_version"))
    pilot_id = Project.objects.filter(pk=project.pk).values_list("round__pilot", flat=True).get()
    config = {
        **build_base_config(worker),
        "version": project.scheme_version,
        "versionRead": last_submitted["version"] or 0,
        "profileUrl": reverse("work-profile", args=[project.pk]),
        "hasPersonalLink": not request.user.has_usable_password(),
        "pilotUrl": reverse("pilot", args=[pilot_id]) if pilot_id else "",
        "fromPlatform": bool(worker.platform_id),
        "missesUrl": reverse("work-misses", args=[project.pk]),
        **{f"{action}Url": reverse(f"api-work-{action}", args=[project.pk]) for action in ("next", "submit", "leave")},
    }
    if is_project_lead := can_manage_project(request.user, project.pk):
        config["ownWorkerUrl"] = reverse("project-worker", args=[project.pk, worker.pk])
    if scheme.has_spans:
        config["checkUrl"] = reverse("span-check", args=[project.pk])
        if project.suggestions:
            config["suggestUrl"] = reverse("span-suggest", args=[project.pk])
    context = {
        "project": project,
        "scheme": scheme,
        "worker": worker,
        "config": config,
        "leads_it": is_project_lead,
    }
    return render(request, "annotation/work.html", context)
