"""Daybook and its two services in one thread, on an empty database, under a clock that moves only when told."""

import math
from contextlib import ExitStack
from datetime import UTC, datetime

import pytest
from django.contrib.auth.models import User
from django.core.management.color import no_style
from django.db import connection
from django.test import Client, override_settings

from briefs.config import editing
from briefs.config.spec import parse
from briefs.models import Brief, Inbox
from daybook.sandbox import GitHub, Slack
from daybook.workers import agenda, housekeeping
from daybook.workers.cron import run_once
from ledger.models import Actor, Door, Membership, Team
from reconciliation.models import Review
from tests.driver import HOUR
from tests.simulation.record import Broken, Record, Witness
from tests.simulation.tap import Tap

ALL_WORK = frozenset(agenda.WORK)
MOST_ROUNDS = 200
MEMBER_IDS = {"ana": "U0000000ANA", "bo": "U00000000BO"}


class WitnessedSlack(Witness, Slack):
    pass


class WitnessedGitHub(Witness, GitHub):
    pass


class Stage(ExitStack):
    """`time` is the services' clock, in seconds. Daybook's is `clock_error` ahead of it."""

    second_opinion = True  # from `daybook verify`
    declared_retention = None
    model = None
    running_since = math.inf  # when the outermost process began
    keep_days = 90
    latency = 0.05  # seconds that a request takes

    def __init__(self, start):
        super().__init__()
        self.time, self.clock_error, self.trace = start.timestamp(), 0.0, []
        self.record, self.briefs, self.reviews = Record(), {}, []
        self.browser = Client()

    def __enter__(self):
        super().__enter__()
        empty_database()
        self.slack = slack = self.enter_context(WitnessedSlack(self))
        self.github = github = self.enter_context(WitnessedGitHub(self))
        addresses = {"SLACK_API_URL": slack.url, "GITHUB_API_URL": github.url}
        self.enter_context(override_settings(**addresses, SLACK_BOT_TOKEN=slack.token, GITHUB_TOKEN=github.token))
        self.enter_context(override_settings(ALLOWED_HOSTS=["testserver"]))
        self.patch = patch = self.enter_context(pytest.MonkeyPatch.context())
        patch.setattr("ledger.clock.now", self.now)
        patch.setattr("briefs.parallel.each", in_order)
        patch.setattr("briefs.pipeline.faults.record", reraise)
        patch.setattr("time.monotonic", lambda: self.time)
        patch.setattr("time.sleep", lambda seconds: self.wait(max(seconds, 20)))  # polling faster would only cost time
        self.tap = Tap(patch, self.wait)
        team, self.people = Team.objects.create(slug="ops"), {}
        for name in ("ana", "bo", "vic", "root"):
            user = User.objects.create(username=name, is_superuser=name == "root")
            Membership.objects.create(user=user, team=team, role="viewer" if name == "vic" else "member")
            self.people[name] = Actor(user, Door.WEB)
        for name, member_id in MEMBER_IDS.items():
            slack.add_person(name, id=member_id)
            Inbox.objects.create(user=self.people[name].user, target=f"slack:{member_id}")
        return self

    def now(self):
        """No two readings are the same."""
        self.time += 0.0001
        return datetime.fromtimestamp(self.time + self.clock_error, UTC)

    def wait(self, seconds):
        self.time += seconds

    def note(self, what):
        self.trace.append(f"{datetime.fromtimestamp(self.time, UTC):%m-%d %H:%M:%S} {what}")

    def configure(self, slug, **changes):
        usual = {"slug": slug, "team": "ops", "schedule": "0 9 * * *", "timezone": "UTC"}
        self.briefs[slug] = raw = self.briefs.get(slug, usual) | changes
        editing.save(parse(raw), self.people["root"])
        self.record.configured(raw, self.time)
        self.note(f"{slug} is given {changes}")

    def keep_text_for(self, days):
        self.keep_days = days
        self.enter_context(override_settings(DAYBOOK_KEEP_TEXT_DAYS=days))

    def trickle(self, call, part):
        """Make a scripted call's answer endless."""
        return call.trickle(part, every=0.001).after(lambda: setattr(self.tap, "trickling", call.name))

    def keep_reviews(self):
        """What people have been shown outlives a restore."""
        self.reviews += Review.objects.select_related("job", "effect", "gap__follow", "gap__bookmark__source")

    def cron(self, extra=False):
        """As `daybook run`."""
        briefs = list(Brief.objects.filter(archived=False))
        run_once(briefs[:1] if extra else briefs, extra_by=self.people["ana"] if extra else None)

    def work(self):
        """As the clock and a worker of `daybook serve`, until nothing is due."""
        for _ in range(MOST_ROUNDS):
            for name, ids in (due := agenda.claim_due()):
                agenda.perform(name, ids)
            if not due or not self.is_pressing():
                return
        raise Broken(f"The workers go round and round: {due}")

    def erase(self):
        """Housekeeping alone, late enough for a pass of the erasing to be due."""
        self.wait(7 * HOUR)
        housekeeping.run()

    def is_pressing(self):
        return agenda.is_pressing(ALL_WORK)


def reraise(brief_id, step, error):
    """No world has a faulty brief, so an exception that the job would only record is a bug."""
    raise error


def in_order(work, things, threads=None, spare=None):
    """As with threads, a failure stops none of the others."""
    results, failures = [], []
    for thing in things:
        try:
            results.append(work(thing))
        except Exception as failure:
            failures.append(failure)
    if failures:
        raise failures[0]
    return results


def empty_database():
    tables = connection.introspection.django_table_names(only_existing=True)
    connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), tables, reset_sequences=True))
