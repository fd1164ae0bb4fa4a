"""Helpers for raw SQL. Every statement must be valid on both SQLite and PostgreSQL."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from django.db import connection

from crowdgold_core.db.raw_models import fetch_instance as fetch_instance


def fetch_rows(sql: str, params: Sequence[Any]) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql, params)
        return cursor.fetchall()


def execute_statement(sql: str, params: Sequence[Any]) -> None:
    with connection.cursor() as cursor:
        cursor.execute(sql, params)


def execute_many(sql: str, param_rows: Sequence[Sequence[Any]]) -> None:
    if not param_rows:
        return
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":  # psycopg2's executemany makes a round trip per row
            from psycopg2.extras import execute_batch

            with connection.wrap_database_errors:
                execute_batch(cursor.cursor, sql, param_rows)
        else:
            cursor.executemany(sql, param_rows)


def build_placeholders(values: Collection[Any]) -> str:
    return ", ".join(["%s"] * len(values))


def adapt_datetime(timestamp: datetime) -> Any:
    return connection.ops.adapt_datetimefield_value(timestamp)
