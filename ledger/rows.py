"""Statements on one row, for the path that every effect takes. The ORM takes ten times as long to build each one.

Conditions are SQL written in the code, and values are always parameters. A row is loaded without its JSON columns,
which Django then fetches if they are asked for.
"""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.utils import CursorWrapper
from django.db.models import JSONField, Model
from django.db.models.base import ModelState

from ledger.bulk import parameters

M = TypeVar("M", bound=Model)


def select(sql: str, *values: object) -> list[tuple[Any, ...]]:
    found: list[tuple[Any, ...]] = _execute(sql, values).fetchall()
    return found


def change(sql: str, *values: object) -> None:
    _execute(sql, values)


def first(model: type[M], condition: str, *values: object) -> M | None:
    sql, columns = _select(model)
    if not (found := select(f"{sql} WHERE {condition} LIMIT 1", *values)):
        return None
    # SQLite's times come without their zone.
    cells = [cell.replace(tzinfo=UTC) if type(cell) is datetime and not cell.tzinfo else cell for cell in found[0]]
    return _instance(model, dict(zip(columns, cells, strict=True)))


def get(model: type[M], pk: int) -> M:
    row = first(model, "id = %s", pk)
    assert row
    return row


def create(model: type[M], **given: object) -> M:
    """Foreign keys are given as ids."""
    sql, defaults, json_columns = _insert(model)
    row = defaults | given
    values = [json.dumps(value) if column in json_columns else value for column, value in row.items()]
    if connections[DEFAULT_DB_ALIAS].vendor == "sqlite":
        return _instance(model, row | {"id": _execute(sql, values).lastrowid})
    return _instance(model, row | {"id": select(f"{sql} RETURNING id", *values)[0][0]})


def save(row: Model, *columns: str) -> None:
    """Write these plain columns, and no others: an index is rewritten whenever one of its columns is named."""
    _execute(_update(type(row), columns), [*(getattr(row, column) for column in columns), row.pk])


def _execute(sql: str, values: Sequence[object]) -> CursorWrapper:
    cursor = connections[DEFAULT_DB_ALIAS].cursor()
    cursor.execute(sql, parameters(values))
    return cursor


def _instance(model: type[M], columns: dict[str, Any]) -> M:
    """Made as `pickle` makes one."""
    row, state = model.__new__(model), ModelState()
    state.adding, state.db = False, DEFAULT_DB_ALIAS
    vars(row).update(columns, _state=state)
    return row


@cache
def _select(model: type[Model]) -> tuple[str, list[str]]:
    columns = [field.attname for field in model._meta.concrete_fields if not isinstance(field, JSONField)]
    return f"SELECT {_quoted(columns)} FROM {model._meta.db_table}", columns


@cache
def _insert(model: type[Model]) -> tuple[str, dict[str, object], set[str]]:
    fields: list[Any] = [field for field in model._meta.concrete_fields if not field.primary_key]
    defaults = {field.attname: field.db_default if field.has_db_default() else field.get_default() for field in fields}
    sql = f"INSERT INTO {model._meta.db_table} ({_quoted(list(defaults))}) VALUES ({', '.join(['%s'] * len(fields))})"
    return sql, defaults, {field.attname for field in fields if isinstance(field, JSONField)}


@cache
def _update(model: type[Model], columns: tuple[str, ...]) -> str:
    table = model._meta.get_field(columns[0]).model._meta.db_table  # a subclass's row may be in its parent's table
    changes = ", ".join(f'"{column}" = %s' for column in columns)
    return f"UPDATE {table} SET {changes} WHERE id = %s"


def _quoted(columns: Sequence[str]) -> str:
    return ", ".join(f'"{column}"' for column in columns)
