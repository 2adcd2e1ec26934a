"""django-q2's ORM broker, handing a node a task only when that queue has a worker free for it.

A row's key is `QUEUE:LABEL` while any node may take it, `QUEUE>NODE` if only that one may, and `QUEUE@NODE` once taken.
"""

import time
from collections import Counter
from collections.abc import Callable
from datetime import timedelta

from django.db import Error as DatabaseError
from django.db import connection
from django.db.models import Q
from django_q.brokers.orm import ORM
from django_q.models import OrmQ
from django_q.tasks import async_task

from daybook.workers import queues
from daybook.workers.queues import Queue
from ledger import clock

POLL_SECONDS = 0.2
OUTAGE_POLL_SECONDS = 1.0
GRACE = timedelta(seconds=10)


def enqueue(queue: Queue, function: str, *args: object, node: str = "", label: str = "") -> None:
    """Arguments are names and ids only. `label` tells this task from the queue's others in `waiting`."""
    key = f"{queue.name}>{node}" if node else f"{queue.name}:{label or queue.name}"
    options = {"broker": QueueBroker(key), "group": queue.name, "timeout": queue.timeout}
    async_task("daybook.workers.tasks.run", function, *args, q_options=options)


def waiting() -> set[str]:
    """The labels of tasks that no node has taken."""
    return {key.partition(":")[2] for _, key in _rows() if ":" in key}


def is_waiting_for(node: str, queue: Queue) -> bool:
    return any(key == f"{queue.name}>{node}" for _, key in _rows())


def drop_abandoned() -> None:
    """A task whose worker died would fill its place in the queue. The ledger hands its work out again."""
    now = clock.now()
    lapsed = Q(key__contains="@", lock__lt=now) | Q(key__contains=">", lock__lt=now - timedelta(hours=1))
    if (abandoned := OrmQ.objects.filter(lapsed)).exists():
        abandoned.delete()


def give_back(node: str) -> None:
    """Offer again what a node's workers had taken. Only for when none of them is running."""
    for queue in queues.ALL.values():
        taken = OrmQ.objects.filter(key=f"{queue.name}@{node}")
        if queue is queues.BEAT:
            taken.delete()
        else:
            taken.update(key=f"{queue.name}:{queue.name}")


def patiently[R](work: Callable[[], R]) -> R:
    """Outlast a database outage, in silence: the clock reports it."""
    while True:
        try:
            return work()
        except DatabaseError:
            connection.close()
            time.sleep(OUTAGE_POLL_SECONDS)


def _rows() -> list[tuple[int, str]]:
    # Plain SQL, since an idle node does little but this.
    with connection.cursor() as cursor:
        cursor.execute(f'SELECT id, "key" FROM {OrmQ._meta.db_table} ORDER BY id')
        return list(cursor.fetchall())


class QueueBroker(ORM):  # type: ignore[misc]
    """For a cluster, `list_key` is its node's name."""

    def dequeue(self) -> list[tuple[int, str]]:
        if not (tasks := patiently(self._take)):
            time.sleep(POLL_SECONDS)
        return tasks

    def delete(self, task_id: int) -> None:
        """Until the row is gone, its worker counts as busy."""
        patiently(OrmQ.objects.filter(pk=task_id).delete)

    def _take(self) -> list[tuple[int, str]]:
        rows = _rows()
        busy = Counter(key for _, key in rows)
        for pk, key in rows:
            queue = queues.ALL.get(key.removesuffix(f">{self.list_key}").partition(":")[0])
            if queue and busy[mine := f"{queue.name}@{self.list_key}"] < queue.workers:
                until = clock.now() + timedelta(seconds=queue.timeout) + GRACE
                if OrmQ.objects.filter(pk=pk, key=key).update(key=mine, lock=until):
                    return list(OrmQ.objects.filter(pk=pk).values_list("pk", "payload"))
        return []
