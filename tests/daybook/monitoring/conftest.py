import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest


class Receiver(HTTPServer):
    """A webhook or monitor. `heard` holds the path and JSON body of each request that it accepted."""

    status = 200

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.heard, self.url = [], f"http://127.0.0.1:{self.server_port}/"

    @property
    def texts(self):
        return [body["text"] for _, body in self.heard]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.server.status == 200:
            self.server.heard.append((self.path, json.loads(body or "null")))
        self.send_response_only(self.server.status)
        self.end_headers()

    do_POST = do_GET


@pytest.fixture
def receiver():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def webhook(receiver, settings):
    settings.DAYBOOK_ALERT_WEBHOOK, settings.DAYBOOK_URL = receiver.url, "https://daybook.example.com"
    return receiver
