"""Counting the workers' requests to each service, beneath the clients, so that none can leave some out."""

import re
import sys
from collections import Counter, deque
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.db.models import F

from briefs.models import Tally
from ledger.transactions import writing

_HOST = re.compile(rb"[A-Z]+ \S+ HTTP/1\.1\r\n(?:.+\r\n)*?Host: (\S+)")
_hosts: deque[str] = deque()  # one for each request since the last `record`; threads append to it


def count_from_now() -> None:
    sys.addaudithook(_hear)


def record() -> None:
    asked = Counter(_hosts.popleft() for _ in range(len(_hosts)))
    for service in settings.DAYBOOK_CONNECTORS:
        if count := asked[urlsplit(getattr(settings, f"{service.upper()}_API_URL", "")).netloc]:
            with writing():
                Tally.objects.get_or_create(service=service)
                Tally.objects.filter(service=service).update(calls=F("calls") + count)


def _hear(event: str, args: tuple[Any, ...]) -> None:
    if event == "http.client.send" and isinstance(args[1], bytes) and (head := _HOST.match(args[1])):
        _hosts.append(head[1].decode())
