"""A slow service costs only what depends on it, and a run that does not end is noticed."""

import threading

import pytest

import briefs.connectors.github.transport  # noqa: F401  # loading it would use up a shortened deadline
from briefs import parallel
from briefs.connectors.slack import client
from briefs.network import deadlines
from ledger.models import Source
from tests.driver import HOUR


@pytest.fixture
def hurry(monkeypatch):
    monkeypatch.setattr(deadlines, "REQUEST_SECONDS", 0.7)


def test_a_channel_that_trickles_is_a_gap_and_the_rest_is_posted(daybook, slack, support, hurry):
    slow = slack.add_channel("slow")
    slack.say(support, "the walrus memo", ago=HOUR)
    slack.on("conversations.history", lambda call: call.args["channel"] == slow.id, times=None).trickle()
    daybook.follow_all(slow, support)
    assert daybook.run() == 3
    assert (slack.times_posted("the walrus memo"), slack.times_posted("#slow could not be read")) == (1, 1)


def test_a_post_that_is_cut_off_by_the_deadline_is_uncertain_and_is_not_sent_again(daybook, slack, support, hurry):
    slack.history_lag = HOUR
    slack.on("chat.postMessage").trickle("headers")
    daybook.follow_all(support)
    daybook.run(), daybook.run()
    assert (daybook.edition()[0], len(slack.calls("chat.postMessage"))) == ("uncertain", 1)


def test_slow_channels_that_fill_every_thread_do_not_hold_up_the_next(daybook, slack, monkeypatch):
    monkeypatch.setattr(parallel, "STUCK_SECONDS", 0.05)
    channels = [slack.add_channel(f"room-{n:02}") for n in range(parallel.THREADS + 2)]
    last_was_asked, waits = threading.Event(), []
    slack.on("conversations.history", lambda call: call.args["channel"] == channels[-1].id).before(last_was_asked.set)
    slack.on("conversations.history", times=None).before(lambda: waits.append(last_was_asked.wait(10)))
    daybook.follow_all(*channels)
    assert (daybook.run(), set(waits)) == (0, {True})


def test_once_a_thread_has_timed_out_no_more_of_that_channels_are_asked_for(
    daybook, slack, support, hurry, monkeypatch
):
    monkeypatch.setattr(client, "AT_ONCE", 2)
    for n in range(10):
        slack.say(support, "Yes", thread_ts=slack.say(support, f"Question {n}?", ago=HOUR))
    slack.on("conversations.replies", times=None).trickle()
    daybook.follow_all(support)
    assert daybook.run() == 3
    assert (len(slack.calls("conversations.replies")), Source.objects.get().cursor) == (4, None)
