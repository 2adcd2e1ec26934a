"""Inserts of many rows, several times faster than `bulk_create`, which builds a model for each."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

from django.db import connection
from django.db.models import Model


def insert(model: type[Model], columns: Sequence[str], rows: Iterable[Sequence[Any]], on_conflict: str = "") -> None:
    names = ", ".join(map(connection.ops.quote_name, columns))
    marks = ", ".join(["%s"] * len(columns))
    adapt = lru_cache(maxsize=8)(connection.ops.adapt_datetimefield_value)
    values = [[adapt(value) if isinstance(value, datetime) else value for value in row] for row in rows]
    if values:
        with connection.cursor() as cursor:
            cursor.executemany(f"INSERT INTO {model._meta.db_table} ({names}) VALUES ({marks}) {on_conflict}", values)
