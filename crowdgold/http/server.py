"""The web server: Granian, in front of `crowdgold.http.application`."""

import os
import socket
import time
from contextlib import suppress
from functools import partial
from typing import Any

from crowdgold.http.sockets import raise_open_file_limit
from crowdgold.runtime import processes, startup
from crowdgold_core.exceptions import UserError

DEFAULT_PORT = 8000
HEADER_TIMEOUT_SECONDS = 30  # also how long an idle connection is kept
CONNECTION_BUFFER_BYTES = 128 * 2**10  # also the limit on the headers of a request


def find_bind_address(host: str, port: int | None) -> tuple[str, int]:
    """Return a free (host, port) to bind. Granian shares its port with SO_REUSEPORT, so it cannot detect a conflict."""
    for candidate in [port] if port is not None else range(DEFAULT_PORT, DEFAULT_PORT + 20):
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            with socket.create_server((host, candidate), family=family) as probe:
                return probe.getsockname()[:2]
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "No such host"
    raise UserError(f"Cannot listen on {host}, port {candidate}: {cause}. Choose another with --host or --port.")


def wait_until_listening(host: str, port: int) -> None:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    while True:
        with suppress(ConnectionError), socket.create_connection((host, port)):
            return
        time.sleep(0.02)


def _load_application(parent_pid: int) -> Any:
    """Load the application in a web process, before Granian builds its adapter."""
    from granian.rsgi import impl

    class CallbackAdapter(impl.SyncRSGIApp):
        """Hands over Granian's callback protocol, and leaves the request open on return.

        The public adapters either block a thread on each read or add an event loop, which costs a tenth more CPU time
        per HIT. This one is private API, so Granian's minor version is pinned.
        """

        def on_request(self, proto: Any, scope: Any) -> None:
            self._inner(scope, proto)

    impl.SyncRSGIApp = CallbackAdapter  # type: ignore[misc]
    processes.exit_with_parent(parent_pid)
    startup.load_django()
    startup.preload_modules()
    from crowdgold.http.application import RsgiApplication

    return RsgiApplication()


def run_web_server(host: str, port: int, worker_count: int) -> None:
    from granian import Granian
    from granian.constants import HTTPModes, Interfaces, PyRuntimes
    from granian.http import HTTP1Settings
    from granian.log import LogLevels
    from granian.server.mp import WorkerProcess

    raise_open_file_limit()
    WorkerProcess._spawn_method = processes.START_METHOD  # a forked worker shares the Django that is already loaded
    server = Granian(
        "crowdgold.http.application",
        address=host,
        port=port,
        interface=Interfaces.RSGI,
        py_runtime=PyRuntimes.threading,
        blocking_threads=1,  # it only starts each exchange
        websockets=False,
        http=HTTPModes.http1,
        http1_settings=HTTP1Settings(
            header_read_timeout=int(HEADER_TIMEOUT_SECONDS * 1000), max_buffer_size=CONNECTION_BUFFER_BYTES
        ),
        workers=worker_count,
        workers_kill_timeout=5,
        log_level=LogLevels.error,
        log_dictconfig={"handlers": {}, "loggers": {"_granian": {"propagate": True}}},
    )
    server.serve(target_loader=partial(_load_application, os.getpid()), wrap_loader=False)
