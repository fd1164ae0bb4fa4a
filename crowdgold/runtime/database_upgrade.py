"""Migrates the database to the schema of this version."""

import pkgutil
import sqlite3
import sys
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.utils import timezone

from crowdgold_core.atomic_files import rename_on_success
from crowdgold_core.exceptions import UserError
from crowdgold_core.file_locks import file_lock


def get_shipped_migrations() -> set[tuple[str, str]]:
    """Return the (app label, name) of each migration by file name, since importing them would slow every command."""
    return {
        (app.label, module.name)
        for app in apps.get_app_configs()
        if (spec := find_spec(f"{app.name}.migrations"))
        for module in pkgutil.iter_modules(spec.submodule_search_locations)
    }


def get_applied_migrations() -> set[tuple[str, str]]:
    if "django_migrations" not in connection.introspection.table_names():
        return set()
    with connection.cursor() as cursor:
        cursor.execute("SELECT app, name FROM django_migrations")
        return set(cursor.fetchall())


def apply_pending_migrations() -> None:
    """Apply any pending migrations, after copying a SQLite database. Raise `UserError` if the database is newer."""
    shipped = get_shipped_migrations()
    # The check needs the lock too: two processes cannot switch a new SQLite file to WAL concurrently.
    with file_lock(settings.RUN / "migrate.lock"):
        try:
            applied = get_applied_migrations()
        except DatabaseError as error:
            cause = str(error).strip().partition("\n")[0]
            raise UserError(f"Cannot open the database {connection.settings_dict['NAME']}: {cause}.") from error
        if applied - shipped:
            app, name = min(applied - shipped)
            raise UserError(f"The database was written by a newer Crowdgold (it has {app}.{name}). Upgrade this one.")
        if shipped - applied:
            if applied and connection.vendor == "sqlite":
                print(f"Upgrading the database. Its old state is kept as {_copy_database()}", file=sys.stderr)
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
            if applied:
                from quality.services.recomputation import (
                    repair_upgraded_projects,  # too slow to import for every command
                )

                repair_upgraded_projects()


def build_safety_copy_path(prefix: str, suffix: str) -> Path:
    (settings.HOME / "backups").mkdir(exist_ok=True)
    return settings.HOME / "backups" / f"{prefix}-{timezone.now():%Y%m%d-%H%M%S}{suffix}"


def _copy_database() -> Path:
    path = build_safety_copy_path("before-upgrade", ".sqlite3")
    temporary_path = path.with_suffix(".part")
    with (
        rename_on_success(temporary_path, path),
        connection.wrap_database_errors,
        closing(sqlite3.connect(temporary_path)) as copy,
    ):
        connection.connection.backup(copy)
    return path
