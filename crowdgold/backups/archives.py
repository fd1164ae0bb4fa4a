"""Creates a backup file atomically."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from django.conf import settings

from crowdgold_core.atomic_files import rename_on_success
from crowdgold_core.formats.durability import sync_file


def get_backup_lock_path() -> Path:
    """Return the path of the lock that is shared while a backup is written, and exclusive during scrubbing."""
    return settings.RUN / "backups.lock"


@contextmanager
def create_archive(path: Path) -> Iterator[ZipFile]:
    """Yield an archive that replaces `path` if the block succeeds. Only its owner can read it."""
    descriptor, temporary_path = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=".part")
    with rename_on_success(Path(temporary_path), path), os.fdopen(descriptor, "wb") as file:
        with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            yield archive
        file.flush()
        sync_file(descriptor)
