"""Converts Granian's RSGI scope to the WSGI environ that Django reads."""

from io import BytesIO
from typing import Any

BODY_ERROR = "crowdgold.body_error"  # the exception that ended the transfer of the body
IS_PREFLIGHT = "crowdgold.is_preflight"  # asks whether the rest of the body may be stored; no view runs
UNPREFIXED_HEADERS = {"content-type": "CONTENT_TYPE", "content-length": "CONTENT_LENGTH"}


def build_environ(scope: Any) -> dict[str, Any]:
    """Return the WSGI environ of `scope` with an empty body. CONTENT_LENGTH is as the client declared it."""
    server_name, server_port = split_address(scope.server)
    environ = {
        "REQUEST_METHOD": scope.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": scope.path.encode().decode("latin-1"),
        "QUERY_STRING": scope.query_string.encode().decode("latin-1"),
        "SERVER_NAME": server_name,
        "SERVER_PORT": server_port,
        "SERVER_PROTOCOL": f"HTTP/{scope.http_version}",
        "REMOTE_ADDR": split_address(scope.client)[0],
        "wsgi.url_scheme": scope.scheme,
        "wsgi.input": BytesIO(),
    }
    for name, value in scope.headers.items():
        if "_" in name:  # X_Forwarded_For would pass a proxy unchanged and then count as X-Forwarded-For
            continue
        key = UNPREFIXED_HEADERS.get(name) or "HTTP_" + name.upper().replace("-", "_")
        if key in environ and name not in UNPREFIXED_HEADERS:
            separator = "; " if name == "cookie" else ","
            value = environ[key] + separator + value
        environ[key] = value
    return environ


def split_address(address: str) -> tuple[str, str]:
    """Return the host and port of an `address` such as "192.0.2.1:80", "[2001:db8::1]:80" or "[fe80::1%2]:80"."""
    host, _, port = address.rpartition(":")
    return host.strip("[]").partition("%")[0], port
