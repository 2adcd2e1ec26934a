"""The one source of the time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from django.db import connection

_stopped = threading.local()


def now() -> datetime:
    moment: datetime | None = getattr(_stopped, "at", None)
    return moment or read()


def read() -> datetime:
    """Machines that share a PostgreSQL database share its clock, so that leases mean the same on each."""
    return database_now() if connection.vendor == "postgresql" else datetime.now(UTC)


@contextmanager
def stopped() -> Iterator[None]:
    """Read the time once for a short transaction, since on PostgreSQL each reading is a round trip."""
    before, _stopped.at = getattr(_stopped, "at", None), now()
    try:
        yield
    finally:
        _stopped.at = before


def database_now() -> datetime:
    with connection.cursor() as cursor:
        cursor.execute("SELECT clock_timestamp()")
        moment: datetime = cursor.fetchone()[0]
    return moment
