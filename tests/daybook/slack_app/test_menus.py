import re

import pytest
from django.db import OperationalError

from briefs import snoozes
from briefs.compose.sections import Section
from briefs.models import Brief, Dismissal, Post
from daybook.models import Envelope, Request
from daybook.sandbox import visible_words
from daybook.slack_app import envelopes
from daybook.workers import page_tasks
from ledger.models import Door, Entry, Event
from tests.daybook.slack_app.conftest import control
from tests.driver import HOUR, MINUTE

QUESTION = "Can someone raise our staging quota?"
ESCALATION = "This is now a SEV1: checkout is down for all customers"


@pytest.fixture
def cyd(slack):
    return slack.add_person("Cyd")


@pytest.fixture
def asked(daybook, people, slack, support):
    """A question that the first edition has told."""
    ts = slack.say(support, QUESTION, ago=6 * HOUR)
    daybook.apply(sources=[f"slack:{support.id}"], watch=["walrus"])
    daybook.run()
    return slack.permalink(support, ts)


def next_edition(daybook):
    daybook.run_tomorrow()
    return daybook.slack.posts[-1].words


@pytest.mark.parametrize(("label", "words"), [("Done", "marked done"), ("Not useful", "marked not useful")])
def test_dismissed_line_shows_who_did_it_and_is_not_carried(daybook, slack, people, asked, cyd, label, words):
    frozen = Post.objects.values("payload", "rows").get()
    people.press(slack.posts[0], label, cyd, times=2)

    assert f"{words} by Cyd" in visible_words(people.now_shown(slack.posts[0]))
    assert f"{words} by cyd~slack" in daybook("explain", "ops", asked).output
    assert Post.objects.values("payload", "rows").get() == frozen
    assert Event.objects.filter(subject_type="item", door=Door.SLACK).count() == 1
    assert QUESTION in Dismissal.objects.get().item.text
    assert not slack.whispers
    assert "Nothing needs attention" in next_edition(daybook)


def test_undo_brings_the_menu_and_the_line_back(daybook, slack, people, asked, cyd):
    [post] = slack.posts
    people.press(post, "Done", cyd)
    marked = people.now_shown(post)
    people.press(post, "Undo", cyd)
    assert people.now_shown(post)["blocks"] == post.message["blocks"]
    assert QUESTION in next_edition(daybook)

    people.press(post, "Done", cyd)
    people.press(post, "Undo", cyd, as_seen=marked)
    assert "undone already" in people.last_whisper()
    assert QUESTION not in next_edition(daybook)


def test_snooze_until_next_week_ends_on_monday(daybook, slack, people, asked, cyd):
    people.press(slack.posts[0], "Snooze until next week", cyd)
    assert "snoozed by Cyd until Monday June 14" in visible_words(people.now_shown(slack.posts[0]))
    assert [QUESTION in next_edition(daybook) for _ in range(7)] == [False] * 6 + [True]


@pytest.mark.parametrize(
    ("presses", "returns"),
    [(["Snooze until tomorrow"], 1), (["Snooze", "Undo"], 0), (["Done"], 0), (["Snooze", "Undo", "Snooze"], 1)],
)
def test_line_that_is_told_once_returns_only_from_a_snooze(daybook, slack, people, support, cyd, presses, returns):
    slack.say(support, "the walrus memo", ago=HOUR)
    daybook.apply(sources=[f"slack:{support.id}"], watch=["walrus"])
    daybook.run()
    for label in presses:
        people.press(slack.posts[0], label, cyd)
    assert ["walrus" in next_edition(daybook) for _ in range(2)] == [returns, False]


def test_snooze_that_is_ended_on_the_site_leaves_the_post(daybook, slack, people, asked, cyd):
    people.press(slack.posts[0], "Snooze", cyd)
    snoozes.end(snoozes.asleep(Brief.objects.get()).get(), daybook.person("ada"))
    people.work()
    assert "Cyd" not in visible_words(people.now_shown(slack.posts[0]))


def test_dismissed_emergency_is_counted_with_the_name_until_it_is_over(daybook, slack, people, support, cyd):
    ts = slack.say(support, "SEV1: checkout is down for all customers", ago=HOUR)
    daybook.apply(sources=[f"slack:{support.id}"])
    daybook.run()
    people.press(slack.posts[0], "Not useful", cyd)
    for _ in range(2):
        words = next_edition(daybook)
        assert "1 urgent matter in #support is not over, but was marked not useful by Cyd" in words
        assert "checkout" not in words
    slack.say(support, "Resolved: checkout is back up.", cyd, thread_ts=ts)
    assert "urgent" not in next_edition(daybook)


def test_emergency_that_is_dismissed_again_after_an_undo_is_still_counted(daybook, slack, people, support, cyd):
    slack.say(support, "SEV1: checkout is down for all customers", ago=HOUR)
    daybook.apply(sources=[f"slack:{support.id}"])
    daybook.run()
    for label in ("Snooze", "Undo", "Done"):
        people.press(slack.posts[0], label, cyd)
    assert "is not over, but was marked done by Cyd" in next_edition(daybook)


def test_undo_brings_back_a_line_that_stopped_being_urgent_meanwhile(daybook, slack, people, support, cyd):
    ts = slack.say(support, ESCALATION, ago=6 * HOUR)
    daybook.apply(sources=[f"slack:{support.id}"])
    daybook.run()
    people.press(slack.posts[0], "Done", cyd)
    slack.edit(support, ts, QUESTION)
    assert "Nothing needs attention" in daybook("run", "ops", "--dry-run").output
    assert "Nothing needs attention" in next_edition(daybook)
    people.press(slack.posts[0], "Undo", cyd)
    assert QUESTION in next_edition(daybook)


@pytest.mark.parametrize("label", ["Snooze until next week", "Done"])
def test_line_that_was_put_away_returns_when_it_becomes_urgent(daybook, slack, people, support, asked, cyd, label):
    people.press(slack.posts[0], label, cyd)
    slack.say(support, ESCALATION, thread_ts=Dismissal.objects.get().item.remote_id)
    daybook.run_tomorrow()
    assert Entry.objects.filter(effect=Post.objects.last(), section=Section.URGENT).exists()


def test_menu_from_before_a_line_became_urgent_cannot_hide_it(daybook, slack, people, support, asked, cyd):
    slack.edit(support, Entry.objects.get().item.remote_id, ESCALATION)
    daybook.run_tomorrow()
    people.press(slack.posts[0], "Done", cyd)
    daybook.run_tomorrow()
    assert Entry.objects.filter(effect=Post.objects.last(), section=Section.URGENT).exists()
    assert "has become urgent" in people.last_whisper()
    assert not Dismissal.objects.exists()


@pytest.mark.parametrize("standing", [{"is_restricted": True}, {"team_id": "T0OTHER"}, {"deleted": True}])
def test_only_full_members_may_use_a_menu(daybook, slack, people, asked, standing):
    people.press(slack.posts[0], "Done", slack.add_person("dov", **standing))
    assert "full members" in people.last_whisper()
    assert QUESTION in next_edition(daybook)


def test_menu_in_a_private_channel_is_for_its_members(daybook, slack, people, asked, cyd):
    daybook.destination.is_private = True
    people.press(slack.posts[0], "Done", cyd)
    assert "who can see this post" in people.last_whisper()
    daybook.destination.members.append(cyd)
    people.press(slack.posts[0], "Done", cyd)
    assert Dismissal.objects.count() == 1


def test_values_that_the_post_never_had_are_refused(daybook, slack, people, asked, cyd):
    daybook.run_tomorrow()
    first, second = slack.posts
    forged = [control(second.message, "Done").value, "done:", "erase:1", f"done:{'9' * 40}", "undo:1", "done:1\0"]
    for value in forged:
        people.press(first, "Done", cyd, value=value)
    people.press(first, "Done", cyd, as_seen=second.message | {"ts": first.ts})
    assert len(slack.whispers) == len(forged) + 1
    assert not Dismissal.objects.exists()


def test_second_person_is_told_who_was_first(slack, people, asked, cyd):
    [post] = slack.posts
    people.press(post, "Done", cyd)
    people.press(post, "Snooze", slack.add_person("eve"), as_seen=post.message)
    assert "already marked done by Cyd" in people.last_whisper()


def test_name_stays_text(slack, people, asked):
    people.press(slack.posts[0], "Done", slack.add_person("<!channel> *x* " * 20))
    assert "<!channel" not in str(people.now_shown(slack.posts[0]))


def test_marked_post_whose_answer_was_lost_is_still_found_by_its_key(daybook, slack, people, support, cyd):
    slack.say(support, QUESTION, ago=6 * HOUR)
    daybook.apply(sources=[f"slack:{support.id}"])
    slack.drops_metadata, slack.history_lag = True, 10 * MINUTE
    slack.on("chat.postMessage").apply().hang_up()
    daybook.run()
    people.press(slack.posts[0], "Done", cyd)
    assert daybook.edition()[0] == "uncertain"
    daybook.wait(HOUR)
    daybook.run()
    assert daybook.edition() == ("confirmed", "read_back")
    assert QUESTION not in next_edition(daybook)


def test_press_outlasts_an_outage_of_slack(daybook, slack, people, asked, cyd):
    slack.on("users.info", times=2).html(503)
    slack.on("chat.update").html(503)
    people.press(slack.posts[0], "Done", cyd)
    for _ in range(2):
        assert "Cyd" not in visible_words(people.now_shown(slack.posts[0]))
        daybook.wait(MINUTE)
        people.work()
    assert "Cyd" in visible_words(people.now_shown(slack.posts[0]))
    assert Envelope.objects.get().body == {}


def test_press_that_cannot_be_stored_is_not_acknowledged(slack, people, asked, cyd, monkeypatch):
    def fail(key, press):
        raise OperationalError("disk full")

    monkeypatch.setattr(envelopes, "store", fail)
    monkeypatch.setattr("daybook.sandbox.slack.socket_mode.ACKNOWLEDGE_WITHIN", 0.3)
    [post] = slack.posts
    assert not slack.sockets.press(post.channel, post.message, control(post.message, "Done"), cyd)


@pytest.mark.parametrize("text", ["a{}", "<{}> & " * 60])
def test_many_lines_with_menus_and_marks_keep_within_slacks_limits(daybook, slack, people, support, text):
    for number in range(120):
        slack.say(support, text.replace("{}", str(number)), ago=HOUR)
    daybook.follow_all(support, max_lines=50)
    daybook.run()
    post, reply = slack.posts
    for page in post, reply:
        lines = [block for block in page.message["blocks"] if "•" in str(block)]
        assert len(lines) > 8
        assert all("accessory" in block for block in lines)
    people.press(reply, "Done", slack.add_person("n" * 80))
    assert "marked done" in visible_words(people.now_shown(reply))


def test_warnings_have_no_menu(daybook, slack, people, support):
    support.is_member = False
    daybook.follow_all(support)
    daybook.run()
    assert "#support" in slack.posts[0].words
    assert not control(slack.posts[0].message, "")


def test_without_the_app_token_there_are_no_menus_and_doctor_says_so(daybook, slack, support):
    slack.say(support, QUESTION, ago=6 * HOUR)
    daybook.follow_all(support)
    daybook.run()
    assert not control(slack.posts[0].message, "")
    assert re.search("off .*SLACK_APP_TOKEN is not set", daybook("doctor").output)


def test_doctor_fails_on_a_bad_app_token_without_showing_it(daybook, settings):
    settings.SLACK_APP_TOKEN = "xapp-1-wrong"
    result = daybook("doctor")
    assert result.status
    assert "connections:write" in result.output
    assert "xapp-1-wrong" not in result.output


def test_owed_entries_are_still_deleted_in_one_statement_that_a_preview_may_make(db, django_assert_num_queries):
    with django_assert_num_queries(1) as made:
        Entry.objects.filter(state=Entry.State.OWED).delete()
    assert made[0]["sql"].startswith("DELETE")


def test_set_up_page_names_the_app_token_and_never_shows_it(daybook, slack, people, client):
    client.force_login(daybook.person("root", "admin").user)
    checks = client.post("/setup/").url
    page_tasks.perform(Request.objects.get().pk)
    page = client.get(checks).text
    assert "SLACK_APP_TOKEN=" in page
    assert "Menus and the Home tab work" in page
    assert slack.app_token not in page
