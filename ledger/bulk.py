"""Statements on many rows, several times faster than the ORM's, which builds a model for each."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from itertools import chain, islice
from operator import attrgetter
from typing import Any

from django.db import connection
from django.db.models import DateTimeField, Model

ROWS_PER_STATEMENT, ROWS_STEP = 100, 10


def insert(model: type[Model], columns: Sequence[str], rows: Iterable[Sequence[Any]], on_conflict: str = "") -> None:
    names = ", ".join(map(connection.ops.quote_name, columns))
    is_sqlite = connection.vendor == "sqlite"
    times = {field.attname for field in model._meta.concrete_fields if isinstance(field, DateTimeField)}
    time_places = [place for place, column in enumerate(columns) if column in times]
    with connection.cursor() as cursor, connection.wrap_database_errors:
        # Django's cursor would take as long to rewrite the placeholders for SQLite as SQLite takes to store the rows.
        execute = connection.connection.execute if is_sqlite else cursor.execute
        for chunk in _chunks(iter(rows)):
            source, values = _values(chunk, time_places) if is_sqlite else _select(model, columns, chunk)
            execute(f"INSERT INTO {model._meta.db_table} ({names}) {source} {on_conflict}", values)


def _chunks(rows: Iterator[Sequence[Any]]) -> Iterator[list[Sequence[Any]]]:
    """Large chunks come in few lengths, since SQLite keeps a statement in memory for each length that it meets."""
    while chunk := list(islice(rows, ROWS_PER_STATEMENT)):
        even = len(chunk) - len(chunk) % ROWS_STEP
        yield from filter(None, [chunk[:even], chunk[even:]])


def _values(rows: Sequence[Sequence[Any]], time_places: Sequence[int]) -> tuple[str, list[Any]]:
    width, cells = len(rows[0]), list(chain.from_iterable(rows))
    for place in time_places:
        cells[place::width] = parameters(cells[place::width])
    row = f"({', '.join('?' * width)})"
    return f"VALUES {', '.join([row] * len(rows))}", cells


def _select(model: type[Model], columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> tuple[str, list[Any]]:
    """One parameter for all: psycopg takes longer over thousands of them than PostgreSQL takes to store the rows."""
    # Without its length: a cast to varchar(n) would cut short what the column would refuse.
    types = {field.attname: str(field.db_type(connection)).partition("(")[0] for field in model._meta.concrete_fields}
    cells = ", ".join(f"(value ->> {n})::{types[column]}" for n, column in enumerate(columns))
    encoded = json.dumps(rows, ensure_ascii=False, default=time_parameter)
    return f"SELECT {cells} FROM jsonb_array_elements(%s)", [encoded]


def create(model: type[Model], unsaved: Iterable[Model]) -> None:
    """Insert models that have only plain columns. Their `pk` is not set afterwards."""
    columns = [field.attname for field in model._meta.concrete_fields if not field.primary_key]
    insert(model, columns, map(attrgetter(*columns), unsaved))


def update(model: type[Model], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Each row is the new values, and then its primary key."""
    changes = ", ".join(f"{connection.ops.quote_name(column)} = %s" for column in columns)
    if values := list(map(parameters, rows)):
        with connection.cursor() as cursor:
            cursor.executemany(f"UPDATE {model._meta.db_table} SET {changes} WHERE id = %s", values)


def among(column: str, ids: Collection[int]) -> tuple[str, str]:
    """A condition that the column holds one of the ids, and its one parameter.

    With a parameter for each id, SQLite would keep a megabyte for every statement of a new length.
    """
    listed = ",".join(map(str, ids))
    if connection.vendor == "sqlite":
        return f"{column} IN (SELECT value FROM json_each(%s))", f"[{listed}]"
    # Before it has statistics, PostgreSQL takes a range to an index, but may test a list against every row.
    span = f"{column} BETWEEN {min(ids, default=0):d} AND {max(ids, default=0):d}"
    return f"{column} = ANY(%s::bigint[]) AND {span}", f"{{{listed}}}"


def time_parameter(moment: datetime) -> str:
    """UTC with no offset: how Django stores a time in SQLite, and the zone of its PostgreSQL sessions."""
    return moment.astimezone(UTC).isoformat(" ")[:-6]


_repeated_time = lru_cache(maxsize=16)(time_parameter)  # the rows of one statement share most of their times


def parameters(values: Iterable[Any]) -> list[Any]:
    return [_repeated_time(value) if type(value) is datetime else value for value in values]
