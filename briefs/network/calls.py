"""Counting requests to each service. A client calls `count`, and a worker calls `record` after each task."""

import threading
from collections import Counter

from django.db.models import F

from briefs.models import Tally
from ledger.transactions import writing

_unrecorded: Counter[str] = Counter()
_lock = threading.Lock()


def count(service: str) -> None:
    with _lock:
        _unrecorded[service] += 1


def record() -> None:
    with _lock:
        counts = _unrecorded.copy()
        _unrecorded.clear()
    for service, calls in counts.items():
        with writing():
            Tally.objects.get_or_create(service=service)
            Tally.objects.filter(service=service).update(calls=F("calls") + calls)
