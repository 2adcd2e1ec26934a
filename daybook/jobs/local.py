"""The ledger in the caller's own process, which has set up no Django."""

import asyncio
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import django
from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection

from daybook.jobs import errors
from daybook.jobs.calls import Call

_setting_up = threading.Lock()


class LocalLedger:
    is_remote = False

    def __init__(self, job: str) -> None:
        with _setting_up:
            set_up_django()
        from daybook.jobs.operations import Operations

        self._thread = ThreadPoolExecutor(1)  # it starts only if it is used
        self._operations = self._outside_any_loop(lambda: Operations.for_slug(job))

    def call[A](self, call: Call[A]) -> A:
        return self._outside_any_loop(lambda: self._operations.perform(call))

    def close(self) -> None:
        self._outside_any_loop(_disconnect)

    def _outside_any_loop[A](self, work: Callable[[], A]) -> A:
        """Django refuses a thread whose event loop is running, and a notebook runs plain code in one."""
        if asyncio._get_running_loop():
            return self._thread.submit(self._outside_any_loop, work).result()
        try:
            return work()
        except DatabaseError as error:
            _disconnect()
            cause = str(error).strip().partition("\n")[0]
            raise errors.Unreachable(f"The database failed: {cause}") from error


def _disconnect() -> None:
    if not connection.in_atomic_block:
        connection.close()


def set_up_django() -> None:
    """Settings are given as values, since a settings module would change the caller's time zone and logging."""
    if settings.configured or os.environ.get("DJANGO_SETTINGS_MODULE"):
        if "daybook" not in settings.INSTALLED_APPS:
            raise errors.Refused(
                "A Django project reaches Daybook over HTTP: set DAYBOOK_API_URL and DAYBOOK_API_TOKEN."
            )
        return
    from daybook.settings.environment import BadSetting

    own = set(os.environ)
    try:
        values = vars(import_module("daybook.settings.base"))
    except BadSetting as error:
        raise errors.Refused(str(error)) from None
    finally:
        for name in set(os.environ) - own:  # Daybook's .env holds tokens that are not the caller's
            del os.environ[name]
    settings.configure(**{name: value for name, value in values.items() if name.isupper()} | {"LOGGING_CONFIG": None})
    django.setup(set_prefix=False)
