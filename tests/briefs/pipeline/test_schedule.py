from datetime import UTC, date, datetime
from itertools import islice
from zoneinfo import ZoneInfo

import pytest

from ledger import schedule
from ledger.models import Run
from tests.driver import DAY, HOUR, MINUTE

NEW_YORK = ZoneInfo("America/New_York")


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def states():
    return list(Run.objects.order_by("slot").values_list("state", flat=True))


@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        ("30 1 * * *", "2027-11-07 04:00", ["2027-11-07 05:30", "2027-11-08 06:30"]),
        ("30 1 * * *", "2027-11-07 06:10", ["2027-11-08 06:30"]),
        ("30 * * * *", "2027-11-07 05:00", ["2027-11-07 05:30", "2027-11-07 07:30"]),
        ("30 2 * * *", "2027-03-14 05:00", ["2027-03-14 07:00", "2027-03-15 06:30"]),
    ],
    ids=["repeated hour", "from inside it", "hourly", "skipped hour"],
)
def test_local_time_fires_once_when_clocks_change(cron, after, expected):
    assert list(islice(schedule.slots_after(cron, NEW_YORK, utc(after)), len(expected))) == list(map(utc, expected))


def test_latest_slot_is_found_from_inside_the_repeated_hour():
    assert schedule.latest_slot("30 1 * * *", NEW_YORK, utc("2027-11-07 06:10")) == utc("2027-11-07 05:30")


def test_clock_waits_for_a_new_briefs_next_slot(daybook, slack, support):
    daybook.follow_all(support)
    daybook.work()
    assert not slack.posts
    daybook.wait(DAY)
    daybook.work()
    daybook.work()
    assert len(slack.posts) == 1


def test_downtime_gives_one_edition_and_records_the_missed_slots(daybook, slack, support):
    daybook.follow_all(support)
    daybook.run()
    slack.say(support, "on Monday", ago=-HOUR)
    daybook.wait(3 * DAY + 40 * MINUTE)
    daybook.work()
    assert states() == ["done", "missed", "missed", "done"]
    assert (len(slack.posts), slack.times_posted("on Monday")) == (2, 1)


def test_slots_before_an_edit_of_the_schedule_do_not_count(daybook, slack, support):
    daybook.follow_all(support)
    daybook.run()
    daybook.wait(3 * HOUR)
    daybook.follow_all(support, schedule="0 11 * * *")
    daybook.run()
    assert len(slack.posts) == 1


def test_day_off_is_skipped_and_covered_by_the_next_edition(daybook, slack, support):
    slack.say(support, "on Sunday", ago=20 * HOUR)
    daybook.follow_all(support, days_off=[date(2027, 6, 7)])
    daybook.run()
    daybook.run_tomorrow()
    assert (states(), slack.times_posted("on Sunday")) == (["skipped", "done"], 1)


def test_slots_of_a_pause_are_skipped_not_missed(daybook, slack, support):
    daybook.follow_all(support)
    daybook.run()
    daybook.follow_all(support, paused=True)
    slack.say(support, "during the pause")
    daybook.run_tomorrow()
    daybook.wait(DAY)
    daybook.follow_all(support)
    daybook.run()
    assert (states(), slack.times_posted("during the pause")) == (["done", "skipped", "done"], 1)


def test_clock_set_back_makes_no_read_look_fresh(daybook, slack, support):
    daybook.follow_all(support)
    daybook.run()
    daybook.wait(-HOUR)
    slack.say(support, "after the step", ago=MINUTE)
    daybook.run("--extra", "ops")
    assert slack.times_posted("after the step") == 1
