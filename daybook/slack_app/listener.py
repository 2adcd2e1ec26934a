"""The listener's process. Every node has one: Slack gives each envelope to any of them, and any of them may act on it.

slack-sdk's threads   store each envelope, and then acknowledge it
two acting threads    do what the stored envelopes ask
one showing thread    keeps posts and requests for approval up to date, wherever a change was made
the main thread       makes the first connection, and records whether there is one
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from django.db import Error as DatabaseError
from django.db import close_old_connections

from briefs.connectors.slack import blocks
from briefs.connectors.slack.app import App
from briefs.connectors.slack.socket_mode import Press, Socket
from briefs.network import calls
from daybook.models import Envelope
from daybook.monitoring import health
from daybook.slack_app import LISTENER, ballots, envelopes, home, menus
from daybook.workers.watchdog import Flag, Pulse
from ledger.errors import Refused, Trouble
from ledger.models import Event

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.25
LOOK_SECONDS = 1.0
FULL_LOOK_SECONDS = 10.0
ACTING_THREADS = 2  # so that one slow answer from Slack holds up nobody else's press


def run(node: str, stopping: Flag, pulse: Pulse) -> None:
    app, arrived, acted = App(), threading.Event(), threading.Event()

    def store(key: str, press: Press) -> None:
        close_old_connections()
        try:
            envelopes.store(key, press)
        except DatabaseError as error:
            logger.error("A press could not be stored, and is not acknowledged: %s", str(error).partition("\n")[0])
            raise
        arrived.set()

    def act() -> None:
        while not stopping.is_set() and act_on_next(app):
            acted.set()

    duties = [*[(act, arrived)] * ACTING_THREADS, (Showing(app).look, acted)]
    threads = [threading.Thread(target=_repeat, args=[*duty, stopping]) for duty in duties]
    for thread in threads:
        thread.start()
    socket = Socket(store)
    _stay_connected(socket, node, stopping, pulse)
    socket.close()
    for thread in threads:
        thread.join()


def _stay_connected(socket: Socket, node: str, stopping: Flag, pulse: Pulse) -> None:
    noted, noted_at = None, 0.0
    while not stopping.is_set():
        pulse.touch()
        with _surviving():
            if not socket.current_session:  # from its first connection on, the library reconnects by itself
                with suppress(Trouble):
                    socket.connect()
            trouble = "" if socket.is_connected() else str(socket.trouble or "the connection to Slack is lost")
            if trouble != noted or time.monotonic() > noted_at + FULL_LOOK_SECONDS:
                close_old_connections()
                health.note_connection(node, LISTENER.service, trouble)
                if trouble != noted:
                    logger.log(logging.WARNING if trouble else logging.INFO, "Slack: %s", trouble or "listening")
                noted, noted_at = trouble, time.monotonic()
        time.sleep(TICK_SECONDS)


def _repeat(duty: Callable[[], None], wake: threading.Event, stopping: Flag) -> None:
    while not stopping.is_set():
        wake.clear()
        with _surviving():
            close_old_connections()
            duty()
        wake.wait(LOOK_SECONDS)


@contextmanager
def _surviving() -> Iterator[None]:
    """All that is due stays in the database, so whatever failed is tried again."""
    try:
        yield
    except DatabaseError as error:
        logger.debug("The database failed: %s", error)  # the clock reports an outage, once
    except Exception:
        logger.exception("The Slack listener met a fault, and goes on")


def act_on_next(app: App) -> bool:
    """False if no envelope was due."""
    if not (envelope := envelopes.claim()):
        return False
    try:
        _act(app, envelope, Press(**envelope.body))
    except envelopes.Spent:
        pass
    except Trouble as trouble:
        logger.warning("A press in Slack %s: %s", "is dropped" if trouble.lasting else "will be tried again", trouble)
        if trouble.lasting:
            envelopes.close(envelope)
    return True


def _act(app: App, envelope: Envelope, press: Press) -> None:
    try:
        if press.action == blocks.LINE_MENU:
            menus.act(app, envelope, press)
        elif press.action in ballots.ACTIONS:
            ballots.act(app, envelope, press)
        elif press.action in home.ACTIONS:
            home.act(app, envelope, press)
        else:
            envelopes.close(envelope)
    except Refused as refusal:
        if envelopes.close(envelope) and press.channel:
            app.whisper(press.member, press.channel, "" if press.thread == press.ts else press.thread, str(refusal))


class Showing:
    """Every decision writes an audit event, so between events there is little to look for."""

    def __init__(self, app: App) -> None:
        self._app, self._event, self._looked_at = app, 0, float("-inf")

    def look(self) -> None:
        event = Event.objects.order_by("pk").values_list("pk", flat=True).last() or 0
        if event == self._event and time.monotonic() < self._looked_at + FULL_LOOK_SECONDS:
            return
        self._event, self._looked_at = event, time.monotonic()
        menus.show_due(self._app)
        ballots.hand_out()
        ballots.show_due(self._app)
        envelopes.forget_old()
        calls.record()
