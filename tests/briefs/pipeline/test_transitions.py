"""What is owed reaches an edition, and only scheduled editions use up the carry."""

import pytest

from ledger.models import Entry
from reconciliation import decisions
from tests.driver import DAY, HOUR


def alert_channels(slack, count):
    channels = [slack.add_channel(f"alerts-{n:02}") for n in range(count)]
    fire(slack, channels)
    return channels


def fire(slack, channels):
    for channel in channels:
        for kind in ("Latency", "Errors", "Saturation"):
            slack.say_as_bot(channel, f"High{kind} on the checkout service in production, western region", ago=HOUR)


def following(channels, include):
    return [{"from": f"slack:{channel.id}", "include": include} for channel in channels]


def test_alert_channels_that_do_not_fit_are_counted_and_go_first_next_time(daybook, slack):
    channels = alert_channels(slack, 45)
    daybook.apply(sources=following(channels, "alerts"))
    daybook.run()
    left = [channel for channel in channels if not slack.times_posted(channel.name)]
    assert f"{len(left)} more in a later edition" in slack.posts[0].words
    daybook.wait(DAY)
    fire(slack, channels)
    daybook.run()
    assert all(channel.name in slack.posts[2].words for channel in left)


@pytest.mark.parametrize("is_readable", [True, False])
@pytest.mark.parametrize(
    ("include", "mute", "told"), [("all", [], True), ("attention", [], False), ("alerts", ["checkout"], False)]
)
def test_folded_entries_are_judged_by_the_rules_that_hold_now(daybook, slack, include, mute, told, is_readable):
    channels = alert_channels(slack, 1)
    slack.on("chat.postMessage").hang_up()
    daybook.apply(sources=following(channels, "alerts"), repost_approvals=0)
    daybook.run()
    daybook.apply(sources=following(channels, include), mute=mute, repost_approvals=0)
    daybook.run_tomorrow()
    decisions.retry(daybook.reviews()[0], daybook.person("ana"), "with the next", fold=True)
    channels[0].is_member = is_readable
    daybook.run_tomorrow()
    assert slack.times_posted("HighErrors") == told
    assert not Entry.objects.filter(pin__isnull=False).exists()


@pytest.mark.parametrize("extra_comes_first", [True, False])
def test_extra_editions_leave_a_question_its_three_scheduled_ones(daybook, slack, support, extra_comes_first):
    slack.say(support, "Who has the key?", ago=5 * HOUR)
    daybook.apply(sources=["slack:#support"])
    if extra_comes_first:
        daybook.run("--extra", "ops")
        daybook.wait(DAY)
    scheduled = []
    for _ in range(4):
        daybook.run()
        scheduled.append("the key" in slack.posts[-1].words)
        daybook.run("--extra", "ops"), daybook.run("--extra", "ops")
        daybook.wait(DAY)
    assert scheduled == [True, True, True, False]


def test_extra_edition_before_the_slot_does_not_take_a_pull_requests_day_or_week(daybook, slack, github):
    github.open_pull(github.add_repository("acme/api"), "Add retries", "ben", reviewers=["ada"], ago=HOUR)
    daybook.apply(sources=["github:acme/api"], reader={"github": "ada"})
    scheduled = []
    for _ in range(9):
        daybook.run()
        scheduled.append("Add retries" in slack.posts[-1].words)
        daybook.wait(DAY - HOUR)
        daybook.run("--extra", "ops")
        daybook.wait(HOUR)
    assert scheduled == [True] * 5 + [False, False, True, False]
