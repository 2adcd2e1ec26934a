"""Each kind of task has workers of its own, so that slow reads cannot keep a post or a heartbeat waiting."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Lane:
    name: str
    workers: int  # on each node
    timeout: int = 180  # seconds, after which the worker is replaced


BEAT = Lane("beat", 1, timeout=60)
POST = Lane("post", 2)
START = Lane("start", 2)
READ = Lane("read", 2)
REQUEST = Lane("request", 1, timeout=360)
CHORE = Lane("chore", 1)
ALL = {lane.name: lane for lane in (BEAT, POST, START, READ, REQUEST, CHORE)}

# By the agenda's names. A run's first step has its own lane, so that long catch-ups cannot delay a slot.
OF_WORK = {"deliver": POST, "start": START, "advance": READ, "retry_gaps": READ, "refresh": READ, "sweep": READ}
