"""Cursors for a connection pooler in transaction mode, where nothing may outlive a transaction.

The next transaction may run on another server connection, and this one's goes to another client.
"""

import pickle
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import psycopg2
from django.conf import settings
from psycopg2 import extensions

from crowdgold_core.db.backends.postgresql.planner import SET_LOCAL_PLANNER_SQL

PLANNED_STATEMENTS = ("SELECT", "INSERT", "UPDATE", "DELETE", "WITH", "(")
FETCH_ROW_COUNT = 2_000
MAX_MEMORY_BYTES = 2**20


def is_pooled(connection: Any) -> bool:
    """Return whether `connection` goes through a pooler, which reports a synthetic backend process id on connect."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        return bool(cursor.fetchone()[0] != connection.info.backend_pid)


def set_planner_for_transaction(connection: Any) -> None:
    """Apply the planner settings if the next statement is the first of a transaction."""
    if not connection.autocommit and connection.info.transaction_status == extensions.TRANSACTION_STATUS_IDLE:
        with connection.cursor() as cursor:
            cursor.execute(SET_LOCAL_PLANNER_SQL)


class PooledCursor(extensions.cursor):
    """Applies the planner settings to each transaction. Statements that are sent together form one."""

    def execute(self, query: Any, parameters: Any = None) -> None:
        set_planner_for_transaction(self.connection)
        if self.connection.autocommit and isinstance(query, str) and query.lstrip().startswith(PLANNED_STATEMENTS):
            query = f"{SET_LOCAL_PLANNER_SQL}; {query}"
        super().execute(query, parameters)


class SpooledCursor(extensions.cursor):
    """Replaces a cursor WITH HOLD: copies the rows to a temporary file in one transaction and reads that."""

    spool: IO[bytes] | None = None
    rows: Iterator[tuple[Any, ...]] = iter(())

    def execute(self, query: Any, parameters: Any = None) -> None:
        self.spool = SpooledTemporaryFile(MAX_MEMORY_BYTES, dir=str(settings.RUN))  # noqa: SIM115
        pickler = pickle.Pickler(self.spool)
        pickler.dispatch_table = {memoryview: lambda view: (bytes, (view.tobytes(),))}
        try:
            super().execute(f"BEGIN; {SET_LOCAL_PLANNER_SQL}; DECLARE spooled NO SCROLL CURSOR FOR {query}", parameters)
            while batch := self._fetch_batch():
                pickler.dump(batch)
                pickler.clear_memo()
        except BaseException:
            with suppress(psycopg2.Error):
                super().execute("ROLLBACK")
            raise
        super().execute("COMMIT")
        self.rows = _read_spool(self.spool)

    def _fetch_batch(self) -> list[tuple[Any, ...]]:
        super().execute(f"FETCH {FETCH_ROW_COUNT} FROM spooled")
        return super().fetchall()

    def __iter__(self) -> Any:
        return self.rows

    def fetchone(self) -> tuple[Any, ...] | None:
        return next(self.rows, None)

    def fetchmany(self, size: int | None = None) -> list[tuple[Any, ...]]:
        return list(islice(self.rows, size or self.arraysize))

    def fetchall(self) -> list[tuple[Any, ...]]:
        return list(self.rows)

    def close(self) -> None:
        if self.spool:
            self.spool.close()
        super().close()


def _read_spool(spool: IO[bytes]) -> Iterator[tuple[Any, ...]]:
    size = spool.tell()
    spool.seek(0)
    while spool.tell() < size:
        yield from pickle.load(spool)
