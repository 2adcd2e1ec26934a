"""The real site on loopback, in this process. It notes each call to the API, and can lose an answer."""

import socket
import threading
from wsgiref.simple_server import WSGIRequestHandler, make_server

from django.core.handlers.wsgi import WSGIHandler
from django.db import connections


class _Handler(WSGIRequestHandler):
    disable_nagle_algorithm = True

    def get_environ(self):
        return super().get_environ() | {"socket": self.connection}

    def log_message(self, *args):
        pass


class ApiServer:
    def __init__(self):
        self.calls = []
        self.lose = lambda number: False  # whether to lose the answer to this call, counted from 1
        self.application = WSGIHandler()
        self._server = make_server("127.0.0.1", 0, self._answer, handler_class=_Handler)
        self._thread = threading.Thread(target=self._serve)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._thread.join()
        self._server.server_close()

    def _serve(self):
        self._server.serve_forever(0.01)
        connections.close_all()

    def _answer(self, environ, start_response):
        self.calls.append(environ["PATH_INFO"].removeprefix("/api/v1/"))
        response = self.application(environ, start_response)
        if self.lose(len(self.calls)):
            environ["socket"].shutdown(socket.SHUT_RDWR)
        return response
