"""Starts the demo. Nothing here may load Django's settings before `_isolate` has run."""

import argparse
import gc
import os
import shutil
import sys
import tempfile
from contextlib import suppress
from ipaddress import ip_address

import django
from django.conf import settings

from daybook.workers import webserver
from ledger.errors import Refused

OWN_VARIABLES = ("DAYBOOK_", "SLACK_", "GITHUB_", "EMAIL_", "DATABASE_", "DJANGO_", "Q_CLUSTER_")


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="daybook demo",
        description="Try Daybook on a stand-in Slack and GitHub. It uses none of your settings, and keeps nothing.",
    )
    parser.add_argument(
        "--bind",
        type=_loopback,
        default="127.0.0.1:8000",
        metavar="HOST:PORT",
        help="where to listen, on loopback only (default: %(default)s)",
    )
    bind = parser.parse_args(argv).bind
    folder = tempfile.mkdtemp(prefix="daybook-demo-")
    try:
        _isolate(folder)
        _run(*bind)
    except Refused as refusal:
        sys.exit(str(refusal))
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _loopback(text: str) -> tuple[str, int]:
    host, port = webserver.address(text)
    with suppress(ValueError):
        if host == "localhost" or ip_address(host).is_loopback:
            return host, port
    raise argparse.ArgumentTypeError("anyone can sign in to the demo, so it needs a loopback address such as 127.0.0.1")


def _isolate(folder: str) -> None:
    for name in list(os.environ):
        if name.startswith(OWN_VARIABLES) or name.lower().endswith("_proxy"):
            del os.environ[name]
    # Without no_proxy, Python would turn to the operating system's own proxy settings.
    os.environ.update(DAYBOOK_HOME=folder, DJANGO_SETTINGS_MODULE="daybook.demo.settings", no_proxy="*")


def _run(host: str, port: int) -> None:
    gc.set_threshold(50_000)
    django.setup()
    from daybook.demo import process

    with webserver.listen(host, port) as listener:  # a taken port fails now, and past posts get the site's address
        port = listener.getsockname()[1]
    print("Running a month of briefs against a stand-in Slack and GitHub…", flush=True)
    with process.Sandbox() as sandbox:
        from daybook.workers import supervisor

        sandbox.wait_for_history()
        supervisor.run((host, port), _announce)


def _announce() -> None:
    print(f"The demo is at {settings.DAYBOOK_URL}\nCtrl-C stops it, and nothing is kept.", flush=True)
