"""A mailer that uses the library, its shop and its mail server, in one thread, under a clock that moves when told.

`listener(point)` hears of each point at which the mailer can die, freeze or be overtaken: `call` and `answer` around
each call to the ledger, `repeat` before a call is made again, and `request` and `response` around each mail.
"""

import os
from contextlib import ExitStack
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from django.contrib.auth.models import User
from django.db import OperationalError
from django.db.backends.base.base import BaseDatabaseWrapper
from django.test import override_settings

import daybook
from daybook.config import jobs
from daybook.jobs import library, tokens
from ledger.models import MACHINE, Actor, Door, Membership
from reconciliation import decisions, overdue
from reconciliation.models import Review
from tests.api_server import ApiServer
from tests.simulation.jobs.judge import WINDOW, Judge, order_of
from tests.simulation.stage import empty_database
from tests.simulation.tap import Crash

DOORS = ("local", "http")
DAY = 86400
MOST_ROUNDS = 20


class ShopIsDown(Exception):
    pass


class Process:
    """The mailer's link to the ledger. Once the mailer has died, nothing that it still tries takes effect."""

    def __init__(self, stage, ledger):
        self.stage, self.ledger, self.is_remote, self.is_dead = stage, ledger, ledger.is_remote, False

    def reach(self, point):
        if self.is_dead:
            raise Crash
        try:
            self.stage.listener(point)
        except Crash:
            self.is_dead = True
            raise

    def call(self, call):
        self.reach("call")
        answer = self.ledger.call(call)
        self.reach("answer")
        return answer

    def close(self):
        self.ledger.close()


class Stage(ExitStack):
    """Of every three orders, one has a `find`, one has a key that the mail server honours, and one has neither."""

    second_opinion = True  # from `daybook verify`

    def __init__(self, door):
        super().__init__()
        self.door, self.time, self.trace = door, datetime(2026, 3, 2, tzinfo=UTC).timestamp(), []
        self.newest = self.discarded = 0  # the shop has the orders between these
        self.prices, self.free, self.fates = {}, set(), {}
        self.processes, self.judge = [], Judge(self)
        self.calm()

    def __enter__(self):
        super().__enter__()
        empty_database()
        patch, connect = self.enter_context(pytest.MonkeyPatch.context()), library.connect
        clock = SimpleNamespace(monotonic=lambda: self.time, time_ns=lambda: int(self.time * 1e9), sleep=self._pause)
        patch.setattr("ledger.clock.now", self.now)
        patch.setattr("daybook.jobs.protocol.time", clock)
        patch.setattr("daybook.jobs.remote.time", clock)
        patch.setattr(library, "connect", lambda job: self._start_process(connect(job)))
        patch.setattr(BaseDatabaseWrapper, "commit", self._fallible(BaseDatabaseWrapper.commit))
        self.job, self.people = jobs.save(jobs.JobSpec(slug="invoices", team="billing"), MACHINE), []
        for name in ("ana", "bo"):
            self.people.append(Actor(User.objects.create(username=name), Door.WEB))
            Membership.objects.create(user=self.people[-1].user, team=self.job.team)
        if self.door == "http":
            self.enter_context(override_settings(ALLOWED_HOSTS=["127.0.0.1"]))
            self.server = self.enter_context(ApiServer())
            self.server.lose = lambda number: self.loses_answer()
            patch.setitem(os.environ, "DAYBOOK_API_URL", self.server.url)
            patch.setitem(os.environ, "DAYBOOK_API_TOKEN", tokens.create(self.job, MACHINE))
        return self

    def calm(self):
        """End every fault. A world or a story starts one by replacing its function."""
        self.listener = lambda point: None
        self.loses_answer = self.is_shop_down = lambda: False
        self.commit_fault = lambda: None  # or "refused", or "unacknowledged"
        self.look_fault = lambda: None  # or "blind", or "error"
        self.send_fault = lambda key: self.fates.pop(key, None)

    def now(self):
        """No two readings are the same."""
        self.time += 0.0001
        return datetime.fromtimestamp(self.time, UTC)

    def wait(self, seconds):
        """Time passes, and then someone runs a command."""
        self.time += seconds
        self.as_person(overdue.expire)

    def note(self, what):
        self.trace.append(f"{datetime.fromtimestamp(self.time, UTC):%m-%d %H:%M:%S} {what}")

    def run(self, source="orders"):
        """One process of the mailer. Returns the exception that ended it, if any."""
        depth = len(self.processes)
        try:
            with daybook.run("invoices") as run, run.source(source, start=0) as orders:
                self._read(orders)
        except (Crash, ShopIsDown, daybook.Error) as error:
            self.note(f"a read of {source} ends with {type(error).__name__}")
            return error
        finally:
            del self.processes[depth:]
        return None

    def _read(self, orders):
        after = orders.bookmark
        if after < self.discarded:
            after = self.discarded
            orders.lost("the shop has discarded them", resume_at=after)
        for order in range(after + 1, self.newest + 1):
            if self.is_shop_down():
                raise ShopIsDown
            key, price = f"invoice/{order}", self.prices.get(order, 10)
            if order in self.free:
                orders.skip(key, "there is nothing to pay")
            else:
                options = [{"idempotent_for": WINDOW}, {}, {"find": self._find}][order % 3]
                effect = orders.effect(key, lambda key, price=price: self._send(key, price), payload=price, **options)
                self.judge.was_told(effect)
            orders.advance(order)

    def _send(self, key, price):
        process, fault = self.processes[-1], self.send_fault(key)
        self.note(f"{key} is requested{f': {fault}' if fault else ''}")
        request = self.judge.requested(key, price, is_honoured=order_of(key) % 3 == 0)
        process.reach("request")
        request.was_applied = fault in (None, "answer lost")
        process.reach("response")
        if fault in ("busy", "refused"):
            request.has_failed = True
            raise daybook.NotApplied(fault, lasting=fault == "refused")
        if fault:  # "answer lost" or "request lost"
            raise TimeoutError
        return f"mail-{key}"

    def _find(self, key):
        if (fault := self.look_fault()) == "error":
            raise TimeoutError
        return f"mail-{key}" if self.judge.has_arrived(key) and not fault else None

    def _start_process(self, ledger):
        self.processes.append(Process(self, ledger))
        return self.processes[-1]

    def _pause(self, seconds):
        self.time += seconds
        self.processes[-1].reach("repeat")

    def _fallible(self, commit):
        def fallible(connection):
            fault = self.commit_fault() if self.processes else None
            if fault != "refused":
                commit(connection)
            if fault:
                raise OperationalError(f"the commit was {fault}")

        return fallible

    def as_person(self, work):
        """Only the mailer's commits fail."""
        processes, self.processes = self.processes, []
        try:
            return work()
        finally:
            self.processes = processes

    def reviews(self):
        return list(Review.objects.open().select_related("job", "effect", "gap").order_by("pk"))

    def confirm(self, review):
        decisions.confirm(review, self.people[0], "I checked")
        self.judge.answered_for(review)

    def write_off(self, review):
        decisions.mark_unrecoverable(review, self.people[0], "it is too late")
        self.judge.answered_for(review)

    def retry(self, review):
        decisions.retry(review, self.people[0], "it is not there")

    def approve(self, review):
        decisions.vote(review, self.people[1], "agreed", approves=True)
        self.judge.approved(review.effect.key, review.effect.payload)

    def settle(self, sources=("orders",)):
        """The faults stop. What the mailer cannot finish must be under review, and careful people then finish it."""
        self.calm()
        self.judge.check()
        for _ in range(2):
            self.wait(DAY)
            self._run_all(sources)
        self.judge.check_nothing_waits_unseen()
        for _ in range(MOST_ROUNDS):
            if not self.reviews():
                break
            for review in self.reviews():
                self._decide_with_care(review)
            self._run_all(sources)
        self.judge.check_finished()

    def _run_all(self, sources):
        for source in sources:
            if error := self.run(source):
                raise error
        self.judge.check()

    def _decide_with_care(self, review):
        if review.gap or self.judge.has_arrived(review.effect.key):
            self.confirm(review)
        elif order_of(review.effect.key) <= self.discarded:
            self.write_off(review)
        else:
            self.retry(review)
            if review.kind == Review.Kind.UNCERTAIN:
                self.approve(review)
