"""A brief owes from the moment a source is saved, less the 24 hours of a first look."""

import pytest

from tests.driver import DAY, HOUR


def say_daily(daybook, channel, days):
    for day in range(days):
        daybook.wait(DAY)
        daybook.slack.say(channel, f"said on day {day}", ago=2 * HOUR)


def times_told(slack, days):
    return [slack.times_posted(f"said on day {day}") for day in range(days)]


@pytest.mark.parametrize("options", [{"paused": True}, {"schedule": "0 9 * * 5"}, {}], ids=["paused", "weekly", "down"])
def test_a_late_first_run_loses_nothing(daybook, slack, support, options):
    slack.say(support, "too old", ago=DAY + HOUR)
    slack.say(support, "the night before", ago=DAY - HOUR)
    daybook.follow_all(support, **options)
    say_daily(daybook, support, 4)
    daybook.follow_all(support, **options | {"paused": False})

    assert daybook.run() == 0
    assert times_told(slack, 4) == [1, 1, 1, 1]
    assert (slack.times_posted("the night before"), slack.times_posted("too old")) == (1, 0)


def test_a_source_that_is_added_during_a_pause_is_owed_from_then(daybook, slack, support):
    sales = slack.add_channel("sales")
    daybook.follow_all(support)
    daybook.run()
    slack.say(sales, "before it was added")
    daybook.wait(2 * DAY)
    daybook.follow_all(support, sales, paused=True)
    say_daily(daybook, sales, 3)
    daybook.follow_all(support, sales)

    assert daybook.run() == 0
    assert (times_told(slack, 3), slack.times_posted("before it was added")) == ([1, 1, 1], 0)


def test_a_source_that_is_respelt_before_its_first_run_keeps_its_start(daybook, slack, support):
    daybook.apply(sources=["slack:#support"], paused=True)
    say_daily(daybook, support, 3)
    daybook.follow_all(support)

    assert (daybook.run(), times_told(slack, 3)) == (0, [1, 1, 1])
