"""Signs of life during a long read. A quick run prints none."""

import threading
import time
from contextlib import suppress
from datetime import datetime
from typing import Self

from django.core.management.base import OutputWrapper
from django.db import DatabaseError, connection

from daybook.management.base import inert
from ledger import clock
from ledger.models import Source

EVERY_SECONDS = 3.0
MOST_NAMES = 5


class Progress:
    def __init__(self, output: OutputWrapper) -> None:
        self._output = output
        self._done = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> Self:
        self._watcher.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._done.set()
        self._watcher.join()

    def pausing(self, until: datetime) -> None:
        if (seconds := (until - clock.now()).total_seconds()) > 1:
            self._say(f"Waiting {seconds:.0f} s, as a service asked.")

    def _watch(self) -> None:
        began = time.monotonic()
        while not self._done.wait(EVERY_SECONDS):
            with suppress(DatabaseError):  # the run itself will report it
                being_read = Source.objects.filter(lease_until__gt=clock.now()).order_by("name")
                if names := [f"{name} ({count:,} stored)" for name, count in being_read.values_list("name", "changes")]:
                    more = f" and {len(names) - MOST_NAMES} more" if len(names) > MOST_NAMES else ""
                    self._say(f"{time.monotonic() - began:.0f} s: reading {', '.join(names[:MOST_NAMES])}{more}")
        connection.close()

    def _say(self, line: str) -> None:
        self._output.write(inert(line), style_func=str)  # not in the colour of an error
