"""Writes of many rows, several times faster than the ORM's, which builds a model for each."""

from collections.abc import Iterable, Sequence, Sized
from datetime import UTC, datetime
from itertools import chain
from operator import attrgetter
from typing import Any

from django.db import connection
from django.db.models import Model

ROWS_PER_STATEMENT = 250


def insert(model: type[Model], columns: Sequence[str], rows: Iterable[Sequence[Any]], on_conflict: str = "") -> None:
    names = ", ".join(map(connection.ops.quote_name, columns))
    row, values = f"({placeholders(columns)})", _parameters(chain.from_iterable(rows))
    step = ROWS_PER_STATEMENT * len(columns)
    with connection.cursor() as cursor:
        for at in range(0, len(values), step):
            chunk = values[at : at + step]
            all_rows = ", ".join([row] * (len(chunk) // len(columns)))
            cursor.execute(f"INSERT INTO {model._meta.db_table} ({names}) VALUES {all_rows} {on_conflict}", chunk)


def create(model: type[Model], unsaved: Iterable[Model]) -> None:
    """For models of plain columns. They are not told their ids."""
    columns = [field.attname for field in model._meta.concrete_fields if not field.primary_key]
    insert(model, columns, map(attrgetter(*columns), unsaved))


def update(model: type[Model], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Each row is the new values, and then its primary key."""
    changes = ", ".join(f"{connection.ops.quote_name(column)} = %s" for column in columns)
    if values := list(map(_parameters, rows)):
        with connection.cursor() as cursor:
            cursor.executemany(f"UPDATE {model._meta.db_table} SET {changes} WHERE id = %s", values)


def placeholders(values: Sized) -> str:
    return ", ".join(["%s"] * len(values))


def time_parameter(moment: datetime) -> str:
    """UTC with no offset: how Django stores a time in SQLite, and the zone of its PostgreSQL sessions."""
    return moment.astimezone(UTC).isoformat(" ")[:-6]


def _parameters(values: Iterable[Any]) -> list[Any]:
    return [time_parameter(value) if type(value) is datetime else value for value in values]
