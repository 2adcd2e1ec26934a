from datetime import timedelta

import pytest

from ledger import clock
from ledger.errors import Refused
from ledger.models import Entry
from reconciliation import bookmark_moves
from tests.driver import DAY, HOUR


@pytest.fixture
def move(daybook):
    root = daybook.person("root", "admin")

    def to(ago, by=root):
        mark = daybook.bookmark()
        return bookmark_moves.move(mark, clock.now() - timedelta(seconds=ago), mark.time, by, "on purpose")

    return to


def test_back_reads_the_span_again_and_judges_only_its_skipped_items(daybook, slack, support, move):
    slack.say(support, "far back", thread_ts=slack.say(support, "topic", ago=60 * DAY), ago=40 * DAY)
    slack.say(support, "before the span", ago=50 * DAY)
    slack.say(support, "was muted", ago=HOUR)
    slack.say(support, "was told", ago=HOUR)
    daybook.follow_all(support, mute=["muted"])
    daybook.run()
    daybook.follow_all(support)
    assert move(45 * DAY).reported == 1
    assert daybook.run("--extra", "ops") == 0
    told = [slack.times_posted(words) for words in ("far back", "was muted", "was told", "before the span")]
    assert told == [1, 1, 1, 0]
    assert daybook.bookmark().time.timestamp() > slack.now() - HOUR


def test_back_past_retention_opens_a_gap(daybook, support, move):
    daybook.apply(sources=[{"from": "slack:#support", "retention_days": 7}])
    daybook.run()
    move(10 * DAY)
    assert daybook.run("--extra", "ops") == 3
    [review] = daybook.reviews()
    assert (review.gap.end - review.gap.start).days == 3


def test_move_leaves_other_briefs_alone(daybook, slack, support, move):
    slack.say(support, "older", ago=3 * DAY)
    sources = [{"from": "slack:#support", "include": "all"}]
    daybook.apply({"sources": sources}, {"slug": "two", "sources": sources})
    daybook.run()
    move(5 * DAY)
    daybook.run_tomorrow()
    assert slack.times_posted("older") == 1


def test_forward_writes_off_what_is_read_later_and_back_undoes_that(daybook, slack, support, move):
    daybook.follow_all(support)
    daybook.run()
    daybook.wait(3 * DAY)
    slack.say(support, "backlog", ago=2 * DAY)
    move(DAY)
    daybook.run()
    assert (slack.times_posted("backlog"), Entry.objects.get().decided_by.username) == (0, "root")
    move(3 * DAY)
    daybook.run_tomorrow()
    assert slack.times_posted("backlog") == 1


def test_forward_writes_off_owed_entries_and_gaps(daybook, slack, support, news, move, ana):
    for n in range(150):
        slack.say(support, f"filler {n} " * 10, ago=5 * HOUR)
    news()
    daybook.run()
    support.is_member = False
    daybook.run_tomorrow()
    owed = Entry.objects.filter(state="owed").count()
    plan = move(0)
    assert (plan.owed, plan.gaps) == (owed, 1) != (0, 1)
    assert (daybook.bookmark().time, daybook.reviews()) == (plan.to, [])


def test_move_never_passes_a_held_entry(doubt, move):
    doubt()
    with pytest.raises(Refused, match="held"):
        move(0)


def test_move_is_for_admins_and_never_into_the_future(daybook, news, move, ana):
    news()
    daybook.run()
    with pytest.raises(Refused, match="admin"):
        move(HOUR, by=ana)
    with pytest.raises(Refused, match="future"):
        move(-HOUR)


def test_move_is_refused_if_the_bookmark_moved_since_the_preview(daybook, news):
    news()
    daybook.run()
    plan = bookmark_moves.preview(daybook.bookmark(), clock.now() - timedelta(days=2))
    daybook.run_tomorrow()
    with pytest.raises(Refused, match="moved since"):
        bookmark_moves.move(plan.bookmark, plan.to, plan.was, daybook.person("root", "admin"), "on purpose")
