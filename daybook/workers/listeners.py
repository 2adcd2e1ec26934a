"""Doors that keep a connection open to a service. The supervisor runs each as a child, and knows no more of it."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from django.conf import settings

from daybook.monitoring import health
from daybook.workers.children import Child, Lifeline
from daybook.workers.watchdog import Flag, Pulse


@dataclass(frozen=True)
class Listener:
    service: str
    is_set_up: Callable[[], bool]
    run: str  # a function of the node's name, the flag that says to stop, and the pulse that it must keep fresh


def children(node: str, stopping: Flag, lifeline: Lifeline) -> list[Child]:
    """For those of DAYBOOK_LISTENERS that are set up. From now on `/healthz` expects each to connect."""
    found = []
    for listener in map(pkgutil.resolve_name, settings.DAYBOOK_LISTENERS):
        if listener.is_set_up():
            health.note_connection(node, listener.service, "it has not connected yet")
            pulse = Pulse()
            work = partial(pkgutil.resolve_name(listener.run), node, stopping, pulse)
            patience = 2 * settings.DAYBOOK_STALL_SECONDS
            found.append(Child(f"{listener.service} listener", work, lifeline, pulse, patience))
    return found
