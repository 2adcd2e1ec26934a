"""Short write transactions. None may be open during a network call."""

import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from django.db import connection, transaction

from ledger import rows

# SQLite makes a second writer poll. Threads that queue here instead start the moment it is free.
_sqlite_writer = threading.RLock()


@contextmanager
def writing() -> Iterator[None]:
    with _sqlite_writer if connection.vendor == "sqlite" else nullcontext(), transaction.atomic():
        yield


def one_commit() -> AbstractContextManager[None]:
    """On SQLite, join the short transactions inside into one: it has a single writer, and a commit is costly."""
    return writing() if connection.vendor == "sqlite" else nullcontext()


@contextmanager
def locked(job_id: int) -> Iterator[None]:
    """A transaction in which nobody else changes this job's runs, entries, gaps, effects or reviews."""
    with writing():
        if connection.vendor != "sqlite":  # on SQLite, every transaction already excludes all other writers
            rows.select("SELECT 1 FROM ledger_job WHERE id = %s FOR NO KEY UPDATE", job_id)
        yield


def commit_lazily() -> None:
    """The open transaction need not wait for the disk. Any later commit that does wait makes this one durable too."""
    if connection.vendor == "postgresql":
        rows.change("SET LOCAL synchronous_commit = off")


class GivingWay:
    """Pauses a long series of transactions, or SQLite's other writers, which poll, would never get the lock."""

    SECONDS, PAUSE = 2.0, 0.12

    def __init__(self) -> None:
        self._began = time.monotonic()

    def give_way(self) -> None:
        is_over = time.monotonic() > self._began + self.SECONDS
        if is_over and connection.vendor == "sqlite" and not connection.in_atomic_block:
            time.sleep(self.PAUSE)
            self._began = time.monotonic()
