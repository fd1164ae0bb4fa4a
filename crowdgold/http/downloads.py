"""Sends a large file through Granian's callbacks, at the speed at which the client reads it."""

from collections.abc import Callable
from typing import Any

CHUNK_BYTES = 64 * 2**10


class StreamingDownload:
    """Streams `response` to `writer`. Granian ends the body when the last reference to `writer` is dropped."""

    def __init__(self, response: Any, writer: Any, run_file_task: Callable[[Callable[[], None]], None]) -> None:
        response.block_size = CHUNK_BYTES
        self.response = response
        self.chunks = iter(response)
        self.writer = writer
        self.run_file_task = run_file_task

    def resume(self) -> None:
        self.run_file_task(self._send_chunk)

    def _send_chunk(self) -> None:
        try:
            chunk = next(self.chunks, None)
        except Exception:
            self.writer.abort()
            self._close_response()
            raise
        if chunk is None:
            self._close_response()
            return
        # Granian returns None when it took the chunk at once or the client is gone; otherwise it calls back later.
        pending_write = self.writer.write_bytes(chunk, self.resume, self._close_response)
        if pending_write is None and self.writer is not None:
            self.resume()

    def _close_response(self) -> None:
        self.writer = None
        self.response.close()
