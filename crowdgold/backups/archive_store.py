"""Edits the rows of a backup file, and writes the edited backup."""

import shutil
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath
from zipfile import ZipFile

import msgspec

from annotation.services.anonymization.stores import StoredRow, get_primary_key_column
from crowdgold.backups import layout


class ArchiveStore:
    """A `RowStore` that streams tables from `archive` and keeps only the edits in memory."""

    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive
        self.manifest = msgspec.json.decode(archive.read(layout.MANIFEST_MEMBER), type=layout.BackupManifest)
        self.edits: defaultdict[str, dict[int, StoredRow | None]] = defaultdict(dict)  # by primary key; None: deleted

    def get_rows(self, table: str, column: str, value: object) -> list[StoredRow]:
        if table not in self.manifest.tables:
            return []
        return [row for row in self._read_rows(table) if row[column] == value]

    def update_row(self, table: str, row: StoredRow, changes: StoredRow) -> None:
        key = row[get_primary_key_column(row)]
        self.edits[table][key] = (self.edits[table].get(key) or row) | changes

    def delete_row(self, table: str, row: StoredRow) -> None:
        self.edits[table][row[get_primary_key_column(row)]] = None

    def _read_rows(self, table: str) -> Iterator[StoredRow]:
        columns = self.manifest.tables[table].columns
        key_column, edits = get_primary_key_column(columns), self.edits.get(table, {})
        with self.archive.open(layout.get_table_member(table)) as member:
            for line in member:
                stored_row = dict(zip(columns, msgspec.json.decode(line), strict=True))
                if row := edits.get(stored_row[key_column], stored_row):
                    yield row

    def get_files_under(self, paths: Collection[str]) -> set[str]:
        return {name for name in self.manifest.files if name in paths or str(PurePosixPath(name).parent) in paths}

    def write_archive(self, target: ZipFile, deleted_files: Collection[str]) -> None:
        tables = self.manifest.tables | {table: self._write_table(target, table) for table in self.edits}
        skipped_members = {layout.MANIFEST_MEMBER, *map(layout.get_table_member, self.edits)}
        skipped_members |= {layout.FILES_PREFIX + name for name in deleted_files}
        for name in self.archive.namelist():
            if name not in skipped_members:
                with self.archive.open(name) as source, target.open(name, "w", force_zip64=True) as member:
                    shutil.copyfileobj(source, member)
        files = [name for name in self.manifest.files if name not in deleted_files]
        manifest = msgspec.structs.replace(self.manifest, tables=tables, files=files)
        target.writestr(layout.MANIFEST_MEMBER, msgspec.json.format(msgspec.json.encode(manifest)))

    def _write_table(self, target: ZipFile, table: str) -> layout.BackupTable:
        row_count = 0
        with target.open(layout.get_table_member(table), "w", force_zip64=True) as member:
            for row in self._read_rows(table):
                member.write(msgspec.json.encode(list(row.values())) + b"\n")
                row_count += 1
        return layout.BackupTable(self.manifest.tables[table].columns, row_count)
