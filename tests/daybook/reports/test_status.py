from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from briefs.models import Brief
from daybook.reports.status import latest_editions, statuses
from tests.driver import DAY, HOUR, MINUTE, MONDAY


def status():
    return statuses(Brief.objects.all())[0]


def states():
    return [(source.name, source.state) for source in status().sources]


def test_each_source_has_its_own_state(daybook, slack, support):
    slack.add_channel("left", is_member=False)
    slack.add_channel("secret", is_private=True)
    daybook.apply(sources=["slack:#support", "slack:#left", "slack:#secret", "slack:#gone"])
    assert {state for _, state in states()} == {"new"}
    assert not status().needs_attention
    daybook.run()
    assert states() == [("#support", "covered"), *((name, "unreadable") for name in ["#left", "#secret", "#gone"])]
    gone = status().sources[-1]
    assert (gone.cursor, gone.bookmark) == (None, Brief.objects.get().follows.last().start)
    assert len(status().reviews) == 3


def test_a_wildcard_has_a_row_for_each_repository_and_follows_may_share_a_bookmark(daybook, github):
    github.add_repository("acme/api"), github.add_repository("acme/web")
    daybook.apply(sources=["github:Acme/*", "github:acme/web"])
    daybook.run()
    assert [(source.spelling, source.name, source.state) for source in status().sources] == [
        ("github:Acme/*", "acme/api", "covered"),
        ("github:acme/web", "acme/web", "covered"),
    ]


def test_two_spellings_of_one_channel_are_one_source(daybook, support):
    daybook.apply(sources=["slack:#support", f"slack:{support.id}"])
    daybook.run()
    assert [source.bookmark_id for source in status().sources] == [daybook.bookmark().pk]


def test_a_lost_span_and_a_move_back_count_as_behind(daybook, slack, support):
    daybook.apply(sources=[{"from": "slack:#support", "retention_days": 2}])
    daybook.run()
    daybook.person("root", "admin")
    back = (MONDAY - timedelta(hours=5)).isoformat()
    daybook("bookmark", "ops", "support", "--to", back, "--as", "root", "--reason", "again", "--yes")
    assert states() == [("#support", "behind")]
    daybook.run_tomorrow()
    assert states() == [("#support", "covered")]
    daybook.wait(5 * DAY)
    daybook.run()
    assert states() == [("#support", "behind")]


def test_the_schedule_shows_overdue_missed_and_late_slots(daybook, support):
    daybook.follow_all(support)
    daybook.run()
    daybook.wait(3 * DAY + 40 * MINUTE)
    assert status().schedule.is_overdue
    daybook.run()
    plan = status().schedule
    assert (plan.is_overdue, plan.missed, plan.late_by // timedelta(minutes=1)) == (False, 2, 40)
    assert (plan.last_slot.day, plan.next_slot.day) == (10, 11)


def test_only_the_latest_editions_are_loaded_newest_first(daybook, support):
    daybook.follow_all(support)
    daybook.run(), daybook.run_tomorrow(), daybook.run_tomorrow()
    assert [edition.slot.day for edition in statuses(Brief.objects.all(), editions=2)[0].editions] == [9, 8]


def test_the_number_of_queries_does_not_grow(daybook, slack):
    channels, counts = [slack.add_channel(f"room-{n}", is_member=n != 1) for n in range(4)], []
    slack.say(channels[0], "hello", ago=HOUR)
    for size in (2, 4):
        sources = [f"slack:{channel.id}" for channel in channels[:size]]
        daybook.apply(*({"slug": f"brief-{n}", "sources": sources} for n in range(size)))
        daybook.run()
        with CaptureQueriesContext(connection) as queries:
            assert len(statuses(Brief.objects.all())) == size
        counts.append(len(queries))
    assert counts[0] == counts[1]


@pytest.mark.parametrize("count", [1, 2, 3, 20])
def test_each_brief_has_its_own_latest_editions_however_few(daybook, support, count):
    old, young, unborn = ({"slug": slug, "sources": ["slack:#support"]} for slug in ("old", "young", "unborn"))
    daybook.apply(old)
    daybook.run()
    daybook.run_tomorrow()
    daybook.apply(old, young)
    daybook.run_tomorrow()
    daybook.apply(old, young, unborn)
    briefs = list(Brief.objects.all())
    found = latest_editions([brief.pk for brief in briefs], count)
    assert [len(found[brief.pk]) for brief in briefs] == [min(count, 3), 0, 1]
    for brief in briefs:
        assert [edition.id for edition in found[brief.pk]] == [one.pk for one in brief.editions.order_by("-pk")[:count]]
