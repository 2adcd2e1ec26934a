"""Each kind of task has workers of its own, so that slow reads cannot keep a post or a heartbeat waiting."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Queue:
    name: str
    workers: int  # on each node
    timeout: int = 180  # seconds, after which the worker is replaced


BEAT = Queue("beat", 1, timeout=60)
POST = Queue("post", 2)
START = Queue("start", 2)
READ = Queue("read", 2)
REQUEST = Queue("request", 1, timeout=360)
HOUSEKEEPING = Queue("housekeeping", 1)
ALL = {queue.name: queue for queue in (BEAT, POST, START, READ, REQUEST, HOUSEKEEPING)}

# By the agenda's names. A run's first step has its own queue, so that long catch-ups cannot delay a slot.
OF_WORK = {"deliver": POST, "start": START} | dict.fromkeys(["advance", "retry_gaps", "refresh", "look", "sweep"], READ)
