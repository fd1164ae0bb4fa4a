"""Row access by table name, so that one set of rules serves the live database and copies made by any version."""

from collections.abc import Collection, Iterable
from typing import Any, Protocol

StoredRow = dict[str, Any]  # JSON columns are text
PRIMARY_KEY_COLUMNS = ("id", "item_id", "gold_id", "project_id")  # the first that a table has is its primary key


class RowStore(Protocol):
    def get_rows(self, table: str, column: str, value: object) -> Iterable[StoredRow]:
        """Return the rows whose `column` equals `value`, or none if the store lacks `table`."""

    def update_row(self, table: str, row: StoredRow, changes: StoredRow) -> None: ...

    def delete_row(self, table: str, row: StoredRow) -> None: ...


def get_primary_key_column(columns: Collection[str]) -> str:
    return next(column for column in PRIMARY_KEY_COLUMNS if column in columns)


def get_row(store: RowStore, table: str, column: str, value: object) -> StoredRow | None:
    return next(iter(store.get_rows(table, column, value)), None)


def set_columns(store: RowStore, table: str, row: StoredRow, values: StoredRow) -> bool:
    """Store those of `values` whose column exists in this version of `table`. Return whether any changed."""
    changes = {column: value for column, value in values.items() if column in row and row[column] != value}
    if changes:
        store.update_row(table, row, changes)
    return bool(changes)


class SqlRowStore:
    """A `RowStore` over a database. `cursor` is Django's, or a `sqlite3` cursor with `placeholder` "?"."""

    def __init__(self, cursor: Any, table_names: Collection[str], placeholder: str = "%s") -> None:
        self.cursor = cursor
        self.table_names = table_names
        self.placeholder = placeholder

    def get_rows(self, table: str, column: str, value: object) -> list[StoredRow]:
        if table not in self.table_names:
            return []
        if value is None:
            self.cursor.execute(f"SELECT * FROM {table} WHERE {column} IS NULL", [])
        else:
            self.cursor.execute(f"SELECT * FROM {table} WHERE {column} = {self.placeholder}", [value])
        columns = [description[0] for description in self.cursor.description]
        return [dict(zip(columns, values, strict=True)) for values in self.cursor.fetchall()]

    def update_row(self, table: str, row: StoredRow, changes: StoredRow) -> None:
        key_column = get_primary_key_column(row)
        assignments = ", ".join(f'"{column}" = {self.placeholder}' for column in changes)
        self.cursor.execute(
            f"UPDATE {table} SET {assignments} WHERE {key_column} = {self.placeholder}",
            [*changes.values(), row[key_column]],
        )

    def delete_row(self, table: str, row: StoredRow) -> None:
        key_column = get_primary_key_column(row)
        self.cursor.execute(f"DELETE FROM {table} WHERE {key_column} = {self.placeholder}", [row[key_column]])
