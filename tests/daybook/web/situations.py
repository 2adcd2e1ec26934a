"""States for pages to show, made by running the job against the sandbox."""

from contextlib import suppress
from functools import partial

import daybook as library
from daybook.config import jobs
from ledger.models import MACHINE
from tests.driver import HOUR


def uncertain_post(daybook, channel, *, applied=False, **options):
    """The first edition's answer is lost. A post that was `applied` stays out of history for two hours."""
    daybook.slack.say(channel, "the news <script>alert(1)</script>", ago=HOUR)
    daybook.follow_all(channel, **options)
    daybook.slack.history_lag = 2 * HOUR
    fault = daybook.slack.on("chat.postMessage").hang_up()
    if applied:
        fault.apply()
    daybook.run()
    daybook.slack.history_lag = 1e-6  # for new messages; zero would reveal the hidden one too
    [review] = daybook.reviews("uncertain_post")
    return review


def gaps(daybook, *channels):
    """Read on Monday, unreadable on Tuesday."""
    daybook.follow_all(*channels)
    daybook.run()
    for channel in channels:
        channel.is_member = False
    daybook.run_tomorrow()
    return daybook.reviews("coverage_gap")


def a_job(slug="invoices", **keys):
    return jobs.save(jobs.parse({"slug": slug, "team": "ops"} | keys), MACHINE)


class Mailer:
    """A job that mails an invoice for each order after 100. `sent` is its destination."""

    def __init__(self, slug="invoices", **keys):
        self.job, self.sent = a_job(slug, **keys), []

    def run(self, newest=103, *, lose=(), refuse=(), key="invoice/{}", words="no answer", find=None, **options):
        def send(name, order):
            if order in lose:
                raise TimeoutError(words)
            if order in refuse:
                raise library.NotApplied(words, lasting=True)
            self.sent.append(order)
            return f"mail-{order}"

        with library.run(self.job.slug) as run, run.source("orders", start=100) as orders:
            for order in range(orders.bookmark + 1, newest + 1):
                payload = {"order": order, "note": words}
                orders.effect(key.format(order), partial(send, order=order), find=find, payload=payload, **options)
                orders.advance(order)

    def fail_to_read(self, source="refunds", words="the shop is down"):
        with suppress(ConnectionError), library.run(self.job.slug) as run, run.source(source, start=0):
            raise ConnectionError(words)

    def lose_history(self, source="archive", words="the log was rotated"):
        with library.run(self.job.slug) as run, run.source(source, start=0) as block:
            block.lost(words, resume_at=7)
