import re
import threading

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from slack_sdk import WebClient

from briefs import parallel
from briefs.models import Brief
from briefs.pipeline import judging, preview
from briefs.pipeline.candidates import Changes
from daybook.workers import agenda
from ledger.models import Bookmark, Entry, Follow, Read, Run, Source
from tests.driver import DAY, HOUR, MINUTE, MONDAY


def scans(slack, channel):
    return [call for call in slack.calls("conversations.history") if call.args["channel"] == channel.id]


def test_quiet_day_is_recorded_and_moves_the_bookmark(daybook, slack, support):
    daybook.follow_all(support, when_quiet="silent")
    assert daybook.run() == 0
    assert (slack.posts, daybook.edition()[0]) == ([], "quiet")
    assert daybook.bookmark().time == Source.objects.get().cursor


def test_briefs_due_together_share_one_read(daybook, slack, support):
    slack.say(support, "for all", ago=HOUR)
    sources = [{"from": "slack:#support", "include": "all"}]
    daybook.apply(*({"slug": f"b{n}", "sources": sources} for n in range(5)))
    assert daybook.run() == 0
    assert (slack.times_posted("for all"), len(scans(slack, support))) == (5, 1)


def test_the_clock_leaves_alone_a_run_that_the_command_has_taken_up(daybook, slack, support):
    handed_out = []

    def tick():
        handed_out.append(agenda.claim_due())
        connection.close()

    daybook.follow_all(support)
    slack.on("conversations.history").before(tick)
    assert (daybook.run(), handed_out) == (0, [[]])


def test_shared_load_of_changes_ends_when_the_source_changes(daybook, slack, support):
    ts = slack.say(support, "first words", ago=HOUR)
    daybook.follow_all(support)
    daybook.run()
    changes, mark = Changes(), daybook.bookmark()

    def texts(start=mark.start):
        return [item.text for item in changes.after(mark.source_id, 0, start, limit=10)[0]]

    assert (texts(), texts(start=MONDAY)) == (["first words"], [])
    slack.edit(support, ts, "second words")
    daybook.run_tomorrow()
    assert texts() == ["second words"]


@pytest.mark.parametrize("batch", [1, 2, 5])
def test_batches_pass_over_numbers_that_edits_have_left_empty(daybook, slack, monkeypatch, batch):
    monkeypatch.setattr(judging, "BATCH", batch)
    channels = [slack.add_channel(name) for name in ("one", "two")]
    daybook.apply(
        *({"slug": slug, "sources": ["slack:#one", "slack:#two"], "watch": [slug]} for slug in ("ops", "idle"))
    )
    daybook.run()
    said = [(channel, slack.say(channel, "draft", ago=-n - 1)) for channel in channels for n in range(4)]
    for text in ("second draft", "third draft", "idle hands"):
        daybook.wait(HOUR)
        daybook.run("--extra", "ops")
        for channel, ts in said:
            slack.edit(channel, ts, text)
    assert daybook.run("--extra", "idle") == 0
    assert slack.posts[-1].words.count("idle hands") == len(said)


def test_edits_in_more_sources_than_one_query_names_are_not_news(daybook, slack, monkeypatch):
    monkeypatch.setattr(judging, "UNION_TERMS", 2)
    channels = [slack.add_channel(f"c{n}") for n in range(5)]
    said = [slack.say(channel, "worth telling", ago=HOUR) for channel in channels]
    daybook.follow_all(*channels)
    daybook.run()
    for channel, ts in zip(channels, said, strict=True):
        slack.edit(channel, ts, "worth telling, edited")
    assert daybook.run_tomorrow() == 0
    assert [post.words.count("worth telling") for post in slack.posts] == [5, 0]


def test_brief_owes_nothing_from_before_its_own_start(daybook, slack, support):
    slack.say(support, "before the second brief", ago=HOUR)
    daybook.follow_all(support)
    daybook.run()
    daybook.wait(2 * DAY)
    daybook.follow_all(support, slug="two")
    daybook.run()
    assert slack.times_posted("before the second brief") == 1


def test_source_spelled_twice_is_told_once(daybook, slack, support):
    slack.say(support, "once", ago=HOUR)
    daybook.apply(
        sources=[{"from": spelling, "include": "all"} for spelling in ("slack:#support", f"slack:{support.id}")]
    )
    assert daybook.run() == 0
    assert slack.posts[0].words.count("once") == 1


def test_slow_source_does_not_delay_another_brief(daybook, slack, support):
    slow, posted, order = slack.add_channel("slow"), threading.Event(), []
    slack.on("conversations.history", lambda call: call.args["channel"] == slow.id).before(
        lambda: order.append(posted.wait(10))
    )
    slack.on("chat.postMessage").after(posted.set)
    daybook.apply({"slug": "a", "sources": ["slack:#slow"]}, {"slug": "b", "sources": ["slack:#support"]})
    assert daybook.run() == 0
    assert order == [True]


def test_workers_that_all_take_one_run_post_it_once(daybook, slack, support):
    slack.say(support, "once", ago=-HOUR)
    daybook.follow_all(support)
    daybook.wait(DAY)
    [(name, ids)] = agenda.claim_due()
    parallel.each(lambda _: agenda.perform(name, ids), range(4))
    daybook.wait(MINUTE)
    daybook.work()
    assert (len(slack.calls("chat.postMessage")), slack.times_posted("once")) == (1, 1)


def test_work_whose_task_was_lost_is_handed_out_again(daybook, slack, support):
    daybook.follow_all(support)
    daybook.wait(DAY)
    assert agenda.claim_due()
    assert not agenda.claim_due()
    daybook.wait(2 * MINUTE)
    daybook.work()
    assert len(slack.posts) == 1


def test_no_transaction_is_open_during_a_request(daybook, slack, support, monkeypatch):
    open_during, api_call = [], WebClient.api_call

    def watched(*args, **kwargs):
        open_during.append(connection.in_atomic_block)
        return api_call(*args, **kwargs)

    monkeypatch.setattr(WebClient, "api_call", watched)
    slack.say(support, "hello", slack.add_person("ana"), ago=HOUR)
    daybook.follow_all(support)
    preview.preview(Brief.objects.get())
    daybook.run()
    assert set(open_during) == {False}


def test_what_fits_nowhere_stays_owed_and_the_post_says_how_much(daybook, slack, support):
    for n in range(150):
        slack.say(support, f"item {n:03}", ago=10 * HOUR - n)
    daybook.follow_all(support)
    daybook.run()
    owed = Entry.objects.filter(state="owed")
    assert f"{owed.count()} more in a later edition" in slack.posts[0].words
    assert daybook.bookmark().time < owed.first().item.at
    daybook.run_tomorrow()
    assert [slack.times_posted(f"item {n:03}") for n in range(150)] == [1] * 150


@pytest.fixture
def read_ahead(daybook, slack, support):
    """A busy channel, read nine minutes before Tuesday's slot. Gives a question that is then unanswered."""
    daybook.apply(sources=["slack:#support"], watch=["outage"])
    daybook.run()
    Source.objects.update(is_busy=True)
    daybook.wait(DAY - 9 * MINUTE)
    question = slack.say(support, "Who has the key?", ago=6 * HOUR)
    daybook.work()
    Source.objects.update(is_busy=True)
    slack.requests.clear()
    return question


def test_top_up_finds_the_latest_without_a_rescan_or_moving_the_cursor(daybook, slack, support, read_ahead):
    cursor = Source.objects.get().cursor
    slack.say(support, "outage just now", ago=-5 * MINUTE)
    daybook.wait(9 * MINUTE)
    daybook.work()
    [scan] = scans(slack, support)
    assert float(scan.args["oldest"]) == pytest.approx(float(read_ahead), abs=1)
    assert not slack.calls("conversations.replies")
    assert Source.objects.get().cursor == cursor
    assert [slack.times_posted(words) for words in ("outage just now", "Who has the key?")] == [1, 1]


def test_top_up_drops_what_was_settled_since_the_read(daybook, slack, support, read_ahead):
    slack.say(support, "I do", slack.add_person("ana"), thread_ts=read_ahead)
    daybook.wait(9 * MINUTE)
    daybook.work()
    assert Read.objects.filter(purpose="top_up").exists()
    assert (len(slack.posts), slack.times_posted("Who has the key?")) == (2, 0)


def test_top_up_looks_up_one_by_one_what_its_page_cannot_reach(daybook, slack, support, read_ahead, monkeypatch):
    monkeypatch.setattr("briefs.connectors.slack.reader.TOP_UP_REACH", 0)
    slack.say(support, "I do", slack.add_person("ana"), thread_ts=read_ahead)
    daybook.wait(9 * MINUTE)
    daybook.work()
    assert [call.args["ts"] for call in slack.calls("conversations.replies")] == [read_ahead]
    assert (len(slack.posts), slack.times_posted("Who has the key?")) == (2, 0)


@pytest.mark.skipif(connection.vendor != "sqlite", reason="only SQLite plans for small tables as it does for large")
def test_no_query_of_a_read_goes_through_other_sources_items_or_entries(daybook, slack, support, read_ahead):
    slack.say(support, "Does anyone?", thread_ts=read_ahead)
    with CaptureQueriesContext(connection) as queries:
        for wait in (9 * MINUTE, DAY, 7 * DAY):
            daybook.wait(wait)
            daybook.work()
    assert set(Read.objects.values_list("purpose", flat=True)) >= {"forward", "top_up", "sweep"}
    for sql in {query["sql"] for query in queries if query["sql"].startswith(("SELECT", "UPDATE"))}:
        large = {"ledger_item", "ledger_entry", *re.findall(r'"ledger_(?:item|entry)" ([A-Z]\d+)', sql)}
        steps = [step.split() for *_, step in connection.connection.execute(f"EXPLAIN QUERY PLAN {sql}")]
        assert not large & {step[1] for step in steps if step[0] == "SCAN"}, sql


def test_rate_limit_on_a_second_look_does_not_hold_the_brief_up(daybook, slack, support, read_ahead, monkeypatch):
    monkeypatch.setattr("briefs.connectors.slack.reader.TOP_UP_REACH", 0)
    slack.on("conversations.replies").rate_limit(60)
    daybook.wait(9 * MINUTE)
    daybook.work()
    assert slack.times_posted("Who has the key?") == 1
    assert "catching up" not in slack.posts[-1].words


def test_preview_refuses_a_backlog_that_a_run_takes(daybook, slack, support, monkeypatch):
    monkeypatch.setattr(preview, "MOST_JUDGED", 2)
    for n in range(3):
        slack.say(support, f"item {n}", ago=HOUR)
    daybook.follow_all(support)
    refused = daybook("run", "--dry-run", "ops")
    assert (refused.status, "at most 2 items, and 3 wait" in refused.output) == (1, True)
    assert (Run.objects.exists(), daybook.run(), slack.times_posted("item 2")) == (False, 0, 1)


def test_preview_lists_once_both_what_is_new_and_what_was_looked_at_again(daybook, slack, support):
    slack.say(support, "Who has the key?", ago=MINUTE)
    daybook.apply(sources=["slack:#support"])
    daybook.run()
    daybook.wait(HOUR)
    slack.say(support, "lunch", ago=MINUTE)
    daybook.apply(sources=["slack:#support"], mute=["key", "lunch"])
    shown = preview.preview(Brief.objects.get())
    assert ([left.text for left in shown.left_out], shown.left_out_count) == (["“lunch”", "“Who has the key?”"], 2)


def test_preview_shows_what_is_left_out_and_keeps_nothing(daybook, slack, support):
    for text in ("outage now", "outage drill", "lunch"):
        slack.say(support, text, ago=HOUR)
    daybook.apply(sources=["slack:#support"], watch=["outage"], mute=["drill"])
    shown = preview.preview(Brief.objects.get())
    assert any("outage now" in row.text for row in shown.post)
    assert {left.text: left.reason for left in shown.left_out} == {
        "“lunch”": "no rule fits",
        "“outage drill”": "it has the muted words “drill”",
    }
    assert not any([slack.posts, Run.objects.exists(), Bookmark.objects.exists(), Follow.objects.get().resolved_at])
    daybook.run()
    assert slack.times_posted("outage now") == 1
