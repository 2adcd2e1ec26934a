"""The library in a program of its own, which has set up no Django."""

import os
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from django.db import connection

pytestmark = [pytest.mark.parametrize("door", ["local"]), pytest.mark.processes]

MAILER = """
import os, sys, daybook

def send(key):
    print(key, flush=True)
    if key in sys.argv:
        os._exit(9)

try:
    with daybook.run("invoices") as run, run.source("orders", start=100) as orders:
        for order in range(orders.bookmark + 1, 111):
            orders.effect(str(order), send)
            orders.advance(order)
except daybook.Overtaken:
    pass
"""
UNTOUCHED = """
import logging, os, signal, sys, time

def surroundings():
    root, handlers = logging.getLogger(), [signal.getsignal(number) for number in signal.valid_signals()]
    return root.level, root.handlers[:], logging.getLogger("own").disabled, handlers, time.tzname, dict(os.environ)

before = surroundings()
import daybook
assert "django" not in sys.modules
with daybook.run("invoices") as run:
    print(run.effect("a", lambda key: None).state)
assert surroundings() == before
"""


@pytest.fixture
def start(invoices):
    environment = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    if connection.vendor == "postgresql":
        address = urlsplit(environment["DATABASE_URL"])
        environment["DATABASE_URL"] = address._replace(path=connection.settings_dict["NAME"]).geturl()

    def start(program, *arguments, **more):
        command = [sys.executable, "-c", program, *arguments]
        return subprocess.Popen(command, env=environment | more, stdout=subprocess.PIPE, text=True)

    return start


def printed(process, status=0):
    lines = process.communicate(timeout=100)[0].split()
    assert process.returncode == status
    return lines


def test_library_changes_nothing_in_its_caller(start):
    assert printed(start(UNTOUCHED, TZ="Asia/Tokyo")) == ["confirmed"]


def test_crash_after_a_send_and_racing_processes_send_nothing_twice(start, invoices):
    sent = printed(start(MAILER, "102"), status=9)
    for process in [start(MAILER), start(MAILER)]:
        sent += printed(process)
    assert sorted(sent) == [str(order) for order in range(101, 111)]
    invoices.wait(days=3650)
    assert (invoices.place(), invoices.asked()) == ((110, 101), ["uncertain_effect 102"])
