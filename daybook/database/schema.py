"""Creating and migrating the database."""

import fcntl
import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, OperationalError, connection, connections, transaction

from ledger.errors import Refused

_LOCK_ID = 0x6461_7962
_OWN_APPS = {"ledger", "reconciliation", "briefs", "daybook"}


def ensure() -> None:
    try:
        connection.ensure_connection()
    except OperationalError as error:
        raise Refused(f"The database cannot be reached: {' '.join(str(error).splitlines()[0].split())}.") from error
    if not is_current(DEFAULT_DB_ALIAS):
        with _one_at_a_time():
            migrate(DEFAULT_DB_ALIAS)


def migrate(alias: str) -> None:
    """In one transaction, so that an interrupted upgrade leaves the database as it was."""
    database = connections[alias]
    with database.constraint_checks_disabled(), transaction.atomic(alias):  # SQLite checks after each migration
        if database.vendor == "postgresql":  # it alters no table while checks of its rows are outstanding
            database.cursor().execute("SET CONSTRAINTS ALL IMMEDIATE")
        call_command("migrate", database=alias, verbosity=0, interactive=False, skip_checks=True)


def is_current(alias: str) -> bool:
    """Compares names only: loading the migrations themselves would slow every command."""
    if "django_migrations" not in connections[alias].introspection.table_names():
        return False
    with connections[alias].cursor() as cursor:
        cursor.execute("SELECT app, name FROM django_migrations")
        applied = set(cursor.fetchall())
    known = {
        (app.label, module.name)
        for app in apps.get_app_configs()
        for module in pkgutil.iter_modules([str(Path(app.path, "migrations"))])
    }
    if any(app in _OWN_APPS for app, _ in applied - known):
        raise Refused("This database was written by a newer Daybook: upgrade this one, or restore an earlier backup.")
    return known <= applied


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [_LOCK_ID])
            try:
                yield
            finally:
                cursor.execute("SELECT pg_advisory_unlock(%s)", [_LOCK_ID])
    else:
        with (settings.DAYBOOK_HOME / "migrate.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
