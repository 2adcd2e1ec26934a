"""Gunicorn, on a socket that the supervisor holds."""

import argparse
import gc
import socket
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from gunicorn.app.base import BaseApplication

from ledger.errors import Refused

EVERY_ADDRESS = ("0.0.0.0", "::")


def address(text: str) -> tuple[str, int]:
    """`HOST:PORT`, `[::1]:PORT`, or a port alone for loopback. It is a `type` for argparse."""
    text = text.strip().removeprefix("http://").removesuffix("/")
    with suppress(ValueError):
        parts = urlsplit(f"//{text}" if ":" in text else f"//:{text}")
        if parts.port is not None and not parts.path:
            return parts.hostname or "127.0.0.1", parts.port
    raise argparse.ArgumentTypeError(f"{text!r} is not HOST:PORT, such as 127.0.0.1:8000")


def listen(host: str, port: int) -> socket.socket:
    """It also lets the site be reached by this address, which stands in for a missing DAYBOOK_URL."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0].lower()
        raise Refused(f"Cannot listen on {host}:{port} ({cause}): choose another address with --bind.") from error
    name = socket.gethostname() if host in EVERY_ADDRESS else f"[{host}]" if ":" in host else host
    is_nameless = host in EVERY_ADDRESS and not settings.DAYBOOK_URL
    settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, "*" if is_nameless else name]
    settings.DAYBOOK_URL = settings.DAYBOOK_URL or f"http://{name}:{listener.getsockname()[1]}"
    return listener


class Gunicorn(BaseApplication):  # type: ignore[misc]
    def __init__(self, application: Any, listener: socket.socket) -> None:
        self.application, self.listener = application, listener
        super().__init__()

    def load_config(self) -> None:
        options = {
            "bind": f"fd://{self.listener.fileno()}",
            "worker_class": "gthread",
            "workers": 2,
            "threads": 4,
            "graceful_timeout": 5,
            "loglevel": "error",
            "control_socket_disable": True,
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        gc.set_threshold(2000)  # at a run's threshold, one page in several would wait 20 ms for the collector
        return self.application
