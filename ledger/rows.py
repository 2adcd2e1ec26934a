"""Statements on one row, for the path that every effect takes. The ORM takes ten times as long to build each one.

Conditions are SQL written in the code, and values are always parameters. A row is loaded without its JSON columns,
which Django then fetches if they are asked for.
"""

import json
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import JSONField, Model
from django.db.models.base import ModelState

from ledger.bulk import parameters

_RETURNING = " RETURNING id"


def select(sql: str, *values: object) -> list[tuple[Any, ...]]:
    return _execute(sql, values)[0]


def change(sql: str, *values: object) -> None:
    _execute(sql, values)


def first[M: Model](model: type[M], condition: str, *values: object, along: str = "") -> M | None:
    """`along` names a required foreign key, whose row comes in the same statement."""
    sql, columns, related, related_columns = _select(model, condition, along)
    if not (found := select(sql, *values)):
        return None
    cells = _with_zones(found[0])
    row = _instance(model, zip(columns, cells, strict=False))
    if related:
        row._state.fields_cache[along] = _instance(related, zip(related_columns, cells[len(columns) :], strict=True))
    return row


def refresh(row: Model, *columns: str) -> None:
    [cells] = select(f"SELECT {_quoted(columns)} FROM {row._meta.db_table} WHERE id = %s", row.pk)
    vars(row).update(zip(columns, _with_zones(cells), strict=True))


def create[M: Model](model: type[M], **given: object) -> M:
    """Foreign keys are given as ids."""
    sql, defaults, json_columns = _insert(model)
    row = defaults | given
    values = [json.dumps(value) if column in json_columns else value for column, value in row.items()]
    row["id"] = _execute(sql, values)[1]
    return _instance(model, row.items())


def save(row: Model, *columns: str) -> None:
    """Write these plain columns, and no others: an index is rewritten whenever one of its columns is named."""
    _execute(_update(type(row), columns), [*(getattr(row, column) for column in columns), row.pk])


def _execute(sql: str, values: Sequence[object]) -> tuple[list[tuple[Any, ...]], Any]:
    """The rows, and the id that an insert made. It asks the driver, since Django's cursor doubles the cost."""
    database: Any = connections[DEFAULT_DB_ALIAS]
    if database.connection is None:
        database.ensure_connection()
    with database.wrap_database_errors:
        if database.vendor == "sqlite":
            cursor = database.connection.execute(_for_sqlite(sql), parameters(values))
            return cursor.fetchall(), cursor.lastrowid
        # The server binds the parameters, where Django's own kind of cursor would quote each one in Python.
        cursor = database.Database.Cursor(database.connection).execute(sql, parameters(values))
        found = cursor.fetchall() if cursor.pgresult.nfields else []
        return found, found and found[0][0]


@cache
def _for_sqlite(sql: str) -> str:
    return sql.replace("%s", "?").removesuffix(_RETURNING)


def _with_zones(cells: Sequence[Any]) -> list[Any]:
    """SQLite's times come without their zone."""
    return [cell.replace(tzinfo=UTC) if type(cell) is datetime and not cell.tzinfo else cell for cell in cells]


def _instance[M: Model](model: type[M], columns: Iterable[tuple[str, Any]]) -> M:
    """Build the instance without calling `__init__`, as `pickle` does."""
    row, state = model.__new__(model), ModelState()
    state.adding, state.db = False, DEFAULT_DB_ALIAS
    vars(row).update(columns, _state=state)
    return row


@cache
def _select(model: type[Model], condition: str, along: str) -> tuple[str, list[str], type[Model] | None, list[str]]:
    columns = _plain_columns(model)
    sql = f"SELECT {_quoted(columns)} FROM {model._meta.db_table} WHERE {condition} LIMIT 1"
    if not along:
        return sql, columns, None, []
    related: Any = model._meta.get_field(along).related_model
    more = _plain_columns(related)
    join = f"({sql}) own JOIN {related._meta.db_table} other ON other.id = own.{along}_id"
    return f"SELECT own.*, {_quoted(more, 'other.')} FROM {join}", columns, related, more


def _plain_columns(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields if not isinstance(field, JSONField)]


@cache
def _insert(model: type[Model]) -> tuple[str, dict[str, object], set[str]]:
    fields: list[Any] = [field for field in model._meta.concrete_fields if not field.primary_key]
    defaults = {field.attname: field.db_default if field.has_db_default() else field.get_default() for field in fields}
    sql = f"INSERT INTO {model._meta.db_table} ({_quoted(list(defaults))}) VALUES ({', '.join(['%s'] * len(fields))})"
    return sql + _RETURNING, defaults, {field.attname for field in fields if isinstance(field, JSONField)}


@cache
def _update(model: type[Model], columns: tuple[str, ...]) -> str:
    table = model._meta.get_field(columns[0]).model._meta.db_table  # a subclass's row may be in its parent's table
    changes = ", ".join(f'"{column}" = %s' for column in columns)
    return f"UPDATE {table} SET {changes} WHERE id = %s"


def _quoted(columns: Sequence[str], table: str = "") -> str:
    return ", ".join([f'{table}"{column}"' for column in columns])
