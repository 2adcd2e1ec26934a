import json

import pytest
from django.core.management import load_command_class

from daybook.management.base import inert
from tests.driver import HOUR


def test_a_run_says_what_it_did_and_status_agrees(daybook, slack, support):
    daybook.follow_all(support)
    assert "2027-06-07 09:00 UTC is confirmed by the destination’s response" in daybook("run", "OPS").output
    assert "no new edition" in daybook("run").output
    assert "the extra edition" in daybook("run", "--extra", "ops").output
    assert "1 of 1 source covered" in daybook("status").output
    result = daybook("status", "--json")
    [brief] = json.loads(result.output)["briefs"]
    assert result.status == 0
    assert [(edition["slot"], edition["state"], edition["evidence"]) for edition in brief["editions"]] == [
        (None, "confirmed", "response"),
        ("2027-06-07T09:00:00Z", "confirmed", "response"),
    ]
    assert [(one["from"], one["state"], one["error"]) for one in brief["sources"]] == [
        (f"slack:{support.id}", "covered", None)
    ]


def test_an_unread_source_needs_attention_and_comes_with_advice(daybook, support):
    support.is_member = False
    daybook.follow_all(support)
    for result in (daybook("run"), daybook("status")):
        assert result.status == 3
        assert "#support could not be read" in result.output
        assert "/invite" in result.output
    [review] = json.loads(daybook("status", "--json").output)["reviews"]
    assert (review["id"], review["kind"], review["brief"]) == (daybook.reviews()[0].pk, "coverage_gap", "ops")


def test_a_pending_post_needs_attention_though_it_has_no_review(daybook, slack, support):
    daybook.follow_all(support)
    slack.on("chat.postMessage").rate_limit(600)
    assert (daybook.run(), daybook("status").status, daybook.reviews()) == (3, 3, [])


def test_a_dry_run_shows_the_overflow_and_what_was_left_out(daybook, slack, support):
    for age, words in enumerate(["standup notes", "second", "first"], 1):
        slack.say(support, words, ago=age * HOUR)
    daybook.follow_all(support, max_lines=1, mute="standup")
    output = daybook("run", "--dry-run", "ops").output
    places = [output.index(words) for words in ["first", "Past the cap", "second", "Left out", "standup notes"]]
    assert places == sorted(places)
    assert not slack.posts


def test_wrong_usage_and_an_unknown_slug_are_told_apart(daybook, support):
    daybook.follow_all(support)
    assert (daybook.run("--extra"), daybook.run("--dry-run"), daybook.run("opps")) == (2, 2, 1)
    assert "did you mean ops?" in daybook("run", "opps").output


def test_a_long_read_shows_progress(daybook, slack, support, monkeypatch):
    monkeypatch.setattr("daybook.management.progress.EVERY_SECONDS", 0.02)
    daybook.follow_all(support)
    slack.on("conversations.history").delay(0.5)
    assert "reading #support" in daybook("run").output


def test_text_from_a_source_cannot_act_on_the_terminal(daybook, slack, support):
    ts = slack.say(support, "look \x1b[2J\x9b0m here", ago=HOUR)
    support.name = "sup\x1b]0;port\x07"
    daybook.follow_all(support)
    for args in [("run", "--dry-run", "ops"), ("run",), ("status",), ("explain", "ops", slack.permalink(support, ts))]:
        assert not set("\x1b\x9b\x07") & set(daybook(*args).output)
    assert inert("a\rb\nc") == "a b\nc"


def test_refusal_in_a_shell_is_its_sentence_alone(daybook, capsys):
    with pytest.raises(SystemExit) as stop:
        load_command_class("daybook", "run").run_from_argv(["daybook", "run", "--dry-run"])
    assert (stop.value.code, capsys.readouterr().err) == (2, "--extra and --dry-run need the slug of a brief.\n")
