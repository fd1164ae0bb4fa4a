"""Transactions and bulk operations that behave identically on SQLite and PostgreSQL."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import chain
from typing import Any

import msgspec
from django.db import connection, connections, models, transaction

from crowdgold_core.batching import split_into_batches
from crowdgold_core.db import sql

# The database drivers accept all other plain values without adaptation.
ADAPTED_FIELD_TYPES = (models.DateField, models.DecimalField, models.UUIDField, models.DurationField)
ROWS_PER_STATEMENT = 250  # twice as fast as one statement per row, on SQLite too
# Each batch of rows touches most pages of an index on a digest or queue position. These pragmas keep such pages and
# each statement's journal in memory, and checkpoint the WAL once per many batches.
BULK_PRAGMAS = {"cache_size": -32_000, "temp_store": 2, "wal_autocheckpoint": 12_000}


def write_transaction(*, savepoint: bool = True) -> AbstractContextManager[None]:
    """Open a write transaction, or a savepoint inside another one.

    Keep it short: on SQLite it blocks all other writers.
    """
    database = connections["default"]
    if not (database.autocommit or database.in_atomic_block):
        # The connection failed during the last commit. Django would treat that transaction as open and never reconnect.
        database.close()
    return transaction.atomic(savepoint=savepoint)


@contextmanager
def read_snapshot() -> Iterator[None]:
    """Open a read-only transaction that sees one consistent state and blocks no writer.

    A write inside it is an error.
    """
    database: Any = connections["default"]
    if database.in_atomic_block:
        yield
    elif database.vendor == "postgresql":
        with transaction.atomic():
            database.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
    else:
        database.cursor().execute("PRAGMA query_only=ON")
        database.reading = True
        try:
            with transaction.atomic():
                yield
        finally:
            database.reading = False
            database.cursor().execute("PRAGMA query_only=OFF")


@contextmanager
def bulk_insert_mode() -> Iterator[None]:
    """Speed up batched inserts on SQLite.

    Commits stay durable, but a large sort inside the block would exhaust memory.
    """
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        yield
        return
    previous_values = {name: sql.fetch_rows(f"PRAGMA {name}", [])[0][0] for name in BULK_PRAGMAS}
    try:
        for name, value in BULK_PRAGMAS.items():
            sql.execute_statement(f"PRAGMA {name}={value}", [])
        yield
    finally:
        for name, value in previous_values.items():
            sql.execute_statement(f"PRAGMA {name}={value}", [])


def analyze_column(model: type[models.Model], field_name: str) -> None:
    """Update PostgreSQL's statistics on `field_name` after many rows of `model` were given the same value.

    Until then the planner estimates that value as rare, and chooses any index on the column.
    """
    if connection.vendor == "postgresql":
        field: Any = model._meta.get_field(field_name)
        sql.execute_statement(f"ANALYZE {model._meta.db_table} ({field.column})", [])


def insert_rows(model: type[models.Model], column_names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Insert `rows` of model-level values in one transaction.

    Fields that are not in `column_names` get their default.
    """
    database = connections["default"]
    fields: list[Any] = [model._meta.get_field(name) for name in column_names]
    adapters = [(index, adapt) for index, field in enumerate(fields) if (adapt := _get_field_adapter(field))]
    default_instance = model()
    default_fields = [
        model_field
        for model_field in model._meta.concrete_fields
        if model_field not in fields and not model_field.primary_key and not model_field.has_db_default()
    ]
    defaults = [field.get_db_prep_save(field.pre_save(default_instance, True), database) for field in default_fields]

    def prepare_row(row: Sequence[Any]) -> list[Any]:
        values = [*row, *defaults]
        for index, adapt in adapters:
            if (value := values[index]) is not None:
                values[index] = adapt(value)
        return values

    columns = [str(field.column) for field in [*fields, *default_fields]]
    insert_prepared_rows(model._meta.db_table, columns, map(prepare_row, rows) if adapters or defaults else rows)


def _get_field_adapter(field: Any) -> Callable[[Any], Any] | None:
    if isinstance(field, models.JSONField):
        return lambda value: msgspec.json.encode(value).decode()
    if isinstance(field, ADAPTED_FIELD_TYPES) or hasattr(field, "from_db_value"):
        return partial(field.get_db_prep_save, connection=connections["default"])
    return None


def insert_prepared_rows(table: str, columns: Sequence[str], values: Iterable[Sequence[Any]]) -> None:
    """Insert complete rows into `table` in one transaction.

    `values` must already be adapted for the database driver.
    """
    database = connections["default"]
    quote = database.ops.quote_name
    statement_prefix = f"INSERT INTO {quote(table)} ({', '.join(map(quote, columns))}) VALUES "
    placeholders, rows = f"({','.join(['%s'] * len(columns))})", iter(values)
    # For a savepoint, SQLite would copy every page that it changes to a file.
    with write_transaction(savepoint=False), database.cursor() as cursor:
        for batch in split_into_batches(rows, ROWS_PER_STATEMENT):
            cursor.execute(statement_prefix + ",".join([placeholders] * len(batch)), list(chain.from_iterable(batch)))


def stream_rows(query: str, params: Sequence[Any] = ()) -> Iterator[tuple[Any, ...]]:
    """Yield the rows of `query` in constant memory. Exhaust the iterator before starting a write transaction."""
    with connection.chunked_cursor() as cursor:
        cursor.execute(query, params)
        while rows := cursor.fetchmany(2_000):
            yield from rows
