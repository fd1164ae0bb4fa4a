"""Restores a backup. The database changes in one transaction, so a failed restore leaves it unchanged."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connections, models
from django.db.migrations.executor import MigrationExecutor

from annotation.services.anonymization.scheduling import restart_erasures
from crowdgold.backups import layout
from crowdgold.backups.erasures import advance_erasures
from crowdgold.backups.validation import build_corruption_error, validate_backup
from crowdgold.backups.writer import iterate_stored_files, write_backup
from crowdgold.runtime.database_upgrade import apply_pending_migrations, build_safety_copy_path
from crowdgold.runtime.processes import get_in_use_lock_path
from crowdgold_core.accounts.models import Erasure
from crowdgold_core.db.transactions import ADAPTED_FIELD_TYPES, insert_prepared_rows, write_transaction
from crowdgold_core.exceptions import UserError
from crowdgold_core.file_locks import file_lock
from quality.services.recomputation import repair_upgraded_projects


def restore_backup(path: Path, *, overwrite: bool) -> tuple[layout.BackupManifest, Path | None]:
    """Restore the backup at `path`. Return its manifest and the path of the copy of any data that it replaced."""
    manifest = validate_backup(path)
    with file_lock(get_in_use_lock_path(), wait=False) as is_acquired:
        if not is_acquired:
            raise UserError(f"Crowdgold is running on {settings.HOME}. Stop its server and workers, then restore.")
        apply_pending_migrations()
        safety_copy = None
        if _has_user_data() or set(iterate_stored_files()) - set(manifest.files):
            if not overwrite:
                raise UserError(f"{settings.HOME} already has data. Add --overwrite to replace it; a copy is kept.")
            advance_erasures()  # the rows that record them are about to be replaced
            safety_copy = build_safety_copy_path("before-restore", ".zip")
            write_backup(safety_copy)
        with ZipFile(path) as archive, tempfile.TemporaryDirectory(dir=settings.HOME) as temporary_directory:
            staging_directory = Path(temporary_directory)
            (staging_directory / layout.FILES_PREFIX).mkdir()
            archive.extractall(
                staging_directory, [layout.SECRET_KEY_MEMBER, *(layout.FILES_PREFIX + name for name in manifest.files)]
            )
            (staging_directory / layout.SECRET_KEY_MEMBER).chmod(0o600)
            try:
                _replace_database(archive, manifest)
            except (ValueError, KeyError, TypeError, ValidationError, DataError, IntegrityError) as error:
                raise build_corruption_error(path, str(error).partition("\n")[0]) from error
            settings.FILES.rename(staging_directory / "replaced")
            shutil.move(staging_directory / layout.FILES_PREFIX, settings.FILES)
            (staging_directory / layout.SECRET_KEY_MEMBER).replace(settings.HOME / "secret-key")
        # The data that was replaced, now in a copy and in free pages, may predate the backup's erasures.
        restart_erasures(Erasure.objects.all())
        advance_erasures()
        repair_upgraded_projects()
    return manifest, safety_copy


def _has_user_data() -> bool:
    return any(
        layout.is_user_data_table(model._meta.db_table) and model._base_manager.exists()
        for model, _ in layout.iterate_table_models(apps)
    )


def _replace_database(archive: ZipFile, manifest: layout.BackupManifest) -> None:
    """Create the tables at the migrations in `manifest`, load their rows, and migrate them to the current schema."""
    database = connections["default"]
    cascade = " CASCADE" if database.vendor == "postgresql" else ""
    with database.constraint_checks_disabled(), write_transaction(), database.cursor() as cursor:
        for table in ["django_migrations", *(model._meta.db_table for model, _ in layout.iterate_table_models(apps))]:
            cursor.execute(f"DROP TABLE {database.ops.quote_name(table)}{cascade}")
        executor = MigrationExecutor(database)
        full_plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
        backup_plan = [
            (migration, False)
            for migration, _ in full_plan
            if (migration.app_label, migration.name) in manifest.migrations
        ]
        historical_apps = executor.migrate(None, plan=backup_plan).apps
        if database.vendor == "postgresql":
            cursor.execute("SET CONSTRAINTS ALL DEFERRED")  # a migration that adds a foreign key makes it immediate
        for model, fields in layout.iterate_table_models(historical_apps):
            _restore_table(archive, model._meta.db_table, manifest.tables[model._meta.db_table], fields)
        database.check_constraints()
        for statement in database.ops.sequence_reset_sql(
            no_style(), [model for model, _ in layout.iterate_table_models(historical_apps)]
        ):
            cursor.execute(statement)
        executor = MigrationExecutor(database)
        executor.migrate(executor.loader.graph.leaf_nodes())
        if database.vendor == "postgresql":
            cursor.execute("ANALYZE")


def _restore_table(archive: ZipFile, table_name: str, table: layout.BackupTable, fields: dict[str, Any]) -> None:
    database = connections["default"]
    text_encoded_fields = [
        (index, field)
        for index, field in enumerate(fields[column] for column in table.columns)
        if isinstance(field, (*ADAPTED_FIELD_TYPES, models.BinaryField))
    ]
    row_count = 0

    def decode_row(line: bytes) -> list[Any]:
        nonlocal row_count
        row_count += 1
        row = json.loads(line)
        for index, field in text_encoded_fields:
            row[index] = field.get_db_prep_save(field.to_python(row[index]), database)
        return row

    with archive.open(layout.get_table_member(table_name)) as member:
        insert_prepared_rows(table_name, table.columns, map(decode_row, member))
    if row_count != table.rows:
        raise ValueError(f"{table_name} has {row_count:,} rows instead of {table.rows:,}")
