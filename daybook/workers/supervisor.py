"""`serve` and `worker`: load everything once, fork the site, the clock and the cluster, and keep them alive."""

import gc
import logging
import secrets
import signal
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module

from django.conf import settings
from django.core.servers.basehttp import get_internal_wsgi_application
from django.db import Error as DatabaseError
from django.db import connections
from django.urls import get_resolver

from briefs.connectors import Connectors
from daybook.monitoring import health
from daybook.settings import logs
from daybook.workers import broker, cluster, listeners, scheduler, watchdog, webserver
from daybook.workers.children import STOP_SIGNALS, Child, Lifeline

logger = logging.getLogger(__name__)

WATCH_SECONDS = 0.5


def run(bind: tuple[str, int] | None, on_ready: Callable[[], None] = lambda: None) -> None:
    """Until a signal says to stop. Without `bind` there is no site.

    The database must be migrated. Children are forked, so they have this process's settings, and the caller should
    have no other thread. `on_ready` is called once the address is held and `settings.DAYBOOK_URL` is known.
    """
    node = f"{socket.gethostname()[:48]}-{secrets.token_hex(4)}"
    stopping, hurrying, lifeline = watchdog.Flag(), watchdog.Flag(), Lifeline()
    stall = settings.DAYBOOK_STALL_SECONDS
    health.admit()
    site = [_site(webserver.listen(*bind), lifeline)] if bind else []
    children = [
        Child("cluster", partial(cluster.run, node, stopping), lifeline, watchdog.CLUSTER, stall),
        # One tick may wait its turn at a busy database several times.
        Child("clock", partial(scheduler.run, node, stopping), lifeline, watchdog.CLOCK, 2 * stall),
        *listeners.children(node, stopping, lifeline),
        *site,
    ]
    _load_the_work()
    for number in STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda *_: (hurrying if stopping.is_set() else stopping).set())
    on_ready()
    logs.unbuffer()
    connections.close_all()  # a connection must not cross a fork
    gc.freeze()  # or each child's collector writes to, and so copies, the memory that they share
    try:
        while not stopping.is_set():
            for child in children:
                child.tend()
            time.sleep(WATCH_SECONDS)
        logger.info("Stopping once the tasks under way are done; a second signal stops at once")
        for child in site:
            child.terminate()
        _drain(children, hurrying)
    finally:
        for child in children:
            child.kill()
    with suppress(DatabaseError):  # both lapse by themselves
        broker.give_back(node)
        health.leave(node)


def _site(listener: socket.socket, lifeline: Lifeline) -> Child:
    application = get_internal_wsgi_application()
    get_resolver().check()  # imports the views
    return Child("site", lambda: webserver.Gunicorn(application, listener).run(), lifeline)


def _load_the_work() -> None:
    """Before forking, so that the workers share one copy and none is slow on its first task."""
    import_module("daybook.workers.tasks")
    Connectors().preload()


def _drain(children: Sequence[Child], hurrying: watchdog.Flag) -> None:
    deadline = time.monotonic() + settings.DAYBOOK_DRAIN_SECONDS
    while any(child.is_running for child in children) and time.monotonic() < deadline and not hurrying.is_set():
        time.sleep(0.05)
