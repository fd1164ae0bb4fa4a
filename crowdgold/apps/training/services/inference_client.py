"""The web process's client of `classifier.inference_server`, which it starts at the first request."""

import subprocess
import sys
import threading
from contextlib import suppress
from datetime import timedelta

import msgspec

from classifier.inference_server import InferenceRequest, InferenceResponse
from crowdgold_core.accounts.services.rate_limits import RateLimitExceeded
from crowdgold_core.exceptions import UserError

INFERENCE_TIMEOUT_SECONDS = 120
MAX_TEXT_COUNT = 100
MAX_TEXT_LENGTH = 5_000  # characters
MAX_CONCURRENT_REQUESTS = 3  # annotators need the web process's other threads


class InferenceClient:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._turn = threading.Lock()
        self._places = threading.Semaphore(MAX_CONCURRENT_REQUESTS)

    def request_predictions(self, request: InferenceRequest) -> list[dict[str, object]]:
        if not self._places.acquire(blocking=False):
            raise RateLimitExceeded("texts are waiting for a model", timedelta(seconds=5))
        try:
            with self._turn:
                # A server that has just exited on its idle timeout sends no response, so retry once.
                line = (self._process and self._send_request(request)) or self._send_request(request)
        finally:
            self._places.release()
        if not line:
            raise UserError("The model's process ended without an answer. The server may be short of memory.")
        response = msgspec.json.decode(line, type=InferenceResponse)
        if response.refusal:
            raise UserError(response.refusal)
        return response.answer

    def _send_request(self, request: InferenceRequest) -> bytes:
        # In a session of its own, so that Ctrl-C on the server does not print its traceback.
        process = self._process = self._process or subprocess.Popen(
            [sys.executable, "-P", "-m", "classifier.inference_server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert process.stdin and process.stdout
        timeout_timer = threading.Timer(INFERENCE_TIMEOUT_SECONDS, process.kill)
        timeout_timer.daemon = True
        timeout_timer.start()
        with suppress(BrokenPipeError):
            process.stdin.write(msgspec.json.encode(request) + b"\n")
            process.stdin.flush()
        line = process.stdout.readline()
        timeout_timer.cancel()
        if line.endswith(b"\n"):
            return line
        self.stop_server()
        return b""

    def stop_server(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None


INFERENCE_CLIENT = InferenceClient()
