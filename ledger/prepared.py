"""Queries that every run makes, built once. The ORM takes five times as long to build a small query as to run it.

A decorated function is called once for each shape of its arguments, with placeholders in their stead, and its SQL is
kept. So it may only pass its arguments on to the ORM, and must read nothing else that changes, such as the clock.
Arguments are integers, strings, times, None, or collections of one of these.

Only this file uses the ORM's compiler. Django's version is bounded, and test_prepared.py fails if the compiler moves.
"""

from collections.abc import Callable, Collection, Sequence
from copy import copy
from datetime import datetime
from functools import lru_cache, wraps
from itertools import count, islice
from operator import itemgetter
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import BigIntegerField, DateTimeField, Expression, Model, QuerySet, TextField
from django.db.models.sql import UpdateQuery

MOST_SHAPES = 64
MOST_VALUES = 200  # a longer list seldom comes twice, and its query is worth building

_FIELDS = {int: BigIntegerField, str: TextField, datetime: DateTimeField}

type Update = tuple[QuerySet[Any], dict[str, object]]


def query[**P, M: Model, R](build: Callable[P, QuerySet[M, R]]) -> Callable[P, list[R]]:
    """Calling the result gives the queryset's rows."""

    @lru_cache(MOST_SHAPES)
    def compiled(vendor: str, shapes: tuple[Any, ...]) -> _Statement:
        rows = _with_placeholders(build, shapes)
        return _Statement(rows, rows.query)

    @wraps(build)
    def fetch(*args: P.args, **kwargs: P.kwargs) -> list[R]:
        values = _values(args)
        if kwargs or len(values) > MOST_VALUES:
            return list(build(*args, **kwargs))
        return compiled(connection.vendor, tuple(map(_shape, args))).fetch(values)

    return fetch


def update[**P](build: Callable[P, Update]) -> Callable[P, int]:
    """`build` gives rows, and new values for columns of their own table. Calling the result counts those it changed."""

    @lru_cache(MOST_SHAPES)
    def compiled(vendor: str, shapes: tuple[Any, ...]) -> _Statement:
        rows, changes = _with_placeholders(build, shapes)
        changing: Any = rows.query.chain(UpdateQuery)
        changing.add_update_values(changes)
        return _Statement(rows, changing)

    @wraps(build)
    def change(*args: P.args, **kwargs: P.kwargs) -> int:
        values = _values(args)
        if kwargs or len(values) > MOST_VALUES:
            rows, changes = build(*args, **kwargs)
            return rows.update(**changes)
        return compiled(connection.vendor, tuple(map(_shape, args))).change(values)

    return change


class _Placeholder(Expression):
    """For the values at these places among the arguments'. Its parameters fetch them."""

    def __init__(self, places: Sequence[int], kind: type) -> None:
        super().__init__(_FIELDS[kind]())
        self.places = places

    def as_sql(self, compiler: object, connection: object) -> tuple[str, Any]:
        return f"({', '.join(['%s'] * len(self.places))})", tuple(map(itemgetter, self.places))


class _Statement:
    def __init__(self, rows: QuerySet[Any, Any], query: Any) -> None:
        self.rows, self.compiler = rows, query.get_compiler(DEFAULT_DB_ALIAS)
        try:
            self.sql, self.params = self.compiler.as_sql()
        except EmptyResultSet:  # an empty list matches nothing
            self.sql, self.params = "", ()

    def fetch(self, values: Sequence[object]) -> list[Any]:
        """The ORM runs the kept SQL, and makes the rows as it would have."""
        if not self.sql:
            return []
        compiler, rows = copy(self.compiler), self.rows.all()
        compiler.connection = connections[DEFAULT_DB_ALIAS]
        compiler.as_sql = lambda: (self.sql, self._bound(values))
        vars(rows.query)["get_compiler"] = lambda *_, **__: compiler
        return list(rows)

    def change(self, values: Sequence[object]) -> int:
        if not self.sql:
            return 0
        with connection.cursor() as cursor:
            cursor.execute(self.sql, self._bound(values))
            return int(cursor.rowcount)

    def _bound(self, values: Sequence[Any]) -> list[Any]:
        return [one(values) if isinstance(one, itemgetter) else one for one in self.params]


def _listed(argument: Any) -> Collection[Any]:
    if isinstance(argument, Collection) and not isinstance(argument, str):
        return argument
    return () if argument is None else (argument,)


def _values(arguments: Sequence[object]) -> list[object]:
    adapt = connection.ops.adapt_datetimefield_value
    return [adapt(one) if isinstance(one, datetime) else one for argument in arguments for one in _listed(argument)]


def _shape(argument: object) -> Any:
    """Its values' type and number. None and an empty list change the SQL, so they stand for themselves."""
    if not (values := _listed(argument)):
        return None if argument is None else ()
    first = next(iter(values))
    if not (kind := next((kind for kind in _FIELDS if isinstance(first, kind)), None)):
        raise TypeError(f"A prepared query cannot take a {type(first).__name__}.")
    return kind, len(values)


def _with_placeholders[T](build: Callable[..., T], shapes: Sequence[Any]) -> T:
    places = count()
    return build(*(shape and _Placeholder(tuple(islice(places, shape[1])), shape[0]) for shape in shapes))
