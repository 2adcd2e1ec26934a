"""A deadline for a whole request, from looking up the host to the last byte of the answer.

A socket's timeout starts again with every byte, so an answer that trickles never reaches it. Here each socket
operation gets only the time that is left. The request fails in its own thread, and its client closes the socket.

    with deadlines.limit():
        ...  # requests through `network.web`, `network.mail` or `DeadlineConnection`
"""

import http.client
import io
import socket
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

REQUEST_SECONDS = 20.0  # reconciliation/attempts.py leaves a post 40
ADDRESS_SECONDS = 5.0  # to connect to one of a host's addresses, if it has another
LARGEST_ANSWER = 32 * 2**20  # bytes

_deadline: ContextVar[float] = ContextVar("deadline")


class Unreachable(OSError):
    """No connection was made, so nothing was sent."""


class TooLarge(OSError):
    """The answer is over `LARGEST_ANSWER`."""


@contextmanager
def limit(seconds: float | None = None) -> Iterator[None]:
    """All requests inside end within so many seconds, or `REQUEST_SECONDS`. An outer limit still holds."""
    end = time.monotonic() + (REQUEST_SECONDS if seconds is None else seconds)
    token = _deadline.set(min(end, _deadline.get(end)))
    try:
        yield
    finally:
        _deadline.reset(token)


def has_passed() -> bool:
    return time.monotonic() >= _deadline.get()


def seconds_left() -> float:
    """Raises `TimeoutError` if there are none, and `LookupError` outside `limit`."""
    if (left := _deadline.get() - time.monotonic()) <= 0:
        raise TimeoutError("the deadline has passed")
    return left


def check_size(size: int) -> None:
    if size > LARGEST_ANSWER:
        raise TooLarge("the answer is too large")


def connect(host: str, port: int) -> socket.socket:
    """The socket's timeout is the time that is left, which Python applies to a TLS handshake as a whole."""
    try:
        *others, last = _addresses(host, port)
        for address in others:
            try:
                return _connect(address, min(seconds_left(), ADDRESS_SECONDS))
            except OSError:
                continue
        return _connect(last, seconds_left())
    except (OSError, UnicodeError) as error:  # the second is for a name that no host can have
        raise Unreachable(type(error).__name__) from None


def _connect(address: tuple[Any, ...], seconds: float) -> socket.socket:
    family, kind, protocol, _, place = address
    sock = socket.socket(family, kind, protocol)
    try:
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sock.settimeout(seconds)
        sock.connect(place)
        sock.settimeout(seconds_left())
    except OSError:
        sock.close()
        raise
    return sock


def _addresses(host: str, port: int) -> list[Any]:
    """The system's resolver cannot be interrupted. Its thread ends when it gives up, and does not delay an exit."""
    seconds, found = seconds_left(), Future[list[Any]]()

    def look_up() -> None:
        try:
            found.set_result(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        except Exception as error:
            found.set_exception(error)

    threading.Thread(target=look_up, daemon=True).start()
    return found.result(seconds)


class DeadlineReader(io.RawIOBase):
    """What a socket receives, until the deadline and up to `LARGEST_ANSWER`."""

    def __init__(self, sock: socket.socket) -> None:
        self._sock, self._file, self._size = sock, sock.makefile("rb", buffering=0), 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._sock.settimeout(seconds_left())
        count = self._file.readinto(buffer) or 0
        self._sock.settimeout(seconds_left())  # a TLS handshake may come next, after STARTTLS or a proxy's answer
        self._size += count
        check_size(self._size)
        return count

    def close(self) -> None:
        self._file.close()
        super().close()


class _DeadlineResponse(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **options: Any) -> None:
        super().__init__(sock, *args, **options)
        self.fp.close()
        self.fp = io.BufferedReader(DeadlineReader(sock))

    def begin(self) -> None:
        super().begin()
        check_size(self.length or 0)


class DeadlineConnection(http.client.HTTPConnection):
    """Also a mix-in for the standard library's HTTPS connection, and for urllib3's."""

    response_class = _DeadlineResponse

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._create_connection = lambda address, *_: connect(*address)

    def send(self, data: Any) -> None:
        if self.sock:  # otherwise it is about to connect
            self.sock.settimeout(seconds_left())
        super().send(data)
