from django.http import HttpResponseRedirect
from django.utils.http import url_has_allowed_host_and_scheme


def safe_redirect(requested_url: str, fallback_url: str) -> HttpResponseRedirect:
    """Redirect to `requested_url` if it is a path on this site, and otherwise to `fallback_url`."""
    return HttpResponseRedirect(requested_url if url_has_allowed_host_and_scheme(requested_url, None) else fallback_url)
