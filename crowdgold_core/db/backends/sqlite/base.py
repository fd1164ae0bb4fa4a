from collections.abc import Callable
from typing import Any

from django.db.backends.sqlite3 import base

from crowdgold_core.db.backends.sqlite.writer_lock import WriterLock

WRITE_STATEMENTS = ("INSERT", "UPDATE", "DELETE")


class SqliteCursor(base.SQLiteCursorWrapper):
    def convert_query(self, query: str, *, param_names: list[str] | None = None) -> str:
        """Convert placeholders without Django's regular expression, unless `query` has a %% or `param_names` is given.

        That expression takes a fifth as long as a bulk insert.
        """
        if param_names is None and "%%" not in query:
            return query.replace("%s", "?")
        return super().convert_query(query, param_names=param_names)


class DatabaseWrapper(base.DatabaseWrapper):
    """Queues every transaction and autocommit write.

    It overrides private methods, so Django's minor version is pinned.
    """

    reading = False  # set by read_snapshot()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.execute_wrappers.append(self._lock_autocommit_write)

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        self.turn = WriterLock(str(conn_params["database"]), conn_params["timeout"])
        return super().get_new_connection(conn_params)

    def create_cursor(self, name: str | None = None) -> SqliteCursor:
        return self.connection.cursor(factory=SqliteCursor)

    def _lock_autocommit_write(
        self, execute: Callable[..., Any], sql: str, params: Any, many: bool, context: Any
    ) -> Any:
        if self.turn.taken or self.reading or not sql.lstrip().startswith(WRITE_STATEMENTS):
            return execute(sql, params, many, context)
        self.turn.acquire()
        try:
            return execute(sql, params, many, context)
        finally:
            self.turn.release()

    def _start_transaction_under_autocommit(self) -> None:
        if self.reading:
            self.cursor().execute("BEGIN DEFERRED")
            return
        self.turn.acquire()
        try:
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
        except BaseException:
            self.turn.release()
            raise

    def _commit(self) -> None:
        super()._commit()  # type: ignore[misc]  # when it fails, Django rolls back
        self.turn.release()

    def _rollback(self) -> None:
        try:
            super()._rollback()  # type: ignore[misc]
        finally:
            self.turn.release()

    def _close(self) -> None:
        try:
            super()._close()  # type: ignore[misc]
        finally:
            self.turn.close()
