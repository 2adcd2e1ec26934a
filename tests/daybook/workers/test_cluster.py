"""What daybook/workers/cluster.py takes for granted about django-q2's insides. Run these before raising its version."""

import inspect
import uuid
from multiprocessing import Value
from queue import SimpleQueue
from unittest.mock import Mock

import pytest
from django_q.cluster import Sentinel
from django_q.conf import Conf
from django_q.exceptions import TimeoutException
from django_q.signals import pre_execute
from django_q.worker import worker

from daybook.workers import cluster, queues


def timer_after(work, queue):
    """The timer of a real worker that was given one task. `work` is told what the timer says meanwhile."""
    tasks, process = SimpleQueue(), Mock(timer=Value("f", -1))
    task = {"name": "one", "group": queue.name, "timeout": queue.timeout, "args": (), "kwargs": {}}
    tasks.put(task | {"func": lambda: work(cluster._timer(process))})
    tasks.put("STOP")
    worker(tasks, SimpleQueue(), process.timer)
    return cluster._timer(process)


@pytest.fixture
def recycling(db, monkeypatch):
    monkeypatch.setattr(Conf, "MAX_RSS", Conf.MAX_RSS)
    monkeypatch.setattr("django_q.worker.close_old_django_connections", lambda: None)
    pre_execute.connect(cluster._recycle_after_real_work)
    yield
    pre_execute.disconnect(cluster._recycle_after_real_work)


def test_a_workers_timer_tells_busy_from_idle_and_recycled(recycling):
    seen = []
    assert cluster.RECYCLED < timer_after(seen.append, queues.BEAT) < cluster.TIMED_OUT
    assert timer_after(seen.append, queues.READ) == cluster.RECYCLED
    assert [seconds >= queues.BEAT.timeout for seconds in seen] == [True, True]


def test_a_workers_timer_tells_that_its_task_timed_out(recycling):
    assert timer_after(Mock(side_effect=TimeoutException("too long")), queues.READ) == cluster.TIMED_OUT


def test_the_sentinel_has_the_parts_that_the_cluster_uses(monkeypatch):
    monkeypatch.setattr("signal.signal", Mock())
    stopping, broker = Mock(), Mock()
    sentinel = Sentinel(stopping, Mock(), uuid.uuid4(), broker, start=False)
    assert (sentinel.stop_event, sentinel.broker) == (stopping, broker)
    assert {"pool", "pool_size", "pusher"} <= vars(sentinel).keys()
    for name in ("reincarnate", "stop"):
        assert list(inspect.signature(getattr(Sentinel, name)).parameters) == list(
            inspect.signature(getattr(cluster.Cluster, name)).parameters
        )
        assert f"self.{name}(" in inspect.getsource(Sentinel.guard)
