"""Validates a whole backup file before anything is changed."""

import zlib
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import msgspec

from crowdgold.backups import layout
from crowdgold.runtime.database_upgrade import get_shipped_migrations
from crowdgold_core.exceptions import UserError

CORRUPTION_ERRORS = (BadZipFile, zlib.error, EOFError, KeyError, ValueError, NotImplementedError, RuntimeError, OSError)


def build_corruption_error(path: Path, detail: object) -> UserError:
    return UserError(f"{path} is damaged, or is not a Crowdgold backup ({detail}). Nothing was changed.")


def validate_backup(path: Path) -> layout.BackupManifest:
    """Validate the backup at `path` and return its manifest. Raise `UserError` if it is corrupt or too new."""
    with path.open("rb") as file:
        try:
            with ZipFile(file) as archive:
                return _validate_archive(path, archive)
        except (*CORRUPTION_ERRORS, msgspec.DecodeError) as error:
            raise build_corruption_error(path, str(error).strip('"')) from error


def _validate_archive(path: Path, archive: ZipFile) -> layout.BackupManifest:
    manifest_json = archive.read(layout.MANIFEST_MEMBER)
    header = msgspec.json.decode(manifest_json, type=layout.BackupManifestHeader)
    version_error = UserError(
        f"{path} was made by a newer Crowdgold ({header.crowdgold}). Upgrade this one, then restore it."
    )
    if header.format > layout.FORMAT_VERSION:
        raise version_error
    manifest = msgspec.json.decode(manifest_json, type=layout.BackupManifest)
    if set(manifest.migrations) - get_shipped_migrations():
        raise version_error
    file_members = [layout.FILES_PREFIX + name for name in manifest.files]
    for member in [layout.SECRET_KEY_MEMBER, *map(layout.get_table_member, manifest.tables), *file_members]:
        archive.getinfo(member)
    if corrupt_member := archive.testzip():
        raise build_corruption_error(path, f"{corrupt_member} fails its checksum")
    return manifest
