import pytest

from ledger.models import Gap, Source
from reconciliation import decisions
from tests.driver import DAY, HOUR, MINUTE


@pytest.fixture
def gap(daybook, slack, support):
    """Read on Monday, unreadable on Tuesday."""
    daybook.follow_all(support, when_quiet="silent")
    daybook.run()
    slack.say(support, "unseen", ago=-HOUR)
    support.is_member = False
    assert daybook.run_tomorrow() == 3
    [review] = daybook.reviews("coverage_gap")
    return review


def test_unread_source_is_no_quiet_day_and_its_cursor_stays(daybook, slack, gap):
    assert "#support could not be read since Monday 09:00 (the bot is not in the channel)" in slack.posts[0].words
    assert Source.objects.get().cursor == daybook.bookmark().time == gap.gap.start
    assert gap.gap.advice == "type /invite @daybook in #support"


def test_cause_that_goes_on_keeps_one_review_which_closes_itself(daybook, slack, support, gap):
    daybook.run_tomorrow()
    assert daybook.reviews() == [gap]
    support.is_member = True
    daybook.wait(HOUR)
    daybook.work()
    assert (daybook.reviews(), Gap.objects.get().state) == ([], "covered")
    daybook.run_tomorrow()
    assert slack.times_posted("unseen") == 1


def test_retry_reads_the_span_now(daybook, support, gap, ana):
    support.is_member = True
    decisions.retry(gap, ana, "invited it")
    assert daybook.run() == 0


@pytest.mark.parametrize(
    ("decide", "state"), [(decisions.confirm, "checked"), (decisions.mark_unrecoverable, "written_off")]
)
def test_bookmark_passes_a_gap_that_a_person_closed(daybook, slack, gap, ana, decide, state):
    decide(gap, ana, "looked by hand")
    closed = Gap.objects.get()
    assert (closed.state, closed.closed_by, daybook.bookmark().time) == (state, ana.user, closed.end)
    daybook.run_tomorrow()
    assert Gap.objects.get(state="open").start == closed.end


def test_source_that_fails_from_the_first_day_owes_every_day(daybook, slack):
    daybook.apply(sources=[{"from": "slack:#later", "include": "all"}])
    assert [daybook.run(), daybook.run_tomorrow(), daybook.run_tomorrow()] == [3, 3, 3]
    assert "#later could not be read" in slack.posts[0].words
    slack.say(slack.add_channel("later"), "from Sunday", ago=2 * DAY + 20 * HOUR)
    assert daybook.run_tomorrow() == 0
    assert slack.times_posted("from Sunday") == 1


def test_dead_token_moves_no_cursor_and_all_is_caught_up(daybook, slack, support):
    daybook.follow_all(support)
    daybook.run()
    cursor, slack.dead_token = Source.objects.get().cursor, True
    slack.say(support, "meanwhile")
    daybook.wait(DAY)
    result = daybook("run")
    assert (result.status, Source.objects.get().cursor) == (3, cursor)
    assert "SLACK_BOT_TOKEN" in result.output
    slack.dead_token = False
    assert daybook.run_tomorrow() == 0
    assert slack.times_posted("meanwhile") == 1


def test_sources_with_one_cause_share_a_line_and_others_go_on(daybook, slack, support):
    left = [slack.add_channel(name, is_member=False) for name in ("one", "two")]
    slack.say(support, "readable", ago=MINUTE)
    daybook.follow_all(support, *left)
    daybook.run()
    words = slack.posts[0].words
    assert "#one and #two could not be read" in words
    assert "readable" in words
    assert "Read 1 of 3 sources through 09:00" in words


def test_nothing_of_an_unread_source_is_said_to_be_still_waiting(daybook, slack, support):
    slack.say(support, "Who has the key?", ago=5 * HOUR)
    daybook.apply(sources=["slack:#support"])
    daybook.run()
    support.is_member = False
    daybook.run_tomorrow()
    support.is_member = True
    daybook.run_tomorrow()
    assert ["still waiting" in post.words for post in slack.posts] == [False, False, True]


def test_source_taken_out_and_put_back_keeps_its_bookmark(daybook, slack, support, gap):
    daybook.follow_all(slack.add_channel("other"))
    assert daybook.run_tomorrow() == 0
    support.is_member = True
    daybook.apply(sources=[{"from": "slack:#support", "include": "all"}])
    assert daybook.run_tomorrow() == 0
    assert slack.times_posted("unseen") == 1
