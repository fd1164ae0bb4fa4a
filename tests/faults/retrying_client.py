"""An HTTP client that behaves like a browser: it sends cookies and the CSRF token, and retries until the server
responds.
"""

import time
from typing import NamedTuple

import httpx

TIMEOUT_SECONDS = 300


class FailedRequest(NamedTuple):
    path: str
    status: int | None
    cause: str


class RetryingClient:
    def __init__(self, url, address="2001:db8::1", failed_requests=None):
        headers = {"X-Forwarded-For": address}
        self.http = httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False, verify=False)
        self.troubles = [] if failed_requests is None else failed_requests

    def send(self, method, path, **options):
        headers = {"X-CSRFToken": self.http.cookies.get("csrftoken") or ""}
        return self.http.request(method, path, headers=headers, **options)

    def send_with_retries(self, method, path, **options):
        """Retry like static/js/work/connection.js, with shorter delays.

        Any error status other than 503 fails the run.
        """
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            try:
                response = self.send(method, path, **options)
            except httpx.TransportError as error:
                self.troubles.append(FailedRequest(path, None, repr(error)))
            else:
                error_text = response.text.rpartition("<h1")[2][:500] if response.is_error else ""
                if response.status_code != 503:
                    assert not response.is_error, f"{method} {path}: {response.status_code} {error_text}"
                    return response
                self.troubles.append(FailedRequest(path, 503, error_text))
            time.sleep(0.3)
        raise AssertionError(f"The server never answered {method} {path}")

    def get(self, path):
        return self.send_with_retries("GET", path)

    def post(self, path, **options):
        return self.send_with_retries("POST", path, **options)
