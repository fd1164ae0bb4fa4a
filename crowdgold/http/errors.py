"""Error responses with a one-line message: an HTML page for a browser, {"detail": ...} for an API client."""

import logging
import sys
from typing import Any

from django.core.exceptions import DisallowedHost, RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from crowdgold_core.accounts.services.rate_limits import RateLimitExceeded
from crowdgold_core.db.transient_errors import get_transient_error_message
from crowdgold_core.exceptions import UserError

logger = logging.getLogger(__name__)


def build_error_response(
    request: HttpRequest, status: int, heading: str, detail: str, *, is_minimal: bool = False
) -> HttpResponse:
    """Return an error response with `status`.

    With `is_minimal` the page runs no query, not even for the current user.
    """
    if request.path.startswith("/api/") or "application/json" in (request.content_type, request.headers.get("Accept")):
        return JsonResponse({"detail": detail}, status=status)
    is_minimal = is_minimal or not hasattr(request, "user")
    context = {"heading": heading, "detail": detail, "bare": is_minimal}
    return HttpResponse(render_to_string("errors/error.html", context, None if is_minimal else request), status=status)


def build_exception_response(request: HttpRequest, error: BaseException) -> HttpResponse | None:
    """Return the response to an expected `error` (rate limit, user error or transient error), or None for any other."""
    if isinstance(error, RateLimitExceeded):
        response = build_error_response(request, 429, "Please wait a little", str(error))
        response["Retry-After"] = error.seconds
        return response
    if isinstance(error, UserError):
        return build_error_response(request, 400, "That did not work", str(error))
    if cause := get_transient_error_message(error):
        logger.warning("A request was turned away. %s (%s)", cause, str(error).partition("\n")[0])
        # An interrupted sign-in must keep the CSRF secret, which identifies the form and a repeated enrollment.
        request.META["CSRF_COOKIE_NEEDS_UPDATE"] = False
        response = build_error_response(
            request, 503, "Back in a moment", f"{cause} Please try again shortly.", is_minimal=True
        )
        response["Retry-After"] = 3
        response._has_been_logged = True  # type: ignore[attr-defined]
        return response
    return None


def handle_api_exception(error: Exception, context: dict[str, Any]) -> HttpResponse | None:
    from rest_framework.views import exception_handler

    return build_exception_response(context["request"], error) or exception_handler(error, context)


def handle_csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    if reason.startswith("Origin checking failed"):
        detail = "It came from another site, or the server's public URL is not set to the address that you are using."
        return build_error_response(request, 403, "This form was refused", detail)
    return build_error_response(
        request, 403, "This form has expired", "Go back, reload the page and try again. Cookies must be on."
    )


def handle_bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    detail = "The request could not be read."
    if isinstance(exception, DisallowedHost):
        detail = "This server does not know the address you used. Its admin can name it with CROWDGOLD_PUBLIC_URL."
    elif isinstance(exception, RequestDataTooBig | TooManyFieldsSent | TooManyFilesSent):
        detail = "The form has too many fields or files, or too much text. Send it in parts."
    return build_error_response(request, 400, "That did not work", detail, is_minimal=True)


def handle_permission_denied(request: HttpRequest, exception: Exception) -> HttpResponse:
    return build_error_response(
        request, 403, "You cannot open this", str(exception) or "Your account has no access to this page."
    )


def handle_not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return build_error_response(
        request, 404, "Nothing here", "This page does not exist, or your account has no access to it."
    )


def handle_server_error(request: HttpRequest) -> HttpResponse:
    detail = "That is a fault in Crowdgold, not in what you did. The server's log has the details."
    error = sys.exception()
    return (error and build_exception_response(request, error)) or build_error_response(
        request, 500, "Something went wrong", detail, is_minimal=True
    )
