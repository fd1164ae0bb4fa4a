"""The RSGI application. Granian's callbacks do the client I/O, and a thread pool runs Django on complete requests."""

import threading
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler

from crowdgold.http import bodies
from crowdgold.http.downloads import StreamingDownload
from crowdgold.http.environ import BODY_ERROR, IS_PREFLIGHT, build_environ
from crowdgold.http.middleware import MAX_UPLOAD_REQUEST_BYTES
from crowdgold.http.sockets import set_send_timeout
from crowdgold.http.threads import ThreadPool
from crowdgold.runtime import request_metrics

DJANGO_THREAD_COUNT = 8  # each has a connection; writes are serialized, so more add contention
FILE_THREAD_COUNT = 2
MAX_QUEUED_REQUESTS = 2_048
MAX_BUFFERED_FILE_BYTES = 256 * 2**10  # a larger file is streamed
TIMER_INTERVAL_SECONDS = 0.5


class RsgiApplication:
    """The RSGI callable of one web process."""

    def __init__(self) -> None:
        self.handler: Any = WSGIHandler()
        self.django_threads = ThreadPool(DJANGO_THREAD_COUNT)
        self.file_threads = ThreadPool(FILE_THREAD_COUNT)
        threading.Thread(target=_run_timers, daemon=True).start()

    def __call__(self, scope: Any, protocol: Any) -> None:
        HttpExchange(self, build_environ(scope), protocol).start()


def _run_timers() -> None:
    set_send_timeout()
    request_metrics.delete_expired_files()
    while True:
        time.sleep(TIMER_INTERVAL_SECONDS)
        bodies.expire_overdue_reads()
        request_metrics.REQUEST_HISTOGRAM.publish()


class HttpExchange:
    """One request and its response. Each step schedules the next, so only one thread uses it at a time."""

    def __init__(self, application: RsgiApplication, environ: dict[str, Any], protocol: Any) -> None:
        self.application = application
        self.environ = environ
        self.protocol = protocol
        self.reader: Any = None
        self.body = bodies.RequestBody()
        is_chunked = "HTTP_TRANSFER_ENCODING" in environ
        self.content_length = None if is_chunked else int(environ.get("CONTENT_LENGTH", 0))
        self.max_size = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        self.timeout_seconds = bodies.READ_TIMEOUT_SECONDS
        self.deadline = 0.0

    def start(self) -> None:
        if self.content_length == 0:
            self._dispatch_task(self._handle_request)
        else:
            self.reader = self.protocol.reader()
            self._check_size(self.content_length or 0, self._read_chunk)

    def _check_size(self, size: int, proceed: Callable[[], None]) -> None:
        """Call `proceed` if the body may have `size` bytes. Past the general limit, Django decides."""
        if size <= self.max_size:
            proceed()
            return
        self.max_size = MAX_UPLOAD_REQUEST_BYTES
        self._dispatch_task(partial(self._run_preflight, {"CONTENT_LENGTH": str(size)}, proceed))

    def _run_preflight(self, environ_changes: dict[str, Any], proceed: Callable[[], None]) -> None:
        """Call `proceed` if Django's middleware finds that a lead sends this body.

        Otherwise send the middleware's error response.
        """
        response, headers = self._run_django(self.environ | environ_changes | {IS_PREFLIGHT: True})
        if response.status_code != HTTPStatus.CONTINUE:
            self._send_response(response, headers)
            return
        response.close()
        self.body.is_from_lead = True
        proceed()

    def _read_chunk(self) -> None:
        self.deadline = time.monotonic() + self.timeout_seconds
        bodies.PendingRead(self._handle_chunk, self._handle_body_error, self.deadline).start(self.reader)

    def _handle_chunk(self, chunk: bytes, is_last: bool) -> None:
        self.timeout_seconds = bodies.compute_timeout(self.deadline, len(chunk))
        size = self.body.size + len(chunk)
        if size <= bodies.MAX_MEMORY_BYTES:
            self._store_chunk(chunk, is_last)
        else:
            store_chunk = partial(self._store_chunk, chunk, is_last)
            self._check_size(size, partial(self.application.file_threads.submit, store_chunk))

    def _store_chunk(self, chunk: bytes, is_last: bool) -> None:
        try:
            self.body.append(chunk)
        except bodies.SpoolFullError:
            retry = partial(self._store_chunk, chunk, is_last)
            self._dispatch_task(partial(self._run_preflight, {BODY_ERROR: bodies.SpoolFullError()}, retry))
            return
        except OSError as error:
            self._handle_body_error(error)
            return
        if not is_last and self.body.size != self.content_length:
            self._read_chunk()
            return
        self.body.file.seek(0)
        self.environ["wsgi.input"] = self.body.file
        self.environ["CONTENT_LENGTH"] = str(self.body.size)
        self._dispatch_task(self._handle_request)

    def _handle_body_error(self, error: Exception) -> None:
        self.environ[BODY_ERROR] = error
        self.body.close()
        self._dispatch_task(self._handle_request)

    def _dispatch_task(self, task: Callable[[], None]) -> None:
        """Queue `task` for a Django thread, or answer 503 when the queue is full."""
        if self.application.django_threads.unfinished_task_count < MAX_QUEUED_REQUESTS:
            self.application.django_threads.submit(task)
            return
        self._release_body()
        headers = [("Content-Type", "application/json"), ("Retry-After", "3")]
        self.protocol.write_bytes(503, headers, b'{"detail": "The server is overloaded. Please try again shortly."}')

    def _handle_request(self) -> None:
        self._send_response(*self._run_django(self.environ))

    def _run_django(self, environ: dict[str, Any]) -> tuple[Any, list[tuple[str, str]]]:
        headers: list[tuple[str, str]] = []
        try:
            response = self.application.handler(environ, lambda status, header_pairs: headers.extend(header_pairs))
        except BaseException:
            self._release_body()
            self.protocol.close()  # answers 500
            raise
        return response, headers

    def _send_response(self, response: Any, headers: list[tuple[str, str]]) -> None:
        self._release_body()
        if response.streaming and not 0 <= int(response.get("Content-Length", -1)) <= MAX_BUFFERED_FILE_BYTES:
            writer = self.protocol.writer(response.status_code, headers)
            StreamingDownload(response, writer, self.application.file_threads.submit).resume()
            return
        with closing(response):
            content = response.getvalue()
        self.protocol.write_bytes(response.status_code, headers, content)

    def _release_body(self) -> None:
        """Dropping the reader makes Granian close a connection that has unread data, after the response."""
        self.reader = None
        self.body.close()
