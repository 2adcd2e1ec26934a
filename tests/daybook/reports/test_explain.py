from datetime import timedelta

import pytest

from briefs.models import Brief
from daybook.reports.explain import explain
from ledger.errors import Refused
from reconciliation import bookmark_moves, decisions
from tests.driver import DAY, HOUR, MONDAY


@pytest.fixture
def story(slack, support):
    return lambda ts, channel=support: explain(Brief.objects.get(), slack.permalink(channel, ts))


def test_each_fate_of_a_message_is_told(daybook, slack, support, story):
    other = slack.add_channel("other")
    flagged = slack.say(support, "an incident", ago=HOUR)
    muted = slack.say(support, "standup incident", ago=HOUR)
    plain = slack.say(support, "good morning", ago=HOUR)
    old = slack.say(support, "an old incident", ago=3 * DAY)
    daybook.apply(sources=[f"slack:{support.id}"], watch="incident", mute="standup")
    assert story(flagged).latest.answer == "not_read"
    daybook.run()
    daybook.wait(HOUR)
    later = slack.say(support, "a later incident")
    answers = [story(ts).latest.answer for ts in (flagged, muted, plain, old, later)]
    assert answers == ["reported", "skipped", "no_rule", "before_start", "not_read"]
    assert daybook.destination.id in story(flagged).latest.link
    assert "standup" in story(muted).latest.sentence
    assert "good morning" in story(plain).caption
    assert story(slack.say(other, "elsewhere"), other).latest.answer == "not_followed"
    assert story(slack.say(support, "never read", ago=3 * HOUR)).latest.answer == "not_found"


def test_a_message_is_held_then_owed_or_written_off(daybook, slack, support, story):
    ts = slack.say(support, "in doubt", ago=HOUR)
    daybook.follow_all(support, repost_approvals=0)
    slack.on("chat.postMessage", times=2).hang_up()
    daybook.run()
    ada, [review] = daybook.person("ada"), daybook.reviews()
    assert (story(ts).latest.answer, story(ts).latest.review_id) == ("held", review.pk)
    decisions.retry(review, ada, "fold it", fold=True)
    assert story(ts).latest.answer == "owed"
    daybook.run_tomorrow()
    decisions.mark_unrecoverable(daybook.reviews()[0], ada, "too late")
    assert story(ts).latest.sentence.startswith("Written off by ada")


def test_a_gap_is_named_and_then_whoever_closed_it(daybook, slack, support, story):
    daybook.follow_all(support)
    daybook.run()
    daybook.wait(DAY)
    ts, support.is_member = slack.say(support, "unread", ago=HOUR), False
    daybook.run()
    [review] = daybook.reviews()
    assert (story(ts).latest.answer, story(ts).latest.review_id) == ("in_gap", review.pk)
    decisions.confirm(review, daybook.person("ada"), "read it myself")
    assert "checked some other way by ada: read it myself" in story(ts).latest.sentence


def test_a_move_forward_names_who_made_it_before_and_after_the_read(daybook, slack, support, story):
    daybook.follow_all(support)
    daybook.run()
    daybook.wait(3 * DAY)
    ts, mark = slack.say(support, "backlog", ago=2 * DAY), daybook.bookmark()
    bookmark_moves.move(mark, MONDAY + timedelta(days=2), mark.time, daybook.person("root", "admin"), "holiday")
    assert "written off by root: holiday" in story(ts).latest.sentence
    daybook.run()
    assert story(ts).latest.sentence.startswith("Written off by root")


def test_a_private_channels_text_is_not_shown_to_a_brief_that_may_not_post_it(daybook, slack, story):
    secret = slack.add_channel("secret", is_private=True)
    ts = slack.say(secret, "salaries", ago=HOUR)
    daybook.follow_all(secret)
    daybook.run()
    assert story(ts, secret).latest.answer == "in_gap"
    assert "salaries" not in repr(story(ts, secret))


def test_a_pull_request_has_its_earlier_fates_too(daybook, github):
    pull = github.open_pull(github.add_repository("acme/api"), "Add retries", "eli", reviewers=["ada"], ago=HOUR)
    daybook.apply(sources=["github:acme/*"], reader={"github": "ada"})
    assert explain(Brief.objects.get(), pull.url).latest.answer == "not_read"
    daybook.run(), daybook.run_tomorrow()
    told = explain(Brief.objects.get(), f"{pull.url}/files")
    assert "still waiting" in told.latest.sentence
    assert [step.answer for step in told.earlier] == ["reported"]


@pytest.mark.parametrize("link", ["", "hello", "https://acme.slack.com/archives/C0123456789", "http://[", "a\x00b"])
def test_anything_but_a_link_to_an_item_is_refused(link):
    with pytest.raises(Refused, match="not a link"):
        explain(Brief(), link)


def test_a_channel_that_is_followed_by_name_is_not_read_yet_before_the_first_run(daybook, slack, support, story):
    daybook.apply(sources=["slack:#support"])
    told = story(slack.say(support, "early", ago=HOUR)).latest
    assert (told.answer, "if it is in slack:#support" in told.sentence) == ("not_read", True)


def test_a_respelt_channel_is_still_followed_and_a_removed_one_is_not(daybook, slack, support, story):
    daybook.follow_all(support)
    daybook.run()
    daybook.wait(HOUR)
    ts = slack.say(support, "later")
    daybook.apply(sources=["slack:#support"])
    assert story(ts).latest.answer == "not_read"
    daybook.follow_all(slack.add_channel("other"))
    assert story(ts).latest.answer == "not_followed"


@pytest.mark.parametrize("source", ["github:acme/api", "github:acme/*"])
def test_a_renamed_repository_is_known_by_both_names(daybook, github, source):
    pull = github.open_pull(github.add_repository("acme/api"), "Add retries", "eli", reviewers=["ada"], ago=HOUR)
    old_link = pull.url
    daybook.apply(sources=[source], reader={"github": "ada"})
    daybook.run()
    github.rename("acme/api", "acme/core")
    daybook.run_tomorrow()
    for link in (old_link, old_link.replace("acme/api", "acme/core")):
        told = explain(Brief.objects.get(), link)
        assert (told.latest.answer, told.source) == ("reported", "acme/core")


def test_a_change_of_the_rules_is_advised_only_where_it_would_help(daybook, slack, support, story):
    muted, plain = (slack.say(support, text, ago=HOUR) for text in ("standup", "good morning"))
    notice = slack.say(support, "joined", subtype="channel_join", ago=HOUR)
    young = slack.say(support, "Who has the key?", ago=HOUR)
    daybook.apply(sources=["slack:#support"], mute="standup")
    daybook.run()
    assert "change mute" in story(muted).advice
    assert "watch word" in story(plain).advice
    assert (story(notice).advice, story(young).advice) == ("", "")
    daybook.follow_all(support)
    assert (story(muted).advice, story(plain).advice) == ("", "")


@pytest.mark.parametrize("state", ["paused", "archived"])
def test_a_brief_that_stands_still_says_so(daybook, slack, support, state):
    daybook.follow_all(support, **{state: True})
    assert f"ops is {state}" in daybook("explain", "ops", slack.permalink(support, slack.say(support, "hi"))).output


def test_a_word_that_is_muted_on_the_source_is_to_be_changed_there(daybook, slack, support, story):
    muted = slack.say(support, "standup", ago=HOUR)
    daybook.apply(sources=[{"from": "slack:#support", "mute": ["standup"]}])
    daybook.run()
    assert story(muted).advice.endswith("change mute on the source.")
