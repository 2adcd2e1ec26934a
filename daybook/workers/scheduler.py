"""The clock: it turns what the ledger says is due into tasks."""

import logging
import time
from collections.abc import Callable

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection

from daybook.workers import agenda, broker, queues, watchdog

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.25
FULL_LOOK_SECONDS = 10.0
HOUSEKEEPING_SECONDS = 20.0
BEATS_PER_STALL = 4


def run(node: str, stopping: watchdog.Flag) -> None:
    clock, is_down = Clock(node), False
    while not stopping.is_set():
        watchdog.CLOCK.touch()
        try:
            clock.tick()
        except DatabaseError as error:
            if not is_down:
                logger.error("The database failed; work waits for it: %s", str(error).partition("\n")[0])
            is_down = True
            connection.close()
            watchdog.CLUSTER.touch()  # it cannot answer a heartbeat that was never sent
            time.sleep(broker.OUTAGE_POLL_SECONDS)
        else:
            if is_down:
                logger.info("The database works again")
            is_down = False
            time.sleep(TICK_SECONDS)


class Clock:
    def __init__(self, node: str) -> None:
        self.node = node
        self._next: dict[Callable[[], None], float] = {}

    def tick(self) -> None:
        """In this order, so that a clock that cannot hand out work still raises alerts, and never looks healthy."""
        self._every(HOUSEKEEPING_SECONDS, self._ask_for_housekeeping)
        self._every(FULL_LOOK_SECONDS, self._hand_out)
        if agenda.is_pressing(_unqueued()):
            self._hand_out()
        self._every(settings.DAYBOOK_STALL_SECONDS / BEATS_PER_STALL, self._send_heartbeat)

    def _every(self, seconds: float, duty: Callable[[], None]) -> None:
        if time.monotonic() >= self._next.get(duty, 0):
            duty()
            self._next[duty] = time.monotonic() + seconds

    def _hand_out(self) -> None:
        for name, ids in agenda.claim_due(_unqueued()):
            broker.enqueue(queues.OF_WORK[name], "daybook.workers.agenda.perform", name, ids, label=name)

    def _send_heartbeat(self) -> None:
        if not broker.is_waiting_for(self.node, queues.BEAT):
            broker.enqueue(queues.BEAT, "daybook.workers.tasks.beat", self.node, node=self.node)

    def _ask_for_housekeeping(self) -> None:
        broker.drop_abandoned()
        if queues.HOUSEKEEPING.name not in broker.waiting():
            broker.enqueue(queues.HOUSEKEEPING, "daybook.workers.tasks.keep_house")


def _unqueued() -> frozenset[str]:
    """The kinds of work with no task waiting for a worker. The rest stays in the ledger, so the queue cannot grow."""
    return frozenset(agenda.WORK.keys() - broker.waiting())
