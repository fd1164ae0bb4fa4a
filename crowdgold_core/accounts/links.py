"""Builds the absolute URLs that are sent to other people."""

from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")


def build_absolute_url(request: HttpRequest, path: str) -> str:
    """Return the public URL of `path`. It is not escaped, because a platform must find its placeholders in it."""
    return (settings.PUBLIC_URL or f"{request.scheme}://{request.get_host()}") + path


def get_link_context(request: HttpRequest) -> dict[str, object]:
    """Context processor that provides `links_are_local`: true if only this machine can open the generated links."""
    return {"links_are_local": lambda: urlsplit(build_absolute_url(request, "/")).hostname in LOOPBACK_HOSTS}
