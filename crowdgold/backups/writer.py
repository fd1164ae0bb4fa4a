"""Writes a backup from one read snapshot, so that the server can keep running."""

import base64
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import msgspec
from django.apps import apps
from django.conf import settings
from django.db import models
from django.db.models.functions import Cast
from django.utils import timezone

from crowdgold.backups import layout
from crowdgold.backups.archives import create_archive, get_backup_lock_path
from crowdgold.backups.erased_files import delete_erased_files
from crowdgold.backups.validation import CORRUPTION_ERRORS
from crowdgold.runtime.database_upgrade import get_applied_migrations
from crowdgold_core.accounts.models import Erasure
from crowdgold_core.batching import split_into_batches
from crowdgold_core.db.transactions import read_snapshot
from crowdgold_core.exceptions import UserError
from crowdgold_core.file_locks import file_lock

ROWS_PER_BATCH = 500


def write_backup(path: Path) -> layout.BackupManifest:
    """Write a backup to `path` atomically, readable only by its owner, and return its manifest."""
    if path.resolve().is_relative_to(settings.FILES):
        raise UserError(f"{path} is among the files that a backup holds. Choose a place outside {settings.FILES}.")
    replaces_data = _is_backup_with_data(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with file_lock(get_backup_lock_path(), shared=True), create_archive(path) as archive:
        manifest = _write_members(archive)
        if replaces_data and not manifest.has_data:  # as when a scheduled backup lacks the server's environment
            raise UserError(f"{settings.HOME} has no data, so {path} was kept. Check CROWDGOLD_HOME and DATABASE_URL.")
    return manifest


def _is_backup_with_data(path: Path) -> bool:
    """Return whether `path` is a backup with user data.

    Raise `UserError` if it exists and is neither empty nor a backup.
    """
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return False
    with suppress(*CORRUPTION_ERRORS, msgspec.DecodeError):
        if path.is_file():
            with ZipFile(path) as archive:
                return msgspec.json.decode(archive.read(layout.MANIFEST_MEMBER), type=layout.BackupManifest).has_data
    raise UserError(f"{path} exists and is not a backup. Choose another name.")


def _write_members(archive: ZipFile) -> layout.BackupManifest:
    with read_snapshot():
        migrations = sorted(get_applied_migrations())
        tables = {
            model._meta.db_table: _add_table(archive, model, fields)
            for model, fields in layout.iterate_table_models(apps)
        }
    if erasures := list(Erasure.objects.filter(stage=Erasure.Stage.FILES)):
        delete_erased_files(erasures, wait=True)
    # Files follow the rows, because a file exists before any row references it.
    files = _add_files(archive)
    archive.writestr(layout.SECRET_KEY_MEMBER, settings.SECRET_KEY)
    created = timezone.now().isoformat(timespec="seconds")
    manifest = layout.BackupManifest(layout.FORMAT_VERSION, version("crowdgold"), created, migrations, tables, files)
    archive.writestr(layout.MANIFEST_MEMBER, msgspec.json.format(msgspec.json.encode(manifest)))
    return manifest


def _get_raw_column_expression(field: Any) -> Any:
    """Return an expression for the column of `field` without conversion.

    JSON stays text, and money stays an integer.
    """
    if isinstance(field, models.JSONField):
        return Cast(field.attname, models.TextField())
    if hasattr(field, "from_db_value"):
        return models.ExpressionWrapper(models.F(field.attname), getattr(models, field.get_internal_type())())
    return field.attname


def _encode_as_text(value: Any) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def _add_table(archive: ZipFile, model: type[models.Model], fields: dict[str, Any]) -> layout.BackupTable:
    rows = (
        model._base_manager.order_by("pk")
        .values_list(*map(_get_raw_column_expression, fields.values()))
        .iterator(ROWS_PER_BATCH)
    )
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_encode_as_text).encode
    row_count = 0
    with archive.open(layout.get_table_member(model._meta.db_table), "w", force_zip64=True) as member:
        for batch in split_into_batches(rows, ROWS_PER_BATCH):
            member.write("".join(f"{encode(row)}\n" for row in batch).encode())
            row_count += len(batch)
    return layout.BackupTable(list(fields), row_count)


def iterate_stored_files() -> Iterator[str]:
    """Yield the relative path of each file in `settings.FILES`, except those that are still being written."""
    for directory, _, names in os.walk(settings.FILES):
        for name in names:
            relative_path = Path(directory, name).relative_to(settings.FILES)
            if not any(part.endswith(".part") for part in relative_path.parts):
                yield relative_path.as_posix()


def _add_files(archive: ZipFile) -> list[str]:
    added_names = []
    for name in iterate_stored_files():
        with suppress(FileNotFoundError):  # removed since it was listed
            archive.write(settings.FILES / name, layout.FILES_PREFIX + name)
            added_names.append(name)
    return added_names
