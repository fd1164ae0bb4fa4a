"""The view through which a worker joins a project."""

import time
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt, csrf_protect

from annotation.models import CompletionStatus, Entrance, Worker
from annotation.services.assignment import completion_codes
from annotation.services.enrollment import admission
from annotation.services.enrollment.admission import AlreadyEnrolled, EnrollmentClosed, JoinRequest, WorkerNameTaken
from annotation.services.enrollment.join_links import find_join_link
from annotation.services.enrollment.platform_ids import parse_platform_ids
from annotation.services.enrollment.worker_sessions import can_open_project, sign_in_after_joining
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.secrets import hash_secret
from crowdgold_core.accounts.services.rate_limits import RateLimitExceeded, check_join_rate_limit, get_client_address
from crowdgold_core.exceptions import UserError
from crowdgold_core.ui.parameters import parse_unsigned_int

MAX_CONSENT_SECONDS = 15 * 60


@never_cache
@csrf_exempt
def join_project(request: HttpRequest, secret: str) -> HttpResponse:
    """Show or process the join form.

    Everything that changes state is in `_process_join_request`, behind the CSRF check.

    Signing in replaces the CSRF secret, so a form that is sent again after a successful join would fail that check.
    """
    entrance = find_join_link(secret)
    if entrance is None:
        return render(request, "annotation/unknown_invitation.html", status=404)
    join_request = _parse_join_request(request, entrance)
    try:
        worker = admission.find_existing_worker(entrance, join_request)
        if worker and join_request.user:
            if not can_open_project(request, worker.project_id):
                raise AlreadyEnrolled("You have already joined this study in another browser.")
            if response := _resume_worker(request, entrance, join_request, worker):
                return response
        return _process_join_request(request, entrance, join_request, worker)
    except AlreadyEnrolled as error:
        context = {"why": error, "exit": _get_platform_code(entrance, CompletionStatus.NO_WORK)}
        return render(request, "annotation/already_started.html", context, status=409)


def _parse_join_request(request: HttpRequest, entrance: Entrance) -> JoinRequest:
    ids, name = parse_platform_ids(entrance, request.GET), request.POST.get("name", "")
    opened_at = parse_unsigned_int(request.POST.get("opened_at", ""))
    consent_seconds = int(time.time()) - opened_at if opened_at else 0
    return JoinRequest(
        user=request.user if isinstance(request.user, User) else None,
        name=name,
        ids=ids,
        address=get_client_address(request),
        join_key=_compute_join_key(request, entrance, ids.participant_id or name),
        consent_seconds=min(max(0, consent_seconds), MAX_CONSENT_SECONDS),
    )


def _compute_join_key(request: HttpRequest, entrance: Entrance, identifier: str) -> str:
    """Return the idempotency key of a join request.

    Signing in replaces the CSRF secret, so a browser that still has it never received the response.
    """
    csrf_secret = request.META.get("CSRF_COOKIE")
    return hash_secret(f"{entrance.pk} {csrf_secret} {identifier}") if csrf_secret and identifier else ""


def _resume_worker(
    request: HttpRequest, entrance: Entrance, join_request: JoinRequest, worker: Worker
) -> HttpResponse | None:
    """Return the response for a signed-in `worker`, or None if the link denotes a new submission."""
    if entrance.is_platform:
        submission = admission.find_submission(worker, entrance, join_request.ids)
        if submission is None:
            return None
        if submission != worker.latest_submission:
            return _render_completion_page(
                request, "This submission has ended.", completion_codes.get_submission_code(submission)
            )
    return redirect("work", worker.project_id)


@csrf_protect
def _process_join_request(
    request: HttpRequest, entrance: Entrance, join_request: JoinRequest, worker: Worker | None
) -> HttpResponse:
    if worker and admission.has_joined(worker, entrance, join_request.ids):
        return _sign_in_and_redirect(request, worker)  # the response to this browser's join request was lost
    if "decline" in request.POST:
        return _render_completion_page(
            request,
            "Nothing about this visit has been stored.",
            _get_platform_code(entrance, CompletionStatus.NO_CONSENT),
        )
    try:
        if request.method != "POST":
            admission.check_admission(entrance, join_request, worker)
            return _render_join_form(request, entrance, join_request)
        check_join_rate_limit(request)
        return _sign_in_and_redirect(request, admission.enroll_worker(entrance, join_request))
    except EnrollmentClosed as error:
        return _render_completion_page(request, str(error), _get_platform_code(entrance, CompletionStatus.NO_WORK))
    except WorkerNameTaken as error:
        return _render_join_form(request, entrance, join_request, status=409, name_conflict=error)
    except (RateLimitExceeded, AlreadyEnrolled):
        raise
    except UserError as error:
        if entrance.is_platform:
            raise
        return _render_join_form(request, entrance, join_request, status=400, problem=error)


def _render_join_form(
    request: HttpRequest, entrance: Entrance, join_request: JoinRequest, status: int = 200, **errors: UserError
) -> HttpResponse:
    context: dict[str, Any] = {
        "entrance": entrance,
        "project": entrance.project,
        "name": join_request.name or str(join_request.user or ""),
        "asks_for_name": not entrance.is_platform and bool(errors or not join_request.user),
        "opened_at": str(int(time.time()) - join_request.consent_seconds),
    }
    return render(request, "annotation/join.html", context | errors, status=status)


def _sign_in_and_redirect(request: HttpRequest, worker: Worker) -> HttpResponse:
    sign_in_after_joining(request, worker)
    return redirect("work", worker.project_id)


def _get_platform_code(entrance: Entrance, completion_status: CompletionStatus) -> dict[str, str] | None:
    return completion_codes.get_completion_code(entrance, completion_status) if entrance.is_platform else None


def _render_completion_page(request: HttpRequest, message: str, code: dict[str, str] | None) -> HttpResponse:
    return render(request, "annotation/farewell.html", {"why": message, "exit": code})
