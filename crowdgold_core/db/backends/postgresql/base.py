from typing import Any

from django.db.backends.postgresql import base

from crowdgold_core.db.backends.postgresql import pooling
from crowdgold_core.db.backends.postgresql.planner import SET_PLANNER_SQL


class DatabaseWrapper(base.DatabaseWrapper):
    is_pooled = False

    def init_connection_state(self) -> None:
        """Apply the planner settings once on a direct connection. Behind a pooler, each transaction applies them."""
        self.is_pooled = pooling.is_pooled(self.connection)
        super().init_connection_state()
        if not self.is_pooled:
            with self.connection.cursor() as cursor:
                cursor.execute(SET_PLANNER_SQL)
        self.connection.commit()

    def create_cursor(self, name: str | None = None) -> Any:
        if not self.is_pooled:
            return super().create_cursor(name)
        if name and not self.connection.autocommit:
            pooling.set_planner_for_transaction(self.connection)
            return super().create_cursor(name)
        cursor = self.connection.cursor(cursor_factory=pooling.SpooledCursor if name else pooling.PooledCursor)
        cursor.tzinfo_factory = self.tzinfo_factory
        return cursor
