"""Views for a worker's profile and their personal sign-in link."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from annotation.models import Worker
from annotation.permissions import project_worker_required
from annotation.services.assignment import completion_codes
from annotation.services.assignment.worker_context import lock_worker
from annotation.services.enrollment import personal_links, worker_sessions
from annotation.services.feedback import read_worker_feedback
from annotation.services.pay.ledger import get_worker_account
from crowdgold_core.accounts.links import build_absolute_url
from crowdgold_core.accounts.permissions import AuthenticatedRequest
from crowdgold_core.accounts.services import session_scope
from crowdgold_core.db.transactions import write_transaction
from crowdgold_core.exceptions import UserError
from crowdgold_core.ui.redirects import safe_redirect


@never_cache
def open_personal_link(request: HttpRequest, signed: str) -> HttpResponse:
    """Sign the worker in, only on a POST, so that a link preview or another site's page cannot do it."""
    worker = personal_links.find_worker_by_link(signed)
    if worker is None:
        raise UserError(
            "This personal link no longer works, or is mistyped. Check that you copied all of it, "
            "or ask the study's lead for a new one."
        )
    if request.user != worker.user or not worker_sessions.can_open_project(request, worker.project_id):
        if request.method != "POST":
            return render(request, "annotation/come_back.html", {"worker": worker})
        worker_sessions.sign_in_by_personal_link(request, worker)
    return safe_redirect(request.GET.get("next", ""), reverse("work", args=[worker.project_id]))


@never_cache
@project_worker_required
def show_worker_profile(request: AuthenticatedRequest, worker: Worker) -> HttpResponse:
    if "finish" in request.POST and worker.platform_id:
        with lock_worker(worker.project_id, worker.pk) as worker_context:
            completion_codes.finish_participation(worker_context)
        return redirect("work", worker.project_id)
    if "renew" in request.POST:
        _replace_own_link(request, worker)
        messages.success(request, "Here is your new link. The old one no longer works.")
        return redirect("work-profile", worker.project_id)
    context = {
        "worker": worker,
        "project": worker.project,
        "account": get_worker_account(worker),
        "link": personal_links.has_personal_link(worker)
        and build_absolute_url(request, personal_links.build_personal_link(worker)),
        "feedback": read_worker_feedback(worker),
        "code": completion_codes.get_submission_code(worker.latest_submission),
        "hits_to_go": completion_codes.count_required_hits(worker),
    }
    return render(request, "annotation/profile.html", context)


def _replace_own_link(request: AuthenticatedRequest, worker: Worker) -> None:
    """Renew the personal link of `worker`. The current session keeps its access to the affected projects."""
    accessible_ids = worker_sessions.get_accessible_project_ids(request.session, request.user)
    retained_ids = accessible_ids & worker_sessions.get_link_group_ids(worker.project_id)
    worker.user = request.user
    with write_transaction():
        personal_links.renew_personal_link(worker, request.user)
        session_scope.grant_projects(request.session, request.user, retained_ids)
