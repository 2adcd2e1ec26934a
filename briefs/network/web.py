"""HTTP through requests, within the deadline. It is slow to import, so nothing loads this before a request is due."""

import socket
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import ConnectTimeoutError

from briefs.network import deadlines


class Session(requests.Session):
    """Use it inside `deadlines.limit`, and read an answer with `body`. It retries nothing and follows no redirect."""

    def __init__(self) -> None:
        super().__init__()
        self.stream = True
        self.headers["User-Agent"] = "Daybook"
        self.auth = lambda request: request  # or requests would send a password from ~/.netrc
        for scheme in ("http://", "https://"):
            self.mount(scheme, _Adapter())

    def get_redirect_target(self, resp: requests.Response) -> None:
        """A redirect would turn a POST into a GET, and call that a success."""


def body(response: requests.Response) -> bytes:
    """The size limit holds after decompression too."""
    content = bytearray()
    with response:
        for chunk in response.iter_content(2**16):
            content += chunk
            deadlines.check_size(len(content))
    return bytes(content)


class _Connection(deadlines.DeadlineConnection, HTTPConnection):
    def _new_conn(self) -> socket.socket:
        try:
            return deadlines.connect(self.host, self.port)
        except deadlines.Unreachable as error:
            raise ConnectTimeoutError(self, str(error)) from None  # requests raises it as `ConnectTimeout`


class _SecureConnection(_Connection, HTTPSConnection):
    pass


class _Adapter(HTTPAdapter):
    def get_connection_with_tls_context(self, *args: Any, **options: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **options)
        ours = {HTTPConnection: _Connection, HTTPSConnection: _SecureConnection}
        pool.ConnectionCls = ours.get(pool.ConnectionCls, pool.ConnectionCls)
        return pool
