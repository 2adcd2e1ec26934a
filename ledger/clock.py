"""The one source of the time."""

from datetime import UTC, datetime

from django.db import connection


def now() -> datetime:
    """Machines that share a PostgreSQL database share its clock, so that leases mean the same on each."""
    return database_now() if connection.vendor == "postgresql" else datetime.now(UTC)


def database_now() -> datetime:
    with connection.cursor() as cursor:
        cursor.execute("SELECT clock_timestamp()")
        moment: datetime = cursor.fetchone()[0]
    return moment
