"""The members and manifest of a backup file."""

from collections.abc import Iterator
from typing import Any

import msgspec
from django.apps import apps as installed_apps
from django.conf import settings
from django.db import models

from crowdgold_core.ui.formatting import format_count

FORMAT_VERSION = 1
MANIFEST_MEMBER = "manifest.json"
SECRET_KEY_MEMBER = "secret-key"  # crowd workers have no password, so losing their sessions would lock them out
FILES_PREFIX = "files/"
# A newly started server has rows in these tables, but no user data.
TRANSIENT_TABLES = {"accounts_onetimelink", "accounts_attempt"}


class BackupManifestHeader(msgspec.Struct):
    """The part of the manifest that no later format may change."""

    format: int
    crowdgold: str


class BackupTable(msgspec.Struct):
    columns: list[str]
    rows: int


class BackupManifest(BackupManifestHeader):
    created: str
    migrations: list[tuple[str, str]]
    tables: dict[str, BackupTable]
    files: list[str]

    @property
    def summary(self) -> str:
        row_count, file_count = sum(table.rows for table in self.tables.values()), len(self.files)
        return f"{format_count(row_count, 'row')} and {format_count(file_count, 'file')}"

    @property
    def has_data(self) -> bool:
        return any(table.rows for name, table in self.tables.items() if is_user_data_table(name))


def is_user_data_table(table: str) -> bool:
    """Return whether `table` stores user data.

    A table's prefix is its app's label, which need not be the app's name.
    """
    own_labels = [config.label for config in installed_apps.get_app_configs() if config.name in settings.OWN_APPS]
    return table not in TRANSIENT_TABLES and any(table.startswith(f"{label}_") for label in own_labels)


def get_table_member(table: str) -> str:
    """Return the archive member of `table`.

    It is JSON Lines, one array per row, with JSON columns as text and bytes as Base64.
    """
    return f"tables/{table}.jsonl"


def iterate_table_models(apps: Any) -> Iterator[tuple[type[models.Model], dict[str, Any]]]:
    """Yield each model of `apps` that has a table, with its stored fields by column name."""
    for model in apps.get_models(include_auto_created=True):
        if model._meta.managed and not model._meta.proxy:
            yield model, {field.column: field for field in model._meta.local_concrete_fields if not field.generated}
