"""Short write transactions. None may be open during a network call."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from django.db import connection, transaction

from ledger import rows, write_queue


@contextmanager
def writing() -> Iterator[None]:
    with write_queue.atomic() if connection.vendor == "sqlite" else transaction.atomic():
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
