from datetime import timedelta

import pytest

from briefs.connectors.slack import reader
from briefs.pipeline import reading
from ledger.models import Item, Read, Source
from tests.driver import DAY, HOUR, MINUTE


def history_of(channel):
    return lambda call: call.args.get("channel") == channel.id


def threads_fetched(slack):
    return [call.args["ts"] for call in slack.calls("conversations.replies")]


def test_first_read_owes_one_day(daybook, slack, support):
    slack.say(support, "too early", ago=DAY + MINUTE)
    slack.say(support, "in time", ago=DAY - MINUTE)
    daybook.follow_all(support)
    assert daybook.run() == 0
    assert (slack.times_posted("too early"), slack.times_posted("in time")) == (0, 1)


def test_channel_is_found_by_name_and_kept_through_a_rename(daybook, slack, support):
    daybook.apply(sources=[{"from": "slack:#Support", "include": "all"}])
    daybook.run()
    support.name = "helpdesk"
    slack.say(slack.add_channel("support"), "in the namesake")
    slack.say(support, "in the original")
    assert daybook.run_tomorrow() == 0
    assert "#helpdesk" in slack.posts[-1].words
    assert (slack.times_posted("in the original"), slack.times_posted("in the namesake")) == (1, 0)


@pytest.mark.parametrize("omits_cursors", [False, True])
def test_every_page_is_read(daybook, slack, support, omits_cursors):
    for n in range(11):
        slack.say(support, f"item {n:02}", ago=(n + 1) * MINUTE)
    slack.page_cap, slack.omits_cursors = 4, omits_cursors
    daybook.follow_all(support, max_lines=20)
    assert daybook.run() == 0
    assert [slack.times_posted(f"item {n:02}") for n in range(11)] == [1] * 11


@pytest.mark.parametrize(
    "body", [{"ok": True}, {"ok": True, "messages": [], "has_more": True}, {"ok": True, "messages": None}]
)
def test_incomplete_answer_is_no_empty_channel(daybook, slack, support, body):
    slack.on("conversations.history", history_of(support), times=None).answer(body)
    daybook.follow_all(support, when_quiet="silent")
    assert daybook.run() == 3
    assert "#support could not be read" in slack.posts[0].words
    assert Source.objects.get().cursor is None


def test_unfinished_window_resumes_where_it_stopped(daybook, slack, support):
    stamps = [slack.say(support, f"item {n}", ago=(n + 1) * MINUTE) for n in range(6)]
    slack.page_cap = 3
    slack.on("conversations.history", history_of(support), skip=1, times=None).html(503)
    daybook.follow_all(support)
    assert daybook.run() == 3
    assert slack.times_posted("item 2") == 1
    assert Source.objects.get().cursor is None
    slack.heal()
    slack.requests.clear()
    assert daybook.run_tomorrow() == 0
    assert next(filter(history_of(support), slack.calls("conversations.history"))).args["latest"] == stamps[2]
    assert [slack.times_posted(f"item {n}") for n in range(6)] == [1] * 6


def test_thread_that_always_fails_does_not_hide_newer_messages(daybook, slack, support):
    parent = slack.say(support, "cursed", ago=2 * HOUR)
    slack.say(support, "reply", thread_ts=parent, ago=HOUR)
    slack.on("conversations.replies", times=None).error("internal_error")
    daybook.follow_all(support)
    daybook.run()
    slack.say(support, "much newer", ago=-HOUR)
    assert [daybook.run_tomorrow(), daybook.run_tomorrow()] == [3, 3]
    assert slack.times_posted("much newer") == 1


def test_long_read_goes_in_steps(daybook, slack, support, monkeypatch):
    monkeypatch.setattr(reading, "STEP_SECONDS", 0)
    for n in range(40):
        slack.say(support, f"answer {n}", thread_ts=slack.say(support, "topic", ago=(n + 2) * MINUTE))
    slack.page_cap = 25
    daybook.apply(sources=["slack:#support"])
    assert daybook.run() == 0
    assert Item.objects.count() == 80
    assert len(threads_fetched(slack)) == 40


@pytest.mark.parametrize("cause", ["pauses", "steps"])
def test_long_thread_resumes_where_it_stopped(daybook, slack, support, monkeypatch, cause):
    parent = slack.say(support, "topic", ago=2 * HOUR)
    stamps = [slack.say(support, f"reply {n}", thread_ts=parent, ago=HOUR) for n in range(20)]
    slack.page_cap, slack.cursor_lifetime = 5, 0
    if cause == "steps":
        monkeypatch.setattr(reading, "STEP_SECONDS", 0)
    else:
        slack.on("conversations.replies", lambda _: len(threads_fetched(slack)) % 2 == 0, times=None).rate_limit(HOUR)
    daybook.follow_all(support)
    for _ in range(5):
        daybook.run()
        daybook.wait(HOUR + MINUTE)
        daybook.work()
    assert len(threads_fetched(slack)) == (4 if cause == "steps" else 7)
    assert Item.objects.filter(text__startswith="reply").count() == 20
    assert Item.objects.get(remote_id=parent).data["replies"] == 20

    slack.heal()
    slack.delete(support, stamps[7])
    assert daybook.run_tomorrow() == 0
    assert [item.remote_id for item in Item.objects.filter(text="")] == [stamps[7]]


def test_only_changed_threads_are_fetched_and_unchanged_rows_keep_their_number(daybook, slack, support):
    still, woken = (slack.say(support, topic, ago=3 * HOUR) for topic in ("still", "woken"))
    for parent in (still, woken):
        slack.say(support, "first", thread_ts=parent, ago=2 * HOUR)
    daybook.follow_all(support)
    daybook.run()
    before = dict(Item.objects.values_list("remote_id", "change"))
    slack.requests.clear()
    slack.say(support, "second", thread_ts=woken)
    daybook.run_tomorrow()
    assert threads_fetched(slack) == [woken]
    after = dict(Item.objects.values_list("remote_id", "change"))
    assert [ts for ts in before if before[ts] != after[ts]] == [woken]


def test_first_read_finds_a_new_reply_under_an_old_parent_and_fetches_no_idle_thread(daybook, slack, support):
    idle, woken = slack.say(support, "idle", ago=9 * DAY), slack.say(support, "woken", ago=20 * DAY)
    slack.say(support, "long ago", thread_ts=idle, ago=8 * DAY)
    slack.say(support, "just now", thread_ts=woken, ago=HOUR)
    daybook.follow_all(support)
    daybook.run()
    assert threads_fetched(slack) == [woken]
    assert slack.times_posted("just now") == 1


def test_active_thread_is_followed_after_its_parent_leaves_the_rescan(daybook, slack, support):
    parent = slack.say(support, "long-running", ago=30 * DAY)
    slack.say(support, "reply one", thread_ts=parent, ago=HOUR)
    daybook.follow_all(support)
    daybook.run()
    daybook.run_tomorrow()
    slack.say(support, "reply two", thread_ts=parent)
    daybook.run_tomorrow()
    assert "reply two" in slack.posts[-1].words


def test_weekly_sweep_finds_a_thread_that_woke_up(daybook, slack, support):
    parent = slack.say(support, "ancient", ago=200 * DAY)
    slack.say(support, "bystander", ago=100 * DAY)
    daybook.follow_all(support)
    daybook.run()
    slack.say(support, "it happened again", thread_ts=parent, ago=-HOUR)
    daybook.wait(5 * DAY)
    daybook.run_tomorrow()
    assert not slack.times_posted("it happened again")
    daybook.wait(DAY)
    daybook.run_tomorrow()
    assert slack.times_posted("it happened again") == 1
    assert not Item.objects.filter(text="bystander").exists()


def test_sweep_is_bounded_and_never_makes_a_source_behind(daybook, slack, support):
    for n in range(reader.SWEEP_PAGES * 2):
        slack.say(support, "old", ago=(100 + n) * DAY)
    daybook.follow_all(support)
    daybook.run()
    slack.page_cap = 1
    daybook.wait(7 * DAY)
    assert daybook.run_tomorrow() == 0
    assert Read.objects.get(purpose="sweep").finished_at is None

    slack.page_cap = 999
    daybook.wait(3 * DAY)
    daybook.run_tomorrow()
    sweep = Read.objects.get(purpose="sweep")
    assert sweep.finished_at
    assert sweep.source.sweep_due_at == sweep.started_at + timedelta(days=7)


def test_late_arrival_behind_the_cursor_is_found(daybook, slack, support):
    daybook.follow_all(support)
    daybook.run()
    slack.say(support, "arrived late", ago=5 * HOUR)
    daybook.run_tomorrow()
    assert slack.times_posted("arrived late") == 1


def test_reply_that_lags_behind_its_parent_is_fetched_again(daybook, slack, support):
    parent = slack.say(support, "topic", ago=2 * HOUR)
    slack.say(support, "lagging", thread_ts=parent, ago=HOUR)
    slack.on("conversations.replies").answer({"ok": True, "messages": [slack.message(support, parent)]})
    daybook.follow_all(support)
    daybook.run()
    daybook.run_tomorrow()
    assert slack.times_posted("lagging") == 1


def test_broadcast_reply_is_one_item(daybook, slack, support):
    slack.say(support, "to everyone", thread_ts=slack.say(support, "topic", ago=2 * DAY), broadcast=True, ago=HOUR)
    daybook.follow_all(support)
    daybook.run()
    daybook.run_tomorrow()
    assert slack.times_posted("to everyone") == 1


@pytest.mark.parametrize("loses_thread", [False, True])
def test_deleted_parent_does_not_fail_the_source(daybook, slack, support, loses_thread):
    parent = slack.say(support, "regretted", ago=2 * HOUR)
    slack.say(support, "still here", thread_ts=parent, ago=HOUR)
    slack.delete(support, parent)
    slack.loses_orphaned_threads = loses_thread
    daybook.follow_all(support)
    assert daybook.run() == 0
    assert (slack.times_posted("regretted"), slack.times_posted("still here")) == (0, not loses_thread)


def test_deletion_erases_the_text_of_a_message_and_of_a_reply(daybook, slack, support):
    parent = slack.say(support, "topic", ago=5 * HOUR)
    gone = [slack.say(support, "secret", ago=HOUR), slack.say(support, "secret", thread_ts=parent, ago=HOUR)]
    daybook.follow_all(support)
    daybook.run()
    for ts in gone:
        slack.delete(support, ts)
    daybook.run_tomorrow()
    assert [(item.text, item.data) for item in Item.objects.filter(remote_id__in=gone)] == [("", {"deleted": True})] * 2


def test_missing_message_is_not_deleted_by_a_window_that_is_not_whole(daybook, slack, support):
    stamps = [slack.say(support, f"item {n}", ago=(n + 1) * HOUR) for n in range(5)]
    daybook.follow_all(support)
    daybook.run()
    slack.delete(support, stamps[0])
    slack.page_cap = 2
    slack.on("conversations.history", history_of(support), skip=1, times=None).html(503)
    daybook.run_tomorrow()
    assert not Item.objects.filter(text="").exists()
    slack.heal()
    daybook.run_tomorrow()
    assert [item.remote_id for item in Item.objects.filter(text="")] == [stamps[0]]


def test_cursor_never_passes_the_sources_own_clock(daybook, slack, support):
    slack.skew = -2 * HOUR
    daybook.follow_all(support)
    daybook.run()
    assert Source.objects.get().cursor.timestamp() <= slack.now()
    slack.say(support, "by the slow clock")
    daybook.run_tomorrow()
    assert slack.times_posted("by the slow clock") == 1


def test_short_pause_is_waited_out(daybook, slack, support):
    slack.say(support, "worth waiting for", ago=HOUR)
    slack.on("conversations.history", history_of(support)).rate_limit(1)
    daybook.follow_all(support)
    assert daybook.run() == 0
    first, second, *_ = slack.calls("conversations.history")
    assert second.at - first.at >= 1
    assert slack.times_posted("worth waiting for") == 1


def test_long_pause_names_the_source_and_is_kept_by_later_work(daybook, slack, support):
    slack.say(support, "later", thread_ts=slack.say(support, "topic", ago=2 * HOUR), ago=HOUR)
    slack.on("conversations.replies").rate_limit(20 * MINUTE)
    daybook.follow_all(support)
    assert daybook.run() == 3
    assert "#support is still catching up" in slack.posts[0].words
    daybook.wait(10 * MINUTE)
    daybook.work()
    assert len(threads_fetched(slack)) == 1
    daybook.wait(30 * MINUTE)
    daybook.work()
    assert not daybook.reviews()


@pytest.mark.parametrize(
    "odd",
    [
        {"text": "nul \x00 and half a pair \ud83d"},
        {"text": None},
        {"text": {"not": "text"}, "blocks": 7},
        {"attachments": [None], "reactions": [{}]},
        {"subtype": "never_seen_before", "user": ["list"]},
        {"username": "nul\x00", "subtype": "bot_message", "latest_reply": 5},
        {"text": "&amp &#x; <@ <#|> <!> <|> <http://"},
    ],
    ids=str,
)
def test_one_odd_message_stops_no_other(daybook, slack, support, odd):
    plain = slack.message(support, slack.say(support, "plain", ago=HOUR))
    page = [plain, {"no": "ts"}, "junk", {"ts": f"{slack.now() - 2 * HOUR:.6f}", "user": "U0X", "text": "x"} | odd]
    slack.on("conversations.history", history_of(support)).answer({"ok": True, "messages": page})
    daybook.follow_all(support)
    assert daybook.run() == 0
    assert slack.times_posted("plain") == 1
    assert Item.objects.count() == 2


@pytest.mark.parametrize("mishap", [None, "pause", "outage"])
def test_page_that_is_fetched_ahead_costs_no_call_and_loses_nothing(daybook, slack, support, monkeypatch, mishap):
    monkeypatch.setattr(reader, "PAGE", 4)
    stamps = [slack.say(support, f"item {n:02}", ago=(n + 1) * MINUTE) for n in range(14)]
    slack.page_cap = 4
    if mishap == "pause":
        slack.on("conversations.history", history_of(support), skip=2).rate_limit(3600)
    elif mishap:
        slack.on("conversations.history", history_of(support), skip=2, times=2).html(503)
    daybook.follow_all(support, max_lines=20)
    daybook.run()
    assert Item.objects.count() == (8 if mishap else 14)
    bounds = [call.args["latest"] for call in slack.calls("conversations.history") if history_of(support)(call)]
    assert bounds[1:] == [stamps[3], stamps[7], *{None: [stamps[11]], "pause": [], "outage": [stamps[7]]}[mishap]]
    daybook.run_tomorrow()
    assert [slack.times_posted(f"item {n:02}") for n in range(14)] == [1] * 14
