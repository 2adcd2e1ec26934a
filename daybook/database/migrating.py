"""Creating and migrating the database."""

import fcntl
import pkgutil
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import DEFAULT_DB_ALIAS, OperationalError, connection, connections, transaction

from ledger.errors import Refused

_LOCK_ID = 0x6461_7962
CONNECT_TRIES = 20
_OTHER_JOURNAL = (
    "The database is locked. If a program with another version of SQLite has it open, give both the same Python, or "
    "have a job use the HTTP API."
)
_OWN_APPS = {"ledger", "reconciliation", "briefs", "daybook"}


def ensure() -> None:
    _connect()
    if not is_current(DEFAULT_DB_ALIAS):
        with _one_at_a_time():
            migrate(DEFAULT_DB_ALIAS)


def _connect() -> None:
    """SQLite does not wait its turn to change the kind of journal, as two processes do that start together."""
    for tries_left in reversed(range(CONNECT_TRIES)):
        try:
            connection.ensure_connection()
            return
        except OperationalError as error:
            cause = " ".join(str(error).splitlines()[0].split())
            if cause != "database is locked":
                raise Refused(f"The database cannot be reached: {cause}.") from error
            if not tries_left:
                raise Refused(_OTHER_JOURNAL) from error
            time.sleep(random.uniform(0, 0.1))


def migrate(alias: str) -> None:
    """In one transaction, so that an interrupted upgrade leaves the database as it was."""
    database = connections[alias]
    with database.constraint_checks_disabled(), transaction.atomic(alias):  # SQLite checks after each migration
        if database.vendor == "postgresql":  # it alters no table while checks of its rows are outstanding
            database.cursor().execute("SET CONSTRAINTS ALL IMMEDIATE")
        if database.introspection.table_names():
            call_command("migrate", database=alias, verbosity=0, interactive=False, skip_checks=True)
        else:
            _create(alias)


def _create(alias: str) -> None:
    """Make an empty database's tables from the models. Going through every migration would take several seconds."""
    with connections[alias].schema_editor() as editor:
        for model in apps.get_models():
            if not model._meta.proxy:
                editor.create_model(model)
    mark_current(alias)
    emit_post_migrate_signal(verbosity=0, interactive=False, db=alias)


def mark_current(alias: str) -> None:
    from django.db.migrations.recorder import MigrationRecorder  # slow to import, and seldom needed

    recorder = MigrationRecorder(connections[alias])
    recorder.ensure_schema()
    recorder.migration_qs.bulk_create(recorder.Migration(app=app, name=name) for app, name in sorted(_known()))


def is_current(alias: str) -> bool:
    """Compares names only: loading the migrations themselves would slow every command."""
    if "django_migrations" not in connections[alias].introspection.table_names():
        return False
    with connections[alias].cursor() as cursor:
        cursor.execute("SELECT app, name FROM django_migrations")
        applied = set(cursor.fetchall())
    known = _known()
    if any(app in _OWN_APPS for app, _ in applied - known):
        raise Refused("This database was written by a newer Daybook: upgrade this one, or restore an earlier backup.")
    return known <= applied


def _known() -> set[tuple[str, str]]:
    return {
        (app.label, module.name)
        for app in apps.get_app_configs()
        for module in pkgutil.iter_modules([str(Path(app.path, "migrations"))])
    }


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
