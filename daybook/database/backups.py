"""A backup is a SQLite file, whichever database it came from. So restoring one also moves between the two."""

import os
import sqlite3
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from django.apps import apps
from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.backends.sqlite3.base import DatabaseWrapper
from django.db.models import Model

from briefs.delivery import restores
from daybook.database import migrating
from daybook.jobs import tokens
from daybook.monitoring import health
from ledger.errors import Refused
from ledger.models import MACHINE, Actor, Event, Job, Team
from reconciliation import holds

FILE = "file"  # the alias of the backup's connection
BATCH = 2000
# Every table is kept but these apps' and models', which mean nothing later or elsewhere.
PASSING = {
    "sessions",
    "django_q",
    "axes",
    "daybook.Connection",
    "daybook.Envelope",
    "daybook.Node",
    "briefs.Listing",
    "daybook.Request",
    "daybook.PeriodicTask",
    "briefs.Tally",
}

# Places in a SQLite file's header. SQLite counts its writes in one, and leaves the other two to applications.
HEADER_SIZE, WRITE_COUNT, CHECKSUM, SEALED_AT = 100, slice(24, 28), slice(60, 64), slice(68, 72)


def back_up(target: Path, *, replace: bool) -> None:
    """The database at one instant. The file appears whole or not at all, and only its owner can read it."""
    if target.is_dir():
        raise Refused(f"{target} is a folder: name a file in it.")
    if target.exists() and connection.vendor == "sqlite" and target.samefile(connection.settings_dict["NAME"]):
        raise Refused(f"{target} is the database itself.")
    if target.exists() and not replace:
        raise Refused(f"{target} exists: choose another name, or give --replace.")
    if _is_empty():
        where = connection.settings_dict["NAME"]
        raise Refused(f"The database {where} holds nothing to back up: check DAYBOOK_HOME and DATABASE_URL.")
    try:
        with tempfile.TemporaryDirectory(prefix=".daybook-", dir=target.parent) as folder:
            draft = Path(folder, "backup")
            draft.touch(mode=0o600)
            _snapshot(draft)
            _seal(draft)
            draft.replace(target)
    except (OSError, sqlite3.Error) as error:
        raise Refused(f"{target} could not be written: {getattr(error, 'strerror', error)}.") from error


def restore(backup: Path, by: Actor = MACHINE) -> None:
    """All or nothing, into a database that holds nothing. The backup is left as it is."""
    if not _is_empty():
        raise Refused("This database is in use: restore into a new DAYBOOK_HOME or an empty PostgreSQL database.")
    if not health.is_stalled():
        raise Refused("Stop every daybook serve and daybook worker on this database first.")
    with tempfile.TemporaryDirectory(prefix="daybook-") as folder:
        copy = Path(folder, "backup")
        try:
            with closing(sqlite3.connect(f"{backup.absolute().as_uri()}?mode=ro", uri=True)) as original:
                original.execute(f"SELECT count(*) FROM {Team._meta.db_table}")
                if damage := _damage(backup, original):
                    raise Refused(f"{backup} is damaged: {damage}. Copy it again, or restore another backup.")
                _copy_pages(original, copy)
        except (OSError, sqlite3.Error) as error:
            raise Refused(f"{backup} is not a Daybook backup that can be read: {error}.") from error
        with _opened(copy), transaction.atomic():
            _copy_rows(FILE, DEFAULT_DB_ALIAS)
            # The backup knows nothing of what jobs sent, or of which tokens were revoked, after it was made.
            holds.hold_all(by)
            tokens.revoke_all(by, "the database was restored from a backup")
            restores.note_restore()


def _seal(file: Path) -> None:
    """Put a checksum in the header and write the file out. SQLite's own checks cannot see a changed value."""
    with file.open("r+b") as stream:
        header = bytearray(stream.read(HEADER_SIZE))
        header[CHECKSUM], header[SEALED_AT] = _checksum(stream), header[WRITE_COUNT]
        stream.seek(0)
        stream.write(header)
        stream.flush()
        os.fsync(stream.fileno())


def _checksum(stream: BinaryIO) -> bytes:
    crc = 0
    while block := stream.read(2**20):
        crc = zlib.crc32(block, crc)
    return crc.to_bytes(4)


def _damage(file: Path, database: sqlite3.Connection) -> str:
    """Empty if none is found. A backup by 0.1.0 has no checksum, and one that SQLite has edited has lost it."""
    if file.stat().st_size % database.execute("PRAGMA page_size").fetchone()[0]:
        return "it ends in the middle of a page"  # SQLite would read the rest as zeros
    with file.open("rb") as stream:
        header = stream.read(HEADER_SIZE)
        if header[SEALED_AT] == header[WRITE_COUNT]:
            return "" if header[CHECKSUM] == _checksum(stream) else "it does not match its checksum"
    if database.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
        return "SQLite's integrity check fails"
    return "rows are missing from it" if database.execute("PRAGMA foreign_key_check").fetchone() else ""


def _lasts(model: type[Model]) -> bool:
    return PASSING.isdisjoint([model._meta.app_label, model._meta.label])


def _is_empty() -> bool:
    return not any(model.objects.exists() for model in (Job, User, Team, Event))


def _snapshot(file: Path) -> None:
    if connection.vendor == "sqlite":
        connection.ensure_connection()
        _copy_pages(connection.connection, file)
        _drop_what_does_not_last(file)
        return
    with _opened(file), transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        _copy_rows(DEFAULT_DB_ALIAS, FILE)


def _copy_pages(database: sqlite3.Connection, file: Path) -> None:
    with closing(sqlite3.connect(file)) as copy:
        database.backup(copy)
        copy.execute("PRAGMA journal_mode=DELETE")  # so that it stays one file


def _drop_what_does_not_last(file: Path) -> None:
    """Drop the sessions above all: anyone who read the backup could sign in to the running site with their keys."""
    with closing(sqlite3.connect(file)) as copy, copy:
        copy.execute("PRAGMA secure_delete=ON")
        for model in apps.get_models():
            if not _lasts(model):
                copy.execute(f'DELETE FROM "{model._meta.db_table}"')


@contextmanager
def _opened(file: Path) -> Iterator[None]:
    """As the connection `FILE`, migrated to this version."""
    options = {"init_command": "PRAGMA synchronous=OFF;"}
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": file, "OPTIONS": options}
    connections[FILE] = DatabaseWrapper(connection.settings_dict | database, FILE)
    try:
        if not migrating.is_current(FILE):
            migrating.migrate(FILE)
        yield
    finally:
        connections[FILE].close()
        del connections[FILE]


def _copy_rows(source: str, target: str) -> None:
    models = list(filter(_lasts, apps.get_models(include_auto_created=True)))
    with transaction.atomic(target):  # foreign keys are checked at its end, so the order is free
        ContentType.objects.using(target).all().delete()  # migrating made these and their permissions, with other ids
        for model in models:
            _copy_table(model, source, target)
        with connections[target].cursor() as cursor:
            for statement in connections[target].ops.sequence_reset_sql(no_style(), models):
                cursor.execute(statement)
    ContentType.objects.clear_cache()


def _copy_table(model: type[Model], source: str, target: str) -> None:
    """The model's own table alone, which `bulk_create` cannot do for one that inherits from another."""
    fields, database = model._meta.local_concrete_fields, connections[target]
    columns = ", ".join(database.ops.quote_name(str(field.column)) for field in fields)
    insert = f"INSERT INTO {model._meta.db_table} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})"
    rows = model._base_manager.using(source).order_by("pk").values_list(*(field.attname for field in fields))
    prepared = (
        [f.get_db_prep_save(v, database) for f, v in zip(fields, row, strict=True)] for row in rows.iterator(BATCH)
    )
    with database.cursor() as cursor:
        while batch := list(islice(prepared, BATCH)):
            cursor.executemany(insert, batch)
