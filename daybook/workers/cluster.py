"""A django-q2 cluster that ends rather than wedges.

Only this file uses django-q2's insides: its `Sentinel`, the workers' timers and `Conf.MAX_RSS`. The version is bounded
in pyproject.toml, and tests/daybook/workers/test_cluster.py fails when any of them moves.
"""

import logging
import sys
import time
import uuid
from typing import Any

from django_q.cluster import Sentinel
from django_q.conf import Conf
from django_q.signals import pre_execute

from daybook.workers import broker, queues
from daybook.workers.watchdog import Flag

logger = logging.getLogger(__name__)

TIMED_OUT, RECYCLED = 0, -2  # what a worker's timer says once it has ended on purpose


def run(node: str, stopping: Flag) -> None:
    broker.patiently(lambda: broker.give_back(node))
    pre_execute.connect(_recycle_after_real_work)
    cluster = Cluster(stopping, Flag(), uuid.uuid4(), broker.QueueBroker(node), start=False)
    cluster.pool_size = sum(queue.workers for queue in queues.ALL.values())
    cluster.start()


def _recycle_after_real_work(task: dict[str, Any], **_: object) -> None:
    """End a worker after a task, to free some 20 MB. Not after a heartbeat: that would double an idle node's CPU."""
    if task["group"] != queues.BEAT.name:
        Conf.MAX_RSS = 1  # in this worker only


class Cluster(Sentinel):  # type: ignore[misc]
    def reincarnate(self, process: Any) -> None:
        """A process that was killed may have held a queue's lock, so the whole cluster makes way for a new one."""
        if process in self.pool and _timer(process) in (TIMED_OUT, RECYCLED):
            super().reincarnate(process)
        else:
            logger.error("Process %s of the cluster died; the others finish their tasks", process.pid)
            self.stop()
            sys.exit(1)

    def stop(self) -> None:
        """Take no more tasks, and wait for those under way. django-q2's own way goes through the queues' locks."""
        self.pusher.kill()
        while True:
            time.sleep(0.1)
            if not any(worker.is_alive() and _timer(worker) > 0 for worker in self.pool):
                return


def _timer(worker: Any) -> float:
    """The seconds left for its task, if it has one. Read without the lock."""
    return float(worker.timer.get_obj().value)
