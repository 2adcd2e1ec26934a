"""Run with `pytest`, once this package and pytest-django are installed."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from daybook.testing import DestinationTests


class StandIn(BaseHTTPRequestHandler):
    def do_POST(self):
        post = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        fault, self.server.fault = self.server.fault, None
        if fault != "refuse":
            self.server.posts.append(post)
        if fault != "hang up":
            self.send_response(403 if fault == "refuse" else 200)
            self.end_headers()


class TestChat(DestinationTests):
    target = "chat:ops"

    @pytest.fixture(autouse=True)
    def chat(self, monkeypatch):
        with HTTPServer(("127.0.0.1", 0), StandIn) as self.server:
            self.server.posts, self.server.fault = [], None
            threading.Thread(target=self.server.serve_forever, args=[0.01]).start()
            monkeypatch.setenv("CHAT_WEBHOOK_URL", f"http://127.0.0.1:{self.server.server_port}/hooks/a-long-secret")
            yield
            self.server.shutdown()

    def received(self):
        return [post["text"] for post in self.server.posts]

    def lose_next_answer(self):
        self.server.fault = "hang up"

    def refuse_next_post(self):
        self.server.fault = "refuse"

    def test_a_brief_chooses_its_name(self):
        options = {"chat": {"username": "Morning"}}
        self.run(self.save_brief(sources="memory:news", destination=self.target, share_outside=True, options=options))
        assert [post["username"] for post in self.server.posts] == ["Morning"]
