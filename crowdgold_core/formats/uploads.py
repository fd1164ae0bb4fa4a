"""Saves an uploaded file to disk for the readers, which take paths."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError


class UploadProtocol(Protocol):
    @property
    def name(self) -> str | None: ...

    @property
    def size(self) -> int | None: ...

    def chunks(self) -> Iterable[bytes]: ...


@contextmanager
def save_temporary_upload(upload: UploadProtocol) -> Iterator[Path]:
    """Yield a temporary copy of `upload`.

    It keeps the sanitized file name, which readers use for format and messages.
    """
    if (upload.size or 0) > limits.MAX_UPLOAD_BYTES:
        raise UserError(f"{upload.name} is larger than {limits.MAX_UPLOAD_BYTES // 2**20} MB, the limit for an upload.")
    name = re.sub(r"[^\w .()-]", "_", upload.name or "")[-60:].lstrip(".") or "upload"
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, name)
        with path.open("wb") as file:
            file.writelines(upload.chunks())
        yield path
