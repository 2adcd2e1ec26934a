"""The job `invoices`, a mail server that fails on request, and the people who review it."""

import json
from datetime import timedelta

import pytest
from django.contrib.auth.models import User

import daybook as library
from daybook.config import jobs
from daybook.jobs import tokens
from ledger import cursors
from ledger.models import MACHINE, Actor, Cursor, Door, Effect, Membership
from reconciliation import decisions, overdue
from reconciliation.models import Review
from tests.api_server import ApiServer


class Mail:
    """The destination. `fates` says, by key, what its next requests meet."""

    def __init__(self):
        self.requests, self.sent, self.fates = [], [], {}

    def send(self, key):
        self.requests.append(key)
        fate = self.fates.pop(key, None)
        if fate in ("busy", "refuse"):
            raise library.NotApplied(f"the server said: {fate}", lasting=fate == "refuse")
        if fate != "lose":
            self.sent.append(key)
        if fate in ("lose", "time out"):
            raise TimeoutError
        return f"mail-{key}"

    def find(self, key):
        return f"mail-{key}" if key in self.sent else None


class Invoices:
    """Runs the job through the door under test, and reads the ledger directly."""

    def __init__(self, mail, clock):
        self.job, self.mail, self.clock = jobs.save(jobs.JobSpec(slug="invoices", team="billing"), MACHINE), mail, clock

    def read(self, newest=103, source="orders", **options):
        """A whole run over the orders from 101, each under its number as its key."""
        with library.run("invoices") as run, run.source(source, start=100) as orders:
            for order in range(orders.bookmark + 1, newest + 1):
                orders.effect(str(order), self.mail.send, **options)
                orders.advance(order)

    def offer(self, key="a", send=None, fate=None, **options):
        """One effect with no source, in a run of its own."""
        self.mail.fates[key] = fate
        with library.run("invoices") as run:
            return run.effect(key, send or self.mail.send, **options)

    def wait(self, **span):
        """Time passes, and then someone runs a command."""
        self.clock.shift(timedelta(**span))
        overdue.expire()

    def place(self, source="orders"):
        cursor = Cursor.objects.get(job=self.job, name=source)
        return json.loads(cursor.position), json.loads(cursors.bookmark(cursor))

    def state(self, key):
        return Effect.objects.get(job=self.job, key=key).state

    def reviews(self):
        return list(Review.objects.open().filter(job=self.job))

    def asked(self):
        """The kind of each open review, with its key if it has one."""
        return [f"{one.kind} {one.effect.key}" if one.effect else one.kind for one in self.reviews()]

    def person(self, name, **flags):
        user, _ = User.objects.get_or_create(username=name, defaults=flags)
        Membership.objects.get_or_create(user=user, team=self.job.team)
        return Actor(user, Door.WEB)

    def confirm(self, review=None):
        return decisions.confirm(review or self.reviews()[0], self.person("ana"), "I checked")

    def approve_retry(self):
        [review] = self.reviews()
        decisions.retry(review, self.person("ana"), "it is not there")
        return decisions.vote(review, self.person("bo"), "agreed", approves=True)


@pytest.fixture
def mail():
    return Mail()


@pytest.fixture(params=["local", "http"])
def door(request):
    """How `daybook.run` reaches the ledger. Every test that takes `invoices` runs through each door."""
    return request.param


@pytest.fixture
def invoices(transactional_db, clock, mail, door, monkeypatch):
    invoices = Invoices(mail, clock)
    if door == "local":
        yield invoices
        return
    with ApiServer() as server:
        monkeypatch.setenv("DAYBOOK_API_URL", server.url)
        monkeypatch.setenv("DAYBOOK_API_TOKEN", tokens.create(invoices.job, MACHINE))
        yield invoices
