"""Loads a model instance from raw SQL, for the lookups that every request makes.

`Manager.raw` recomputes its converters on each call, which took over a third of the time of submitting a HIT.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models

ModelT = TypeVar("ModelT", bound=models.Model)


class RowMapping(NamedTuple):
    names: list[str]
    column_indexes: list[int]  # one per field
    converters: list[tuple[int, Callable[..., Any], Any]]  # (field index, converter, column)


def fetch_instance(model: type[ModelT], sql: str, params: Sequence[Any]) -> ModelT | None:
    """Return the first row of `sql` as an instance of `model`, or None.

    The query must select every column of `model`.
    """
    database = connections[DEFAULT_DB_ALIAS]
    with database.cursor() as cursor:
        cursor.execute(sql, params)
        row = cursor.fetchone()
        if row is None:
            return None
        mapping = _build_row_mapping(model, tuple([column[0] for column in cursor.description]))
    values = [row[column_index] for column_index in mapping.column_indexes]
    for field_index, convert, column in mapping.converters:
        values[field_index] = convert(values[field_index], column, database)
    return model.from_db(DEFAULT_DB_ALIAS, mapping.names, values)


@cache
def _build_row_mapping(model: type[models.Model], columns: tuple[str, ...]) -> RowMapping:
    database, fields = connections[DEFAULT_DB_ALIAS], model._meta.concrete_fields
    converters = [
        (field_index, convert, column)
        for field_index, column in enumerate(field.cached_col for field in fields)
        for convert in database.ops.get_db_converters(column) + column.get_db_converters(database)
    ]
    return RowMapping([field.attname for field in fields], [columns.index(str(f.column)) for f in fields], converters)
