"""Changing a brief's records without keeping the changes, as a preview does.

PostgreSQL rolls a transaction back. On SQLite that would shut out every other writer meanwhile. There the thread gets
a private database with a copy of the brief's rows, and the real one is attached to it read-only. SQLite looks for a
table in the private one first, so the same queries serve both, and a write to a table that was not copied fails.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.backends.sqlite3.base import DatabaseWrapper
from django.db.models import QuerySet

from briefs.models import Edition, HidingEntry
from ledger.bulk import among
from ledger.models import Bookmark, Effect, Entry, Event, Follow, Gap, Item, Read, Run, Source
from ledger.transactions import locked
from reconciliation.effects import UNSENT
from reconciliation.models import RetryRequest, Review

ROWS_AT_ONCE = 5000  # without a write-ahead log, no writer can commit while a statement reads

# Too large to copy. A rehearsal's only change to them is to ask for another read, which it would never see.
_UNCHANGED = (Item, Read)


def rehearsal(brief_id: int) -> AbstractContextManager[None]:
    return _private_copy(brief_id) if connection.vendor == "sqlite" else _rolled_back(brief_id)


@contextmanager
def _rolled_back(brief_id: int) -> Iterator[None]:
    with locked(brief_id):
        yield
        transaction.set_rollback(True)


@contextmanager
def _private_copy(brief_id: int) -> Iterator[None]:
    real = connections[DEFAULT_DB_ALIAS]
    wanted = {rows.model: list(rows.order_by().values_list("pk", flat=True)) for rows in _rows_of(brief_id)}
    # With no path, SQLite makes a temporary file that has no name and goes with the connection.
    options = {"timeout": real.settings_dict["OPTIONS"]["timeout"], "init_command": "PRAGMA foreign_keys=OFF"}
    copy = DatabaseWrapper(real.settings_dict | {"NAME": "file:", "OPTIONS": options}, DEFAULT_DB_ALIAS)
    connections[DEFAULT_DB_ALIAS] = copy
    try:
        with copy.cursor() as cursor:
            cursor.execute("ATTACH %s AS real", [f"{Path(real.settings_dict['NAME']).as_uri()}?mode=ro"])
            for model, ids in wanted.items():
                _copy_table(cursor, model._meta.db_table, ids)
            cursor.execute("DELETE FROM main.sqlite_sequence")
            cursor.execute("INSERT INTO main.sqlite_sequence SELECT * FROM real.sqlite_sequence")  # new ids stay new
            for unchanged in _UNCHANGED:
                _ignore_changes(cursor, unchanged._meta.db_table)
        yield
    finally:
        connections[DEFAULT_DB_ALIAS] = real
        copy.close()


def _rows_of(brief_id: int) -> list[QuerySet[Any]]:
    """In this order, so that a row which a run adds meanwhile has those that it refers to."""
    marks, unsent = Bookmark.objects.filter(job=brief_id), Effect.objects.filter(job=brief_id, state__in=UNSENT)
    entries = Entry.objects.values("pk")
    current = entries.filter(bookmark__in=marks, is_latest=True).union(entries.filter(effect__in=unsent), all=True)
    return [
        HidingEntry.objects.filter(entry__in=current),
        Entry.objects.filter(pk__in=current),
        RetryRequest.objects.filter(review__job=brief_id),
        *(model._default_manager.filter(job=brief_id) for model in (Review, Gap, Effect)),
        Edition.objects.filter(brief=brief_id),
        Run.objects.filter(job=brief_id),
        marks,
        Follow.objects.filter(job=brief_id),
        Source.objects.all(),
        Event.objects.none(),
    ]


def _copy_table(cursor: Any, table: str, ids: list[int]) -> None:
    definitions = "SELECT sql FROM real.sqlite_master WHERE tbl_name = %s AND sql NOT NULL ORDER BY type DESC"
    for (definition,) in cursor.execute(definitions, [table]).fetchall():
        cursor.execute(definition)
    for at in range(0, len(ids), ROWS_AT_ONCE):
        condition, listed = among("id", ids[at : at + ROWS_AT_ONCE])
        # If a run has just replaced a row of which there may be only one, the later stays.
        cursor.execute(f"INSERT OR REPLACE INTO main.{table} SELECT * FROM real.{table} WHERE {condition}", [listed])


def _ignore_changes(cursor: Any, table: str) -> None:
    cursor.execute(f"CREATE TEMP VIEW {table} AS SELECT * FROM real.{table}")
    for change in ("UPDATE", "DELETE"):
        cursor.execute(f"CREATE TEMP TRIGGER {table}_{change} INSTEAD OF {change} ON {table} BEGIN SELECT 1; END")
