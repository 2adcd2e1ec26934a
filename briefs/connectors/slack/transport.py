"""slack-sdk's client, on connections that keep the deadline."""

import ssl
from http.client import HTTPResponse, HTTPSConnection
from typing import Any
from urllib.request import AbstractHTTPHandler, OpenerDirector, ProxyHandler, Request

from slack_sdk import WebClient

from briefs.network import calls
from briefs.network.deadlines import DeadlineConnection


class DeadlineWebClient(WebClient):
    """The library has no public way to choose its connection. A test fails if this method is not called."""

    def _perform_urllib_http_request_internal(self, url: str, req: Request) -> dict[str, Any]:
        opener = OpenerDirector()
        opener.add_handler(ProxyHandler({"http": self.proxy, "https": self.proxy} if self.proxy else None))
        opener.add_handler(_Handler(self.ssl))
        calls.count("slack")
        with opener.open(req) as response:
            body = response.read().decode(errors="replace")
            return {"status": response.status, "headers": response.headers, "body": body}


class _SecureConnection(DeadlineConnection, HTTPSConnection):
    pass


class _Handler(AbstractHTTPHandler):
    http_request = https_request = AbstractHTTPHandler.do_request_

    def __init__(self, context: ssl.SSLContext | None) -> None:
        super().__init__()
        self._context = context

    def http_open(self, request: Request) -> HTTPResponse:
        return self.do_open(DeadlineConnection, request)

    def https_open(self, request: Request) -> HTTPResponse:
        return self.do_open(_SecureConnection, request, context=self._context)
