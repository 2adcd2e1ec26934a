"""What the stand-ins share: a clock, a record of requests, and a script of faults."""

import json
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from email.utils import formatdate
from typing import Self
from urllib.parse import parse_qsl, urlsplit

from daybook.sandbox.faults import Fault, RateLimit
from daybook.sandbox.listener import HOST, Connection, Listener
from daybook.sandbox.wire import Json, Refused, Request, Response

Clock = Callable[[], float]


def wall_clock() -> float:
    """Look `time.time` up at each call, since tests replace it."""
    return time.time()


class Server(ABC):
    """`skew` is how far the service's clock runs ahead of `clock`; `latency` is real seconds added to each request."""

    def __init__(self, clock: Clock, skew: float, latency: float) -> None:
        self.clock = clock
        self.skew = skew
        self.latency = latency
        self.port = 0
        self.dead_token = False
        self.requests: list[Request] = []
        self.answered: list[str] = []  # the names of the calls that were applied
        self.faults: list[Fault] = []
        self.held: list[Request] = []
        self.lock = threading.RLock()
        self._listener: Listener | None = None

    @abstractmethod
    def _route(self, method: str, path: str) -> tuple[str, Json]:
        """The call's name, and the arguments that its path holds."""

    @abstractmethod
    def _apply(self, request: Request) -> Response: ...

    @abstractmethod
    def _refuse(self, request: Request, refusal: Refused) -> Response: ...

    @abstractmethod
    def _limit(self, request: Request, seconds: int) -> Response: ...

    @abstractmethod
    def _headers(self) -> dict[str, str]: ...

    def now(self) -> float:
        return self.clock() + self.skew

    @property
    def origin(self) -> str:
        return f"http://{HOST}:{self.port}"

    def start(self) -> Self:
        """Listen on a free port, or on the same one as before a `stop`."""
        if self._listener is None:
            self._listener = Listener(self.port, self._serve)
            self.port = self._listener.port
        return self

    def stop(self) -> None:
        """Refuse connections, and keep all state."""
        if self._listener is not None:
            self._listener.close()
            self._listener = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def on(
        self, name: str, when: Callable[[Request], object] | None = None, *, skip: int = 0, times: int | None = 1
    ) -> Fault:
        """Script a fault for a call name, or "*" for any. With `times=None` it lasts until `heal`."""
        fault = Fault(name, when, skip, times)
        with self.lock:
            self.faults = [*(older for older in self.faults if not older.spent), fault]
        return fault

    def heal(self, name: str | None = None) -> None:
        """Drop the scripted faults, or those of one call. Switches such as `dead_token` stay as they are."""
        with self.lock:
            self.faults = [fault for fault in self.faults if name not in (None, fault.name)]

    def apply_held(self) -> None:
        """Apply the calls that `apply_late` kept, now that their clients have gone."""
        with self.lock:
            while self.held:
                self._answer(self.held.pop(0))

    def calls(self, *names: str) -> list[Request]:
        return [request for request in self.requests if request.name in names]

    def _answer(self, request: Request) -> Response:
        with self.lock:
            try:
                response = self._apply(request)
            except Refused as refusal:
                return self._refuse(request, refusal)
            self.answered.append(request.name)
            return response

    def _receive(self, connection: Connection, body: bytes) -> Request:
        address = urlsplit(connection.path)
        name, from_path = self._route(connection.command, address.path)
        is_json = body and "json" in connection.headers.get("Content-Type", "")
        from_body = json.loads(body) if is_json else dict(parse_qsl(body.decode()))
        args = {**dict(parse_qsl(address.query)), **(from_body or {}), **from_path}
        given = connection.headers.get("X-Api-Key") or connection.headers.get("Authorization", "")
        token = given.rpartition(" ")[2] or args.pop("token", "")
        return Request(name, args, self.now(), address.path, token)

    def _serve(self, connection: Connection, body: bytes) -> None:
        request = self._receive(connection, body)
        with self.lock:
            self.requests.append(request)
            fault = next((fault for fault in self.faults if fault.takes(request)), None) or Fault()
            if fault.late:
                self.held.append(request)
        if fault.first:
            fault.first()
        response = self._answer(request) if fault.applies_now else None
        if fault.then:
            fault.then()
        match fault.reply:
            case Response():
                response = fault.reply
            case Refused():
                response = self._refuse(request, fault.reply)
            case RateLimit(seconds):
                response = self._limit(request, seconds)
        if wait := self.latency + fault.seconds:
            connection.server.closing.wait(wait)
        if response is None or fault.hangs_up:
            connection.close_connection = True
        elif fault.trickles:
            self._trickle(connection, fault)
        else:
            self._send(connection, response, fault.cuts_off)

    def _trickle(self, connection: Connection, fault: Fault) -> None:
        """Until the client hangs up or the server stops."""
        connection.close_connection = True
        opening = "X-Padding: " if fault.trickles == "headers" else "Content-Type: application/json\r\n\r\n"
        connection.wfile.write(f"HTTP/1.1 200 OK\r\n{opening}".encode())
        while not connection.server.closing.wait(fault.byte_seconds):
            connection.wfile.write(b" ")

    def _send(self, connection: Connection, response: Response, cut_off: bool) -> None:
        is_html = isinstance(response.body, str)
        body = b"" if response.body is None else (response.body if is_html else json.dumps(response.body)).encode()
        headers = {
            "Date": formatdate(self.now(), usegmt=True),
            "Content-Type": f"{'text/html' if is_html else 'application/json'}; charset=utf-8",
            "Content-Length": str(len(body)),
            **self._headers(),
            **response.headers,
        }
        connection.send_response_only(response.status)
        for name, value in headers.items():
            connection.send_header(name, value)
        connection.end_headers()
        connection.wfile.write(body[: len(body) // 2] if cut_off else body)
        connection.close_connection |= cut_off
