"""Middleware that enforces request limits, sets the content security policy and records request metrics."""

import time
from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from rest_framework.exceptions import AuthenticationFailed

from crowdgold.http import errors
from crowdgold.http.bodies import SpoolFullError
from crowdgold.http.environ import BODY_ERROR, IS_PREFLIGHT
from crowdgold.runtime import metrics
from crowdgold_core import limits
from crowdgold_core.accounts.authentication import TokenAuthentication
from crowdgold_core.exceptions import UserError

CONTENT_SECURITY_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)
MAX_UPLOAD_REQUEST_BYTES = limits.MAX_UPLOAD_BYTES + 2**20  # with the rest of the form


class RequestLimitMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        start_time = time.perf_counter()
        response = self.get_response(request)
        response.setdefault("Content-Security-Policy", CONTENT_SECURITY_POLICY)
        metrics.observe_request(request, response.status_code, time.perf_counter() - start_time)
        return response

    def process_view(self, request: HttpRequest, view: Any, args: Any, kwargs: dict[str, Any]) -> HttpResponse | None:
        """Enforce the request limits. This runs before the CSRF check, which would read the whole body."""
        if any(isinstance(value, int) and value > limits.MAX_ID for value in kwargs.values()):
            raise Http404
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return errors.build_exception_response(request, UserError("The address holds a NUL character."))
        body_error = request.META.get(BODY_ERROR)
        if body_error and not (isinstance(body_error, SpoolFullError) and _is_from_lead(request)):
            return _build_body_error_response(request, body_error)
        if error_response := _check_body_size(request):
            return error_response
        if IS_PREFLIGHT in request.META:
            return HttpResponse(status=HTTPStatus.CONTINUE)
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return errors.build_exception_response(request, error)


def _build_body_error_response(request: HttpRequest, error: Exception) -> HttpResponse:
    if isinstance(error, TimeoutError):
        detail = "The request's body arrived too slowly, so nothing was changed. Please send it again."
        response = errors.build_error_response(request, 408, "The request timed out", detail, is_minimal=True)
    elif isinstance(error, SpoolFullError):
        detail = "The server is receiving too many large requests. Please try again shortly."
        response = errors.build_error_response(request, 503, "Back in a moment", detail, is_minimal=True)
        response["Retry-After"] = 3
    elif isinstance(error, OSError):
        raise error
    else:
        detail = "The request's body is incomplete or its chunks are malformed, so nothing was changed."
        response = errors.build_error_response(request, 400, "That did not work", detail, is_minimal=True)
    response["Connection"] = "close"
    return response


def _check_body_size(request: Any) -> HttpResponse | None:
    """Return an error response if the body exceeds its limit. Only a lead's upload may exceed the general limit."""
    size = int(request.META.get("CONTENT_LENGTH") or 0)
    max_size = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    if size <= max_size:
        return None
    if request.content_type == "multipart/form-data":
        try:
            user = _authenticate_uploader(request)
        except AuthenticationFailed as error:
            response = errors.build_error_response(request, 401, "You are not signed in", str(error))
            response["WWW-Authenticate"] = TokenAuthentication.keyword
            return response
        if user.is_authenticated and user.is_lead:
            if size <= MAX_UPLOAD_REQUEST_BYTES:
                return None
            max_size = limits.MAX_UPLOAD_BYTES
    return errors.build_error_response(request, 413, "That is too large", f"The limit here is {max_size // 2**20} MiB.")


def _is_from_lead(request: HttpRequest) -> bool:
    try:
        user = _authenticate_uploader(request)
    except AuthenticationFailed:
        return False
    return bool(user.is_authenticated and user.is_lead)


def _authenticate_uploader(request: Any) -> Any:
    """Return the API token's owner, else the session's user. The body is stored before any view checks either."""
    credentials = TokenAuthentication().authenticate(request) if request.path.startswith("/api/") else None
    return credentials[0] if credentials else request.user
