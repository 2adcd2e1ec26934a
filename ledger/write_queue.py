"""Taking turns at SQLite's one write lock.

SQLite keeps no queue. A writer that finds the lock taken looks again after ever longer sleeps, so it never gets in
between the transactions of a busy process. Here a writer shows that it waits, by a shared `flock` on the database's
folder, and a busy process stands back for it. SQLite's own locks still do all the excluding.
"""

import fcntl
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db import connection, transaction

TURN = 0.025  # seconds of writing after which a process looks for others that wait
IDLE = 0.1  # SQLite's longest sleep. After a gap of this length, whoever waited has had a chance
POLL = 0.002
TRIES = 10
FOLLOW_UP = 0.02  # for the other writer's next statements: a sign-in makes several


class _Turn:
    """This process's row of transactions. Its threads queue here, and start the moment that the last one ends."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.seconds = self.ended_at = 0.0

    def stand_back_if_over(self) -> None:
        if time.monotonic() > self.ended_at + IDLE:
            self.seconds = 0.0
        elif self.seconds >= TURN:
            self.seconds = 0.0
            _let_others_in()


_turn = _Turn()


@contextmanager
def atomic() -> Iterator[None]:
    """A transaction on SQLite, in its turn."""
    connection.ensure_connection()
    if connection.in_atomic_block or not _is_shared(connection):
        with transaction.atomic():
            yield
        return
    with _turn.lock:
        _turn.stand_back_if_over()
        with transaction.atomic():
            began = time.monotonic()
            yield
        _turn.ended_at = time.monotonic()
        _turn.seconds += _turn.ended_at - began


def join(connection: Any, **signal: object) -> None:
    """Have a new connection show when it waits, for Django's own writes too, such as a session's."""
    if _is_shared(connection) and _show_waiting not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _show_waiting)


def _is_shared(database: Any) -> bool:
    """Backups and private copies have one writer, and so do not ask for the lock ahead."""
    return bool(database.vendor == "sqlite" and database.transaction_mode == "IMMEDIATE")


def _show_waiting(execute: Callable[..., Any], sql: str, params: Any, many: bool, context: dict[str, Any]) -> Any:
    if context["connection"].in_atomic_block or sql.startswith("SELECT"):
        return execute(sql, params, many, context)
    for _ in range(TRIES):
        with _folder_lock(fcntl.LOCK_SH) as is_shown:
            if is_shown:
                return execute(sql, params, many, context)
        time.sleep(POLL)  # `is_anyone_waiting` has the lock for an instant
    return execute(sql, params, many, context)


def is_anyone_waiting() -> bool:
    with _folder_lock(fcntl.LOCK_EX) as is_held:
        return not is_held


def _let_others_in() -> None:
    """For a bounded time, so that a stopped process cannot hold this one up."""
    if is_anyone_waiting():
        give_up_at = time.monotonic() + IDLE
        while is_anyone_waiting() and time.monotonic() < give_up_at:
            time.sleep(POLL)
        time.sleep(FOLLOW_UP)


@contextmanager
def _folder_lock(kind: int) -> Iterator[bool]:
    """Whether it was got. It is not on the database's file, since closing that would drop SQLite's own locks."""
    folder = os.open(os.path.dirname(connection.settings_dict["NAME"]), os.O_RDONLY)
    try:
        try:
            fcntl.flock(folder, kind | fcntl.LOCK_NB)
            is_held = True
        except BlockingIOError:
            is_held = False
        yield is_held
    finally:
        os.close(folder)
