"""Answers a form that is submitted twice with the first submission's redirect, without running its view again.

The last result of each rendered page is kept in a file for a short time, so that no form queues for the database's
write lock on its account. Forms that display a secret use
`crowdgold_core.accounts.services.form_results.create_secret_once`.
"""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import msgspec
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, UnreadablePostError

from crowdgold_core.accounts.services.form_results import FormSubmission, identify_submission
from crowdgold_core.file_locks import file_lock

DUPLICATE_WINDOW_SECONDS = 60
LOCK_PREFIX_LENGTH = 3  # hex digits of the page digest; bounds the number of lock files
DUPLICATE_MESSAGE = "That form was sent twice. It was applied once."


class StoredRedirect(msgspec.Struct):
    submission_digest: str
    user_id: int
    encrypted_location: str
    timestamp: float


def get_results_directory() -> Path:
    return settings.RUN / "forms"


class DuplicateFormMiddleware:
    """Must precede the CSRF check: a sign-in rotates the CSRF cookie, which would fail the duplicate."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: Any) -> HttpResponse:
        request.form_submission = None
        with ExitStack() as request.form_lock:
            response = self.get_response(request)
            if request.form_submission and _is_successful_redirect(request, response):
                _store_redirect(request.form_submission, request.user.pk, response["Location"])
        return response

    def process_view(self, request: Any, view: Any, args: Any, kwargs: dict[str, Any]) -> HttpResponse | None:
        # The body is read only where the CSRF check would read it.
        is_checked_form = request.method == "POST" and not getattr(view, "csrf_exempt", False)
        if not is_checked_form or settings.CSRF_COOKIE_NAME not in request.COOKIES:
            return None
        try:
            submission = identify_submission(request)
        except UnreadablePostError:
            return None
        if submission is None:
            return None
        # On a full disk the view still runs, and reports the error.
        with suppress(OSError):
            get_results_directory().mkdir(exist_ok=True)
            lock_path = get_results_directory() / f"{submission.page_digest[:LOCK_PREFIX_LENGTH]}.lock"
            request.form_lock.enter_context(file_lock(lock_path))
            if response := _replay_redirect(request, submission):
                return response
            _get_result_path(submission).unlink(missing_ok=True)
            request.form_submission = submission
        return None


def _get_result_path(submission: FormSubmission) -> Path:
    return get_results_directory() / f"{submission.page_digest}.json"


def _is_successful_redirect(request: Any, response: HttpResponse) -> bool:
    if not isinstance(response, HttpResponseRedirect) or not request.user.is_authenticated:
        return False
    # Iterating over the public storage would mark the messages as displayed.
    return all(message.level < messages.ERROR for message in request._messages._queued_messages)


def _store_redirect(submission: FormSubmission, user_id: int, location: str) -> None:
    redirect = StoredRedirect(submission.digest, user_id, submission.encrypt(location), time.time())
    with suppress(OSError):  # the form has been applied, so its response must still be sent
        _get_result_path(submission).write_bytes(msgspec.json.encode(redirect))


def _replay_redirect(request: Any, submission: FormSubmission) -> HttpResponse | None:
    try:
        redirect = msgspec.json.decode(_get_result_path(submission).read_bytes(), type=StoredRedirect)
    except (FileNotFoundError, msgspec.DecodeError):
        return None
    is_recent = time.time() - redirect.timestamp < DUPLICATE_WINDOW_SECONDS
    if not is_recent or redirect.submission_digest != submission.digest or redirect.user_id != request.user.pk:
        return None
    if request.user.is_lead:
        messages.info(request, DUPLICATE_MESSAGE)
    return HttpResponseRedirect(submission.decrypt(redirect.encrypted_location))


def delete_expired_redirects() -> None:
    for path in get_results_directory().glob("*.json"):
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > DUPLICATE_WINDOW_SECONDS:
                path.unlink()
