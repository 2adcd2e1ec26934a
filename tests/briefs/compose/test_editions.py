"""Rules that show only in whole editions, or over several."""

import re

from tests.driver import DAY, HOUR

WEEKDAYS = "0 9 * * 1-5"


def lines(post):
    return [line for line in post.words.splitlines() if line.startswith("•")]


def test_pull_request_is_carried_for_five_days_then_weekly_then_only_counted(daybook, slack, github):
    github.open_pull(github.add_repository("acme/api"), "Add retries", "ben", reviewers=["ada"], ago=HOUR)
    daybook.apply(sources=["github:acme/api"], reader={"github": "ada"}, schedule=WEEKDAYS)
    daybook.run()
    for _ in range(21):
        daybook.run_tomorrow()
    told = [(post.words.splitlines()[0], line.rpartition(" · ")[2]) for post in slack.posts for line in lines(post)]
    assert told == [
        ("*Ops, Monday June 7*", "1 hour"),
        ("*Ops, Tuesday June 8*", "still waiting, 1 day"),
        ("*Ops, Wednesday June 9*", "still waiting, 2 days"),
        ("*Ops, Thursday June 10*", "still waiting, 3 days"),
        ("*Ops, Friday June 11*", "still waiting, 4 days"),
        ("*Ops, Monday June 14*", "still waiting, 5 days"),
        ("*Ops, Monday June 21*", "still waiting, 10 days"),
    ]
    assert "1 pull request idle for 20 days" in slack.posts[-1].words


def test_closed_pull_request_goes_without_comment(daybook, slack, github):
    pull = github.open_pull(github.add_repository("acme/api"), "Add retries", "ben", reviewers=["ada"])
    daybook.apply(sources=["github:acme/api"], reader={"github": "ada"})
    daybook.run()
    github.close(pull)
    daybook.run_tomorrow()
    assert [len(lines(post)) for post in slack.posts] == [1, 0]
    assert "Nothing needs attention." in slack.posts[1].words


def test_new_lines_come_before_carried_ones_and_then_the_oldest(daybook, slack, support):
    slack.say(support, "Carried?", ago=5 * HOUR)
    daybook.apply(sources=["slack:#support"], max_lines=2)
    daybook.run()
    daybook.wait(DAY)
    slack.say(support, "Newer?", ago=5 * HOUR)
    slack.say(support, "Older?", ago=6 * HOUR)
    daybook.run()
    assert [re.findall("“(.*?)”", post.words) for post in slack.posts[1:]] == [["Older?", "Newer?"], ["Carried?"]]


def test_sources_that_share_a_cause_share_a_warning_which_breaks_the_silence(daybook, slack):
    for name in ("one", "two"):
        slack.add_channel(name, is_member=False)
    slack.add_channel("three", is_private=True)
    daybook.apply(sources=["slack:#one", "slack:#two", "slack:#three"], when_quiet="silent")
    daybook.run()
    words = slack.posts[0].words
    assert sorted(re.findall(":warning: (.*) could not be read", words)) == ["#one and #two", "#three"]
    assert "Read 0 of 3 sources" in words
    assert not re.search("cursor|effect|entry|Nothing needs attention", words)
