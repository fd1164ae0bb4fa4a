"""The inference server: a process that keeps models loaded, so that the web process need not.

Each request and response is one JSON line. It exits at the end of its input or after `IDLE_TIMEOUT_SECONDS`, which
frees the encoders' memory.
"""

import os
import select
import sys
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

import classifier
from crowdgold_core.exceptions import UserError

if TYPE_CHECKING:
    from classifier.inference import ClassifierModel

IDLE_TIMEOUT_SECONDS = 600


class InferenceRequest(msgspec.Struct):
    model: str  # its path
    texts: list[str] | None = None  # each labelled as a whole
    running_text: str = ""  # split into sentences and clauses


class InferenceResponse(msgspec.Struct):
    answer: list[dict[str, object]] = []
    refusal: str = ""


@lru_cache(maxsize=4)
def _load_cached_model(path: str, mtime_ns: int) -> "ClassifierModel":
    """Load the model at `path`. `mtime_ns` is part of the cache key, because a restore can replace the file."""
    return classifier.load(path)


def _handle_request(request: InferenceRequest) -> InferenceResponse:
    try:
        path = Path(request.model)
        model = _load_cached_model(request.model, path.stat().st_mtime_ns if path.exists() else 0)
        predictions = model.annotate(request.running_text) if request.texts is None else model.predict(request.texts)
    except UserError as error:
        return InferenceResponse(refusal=str(error))
    return InferenceResponse(msgspec.to_builtins(predictions))


def main() -> None:
    os.nice(10)  # annotators' requests have priority
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    response_stream = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # keep library output out of the response stream
    while select.select([sys.stdin], [], [], IDLE_TIMEOUT_SECONDS)[0] and (line := sys.stdin.buffer.readline()):
        response_stream.write(
            msgspec.json.encode(_handle_request(msgspec.json.decode(line, type=InferenceRequest))) + b"\n"
        )
        response_stream.flush()


if __name__ == "__main__":
    main()
