"""What is refused before a body is read: too many calls, and too many bytes."""

import threading
import time
from http import HTTPStatus

from django.conf import settings
from django.http import HttpRequest
from ninja.errors import HttpError

LARGEST_BODY = 1_000_000  # bytes


def check_size(request: HttpRequest) -> None:
    length = request.headers.get("Content-Length", "")
    if not length.isdecimal():
        raise HttpError(HTTPStatus.LENGTH_REQUIRED, "Send a JSON body, with its Content-Length.")
    if int(length) > LARGEST_BODY:
        raise HttpError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"A body may have {LARGEST_BODY:,} bytes at most.")


class Rates:
    """A bucket for each token, which holds a minute's calls and refills evenly.

    Each server process counts for itself, since a shared count would cost every call a write.
    """

    def __init__(self) -> None:
        self._buckets: dict[str, tuple[float, float]] = {}
        self._lock = threading.Lock()

    def check(self, name: str) -> None:
        most = settings.DAYBOOK_API_CALLS_PER_MINUTE
        with self._lock:
            now = time.monotonic()
            left, then = self._buckets.get(name, (most, now))
            if (left := min(most, left + (now - then) * most / 60)) < 1:
                raise HttpError(HTTPStatus.TOO_MANY_REQUESTS, f"A token may make {most:,} calls a minute. Slow down.")
            self._buckets[name] = (left - 1, now)
