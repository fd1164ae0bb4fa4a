"""Liveness, readiness and metrics endpoints for load balancers and monitoring systems."""

from typing import Any

from django.conf import settings
from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from crowdgold.runtime.metrics import REGISTRY
from crowdgold_core.accounts.links import LOOPBACK_HOSTS


def check_liveness(request: HttpRequest) -> HttpResponse:
    """Report that the web process is alive. It runs no query, so a database outage does not cause a restart."""
    return HttpResponse("ok\n", content_type="text/plain")


def check_readiness(request: HttpRequest) -> HttpResponse:
    """Report that annotators can work, which requires the database but neither Redis nor a task worker."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM django_migrations LIMIT 1")
    return check_liveness(request)


def serve_metrics(request: Any) -> HttpResponse:
    is_direct_request = not settings.PUBLIC_URL and "X-Forwarded-For" not in request.headers
    token = request.headers.get("Authorization", "").removeprefix("Bearer ")
    if (
        (is_direct_request and request.META.get("REMOTE_ADDR") in LOOPBACK_HOSTS)
        or (token and constant_time_compare(token, settings.METRICS_TOKEN))
        or (request.user.is_authenticated and request.user.is_admin)
    ):
        return HttpResponse(generate_latest(REGISTRY), content_type=CONTENT_TYPE_LATEST)
    return HttpResponse("Send CROWDGOLD_METRICS_TOKEN as a bearer token.\n", content_type="text/plain", status=403)
