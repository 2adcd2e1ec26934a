import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from django.db import connection

from briefs.models import Post
from daybook.workers import housekeeping
from ledger import erasing
from ledger.models import Entry, Event, Gap, Item, Source
from tests.driver import DAY, HOUR, MONDAY


@pytest.fixture(autouse=True)
def memo(slack, support, daybook, settings):
    settings.DAYBOOK_KEEP_TEXT_DAYS = 2
    return slack.say(support, "the walrus memo", ago=HOUR)


def stored(memo):
    return Item.objects.values_list("text", "is_erased").get(remote_id=memo)


def days_pass(daybook, *slugs):
    for _ in range(3):
        daybook.wait(DAY)
        daybook.run(*slugs)


def test_old_text_is_erased_and_stays_so_while_its_fate_is_kept(daybook, slack, support, memo):
    daybook.follow_all(support)
    daybook.run()
    daybook.run_tomorrow()
    assert stored(memo) == ("the walrus memo", False)
    days_pass(daybook)
    assert stored(memo) == ("", True)
    assert Entry.objects.get(item__remote_id=memo).state == "reported"
    assert slack.times_posted("walrus") == 1


@pytest.mark.skipif(connection.vendor != "sqlite", reason="about SQLite's files")
def test_erased_text_is_in_no_file(daybook, support, memo):
    daybook.apply(sources=["slack:#support"])  # it earns no line, so no edition keeps it
    daybook.run()
    database = Path(connection.settings_dict["NAME"])

    def on_disk():
        return any(b"walrus memo" in file.read_bytes() for file in database.parent.glob(f"{database.name}*"))

    assert on_disk()
    days_pass(daybook)
    assert not on_disk()


def test_edition_that_was_never_posted_loses_its_text(daybook, slack, support):
    daybook.follow_all(support)
    slack.on("chat.postMessage").error("not_in_channel")
    daybook.run()
    days_pass(daybook)
    kept = {effect.state for effect in Post.objects.all() if "walrus" in f"{effect.rows}{effect.payload}"}
    assert Post.objects.filter(state="superseded").exists()
    assert kept == {"confirmed"}


@pytest.mark.parametrize("batch", [1, 2000])
def test_each_source_is_erased_up_to_its_own_limit_and_audited(daybook, slack, support, memo, monkeypatch, batch):
    monkeypatch.setattr("ledger.erasing.BATCH", batch)
    other, held = slack.add_channel("other"), slack.add_channel("held")
    sources = ["slack:#support", "slack:#other", "slack:#held"]
    parent = slack.say(other, "a parent", ago=HOUR)
    for channel, text in [(other, "one"), (other, "two"), (held, "three")]:
        slack.say(channel, text, ago=2 * HOUR)
    daybook.apply({"slug": "ops", "sources": sources}, {"slug": "idle", "sources": ["slack:#held"]})
    daybook.run()
    daybook.wait(HOUR)
    slack.say(held, "after the idle bookmark")
    daybook.wait(4 * DAY)
    slack.say(other, "a new reply", thread_ts=parent, ago=HOUR)
    daybook.run("ops")
    kept = set(Item.objects.filter(is_erased=False).values_list("text", flat=True))
    assert kept == {"a parent", "a new reply", "after the idle bookmark"}  # that brief is late, but not stopped
    counts = Counter()
    for event in Event.objects.filter(action="text_erased", subject_type="source", actor="Daybook"):
        counts[Source.objects.get(pk=event.subject_id).name] += event.detail["count"]
    assert counts == {"#support": 1, "#other": 2, "#held": 1}


def test_held_text_is_kept(daybook, slack, support, memo):
    daybook.follow_all(support)
    slack.on("chat.postMessage").hang_up()
    daybook.run()
    days_pass(daybook)
    assert stored(memo) == ("the walrus memo", False)


STOPS = {"paused": {"paused": True}, "archived": {"archived": True}, "removed": {"sources": ["slack:#daily"]}}
ALL = {"sources": [{"from": "slack:#support", "include": "all"}]}


def stop_one_of_two(daybook, slack, support, how):
    """Returns two messages that the stopped brief has not told, one a reply, and a function that starts it again."""
    slack.add_channel("other")
    ops, idle = {"sources": ["slack:#support"]}, ALL | {"slug": "idle", "destination": "slack:#other"}
    parent = slack.say(support, "topic", ago=2 * HOUR)
    daybook.apply(ops, idle)
    daybook.run()
    daybook.apply(ops, idle | STOPS[how])
    daybook.wait(HOUR)
    said = [slack.say(support, "said meanwhile"), slack.say(support, "replied meanwhile", thread_ts=parent)]
    days_pass(daybook)
    assert [stored(ts) for ts in said] == [("", True)] * 2
    return said, lambda: daybook.apply(ops, idle)


@pytest.mark.parametrize("how", STOPS)
def test_a_stopped_brief_keeps_no_text_and_reads_it_again_when_it_starts(daybook, slack, support, how):
    said, start = stop_one_of_two(daybook, slack, support, how)
    start()
    assert daybook.run_tomorrow() == 0
    assert [slack.times_posted(words) for words in ("said meanwhile", "replied meanwhile", "walrus")] == [1, 1, 1]
    daybook.run_tomorrow()
    assert [stored(ts) for ts in said] == [("", True)] * 2
    assert daybook("verify").status == 0


def test_erased_text_that_cannot_be_read_again_is_a_gap(daybook, slack, support):
    _, start = stop_one_of_two(daybook, slack, support, "paused")
    slack.retention = 2 * DAY
    start()
    assert daybook.run_tomorrow() == 3
    assert [(gap.kind, gap.bookmark.job.slug) for gap in Gap.objects.all()] == [("lost", "idle")]
    assert slack.times_posted("meanwhile") == 0


def test_erased_text_is_awaited_while_its_source_cannot_be_read(daybook, slack, support):
    _, start = stop_one_of_two(daybook, slack, support, "paused")
    start()
    support.is_member = False
    assert daybook.run_tomorrow() == 3
    support.is_member = True
    assert daybook.run_tomorrow() == 0
    assert slack.times_posted("said meanwhile") == 1


@pytest.mark.parametrize("how", STOPS)
def test_a_stopped_briefs_rejected_edition_keeps_no_text_and_loses_nothing(daybook, slack, memo, how):
    daybook.apply(**ALL)
    slack.on("chat.postMessage", times=None).error("not_in_channel")
    daybook.run()
    daybook.apply(**ALL | STOPS[how])
    days_pass(daybook)
    assert stored(memo) == ("", True)
    assert "walrus" not in str(list(Post.objects.values("rows", "payload")))
    slack.heal()
    daybook.apply(**ALL)
    daybook.run_tomorrow()
    assert slack.times_posted("walrus") == 1


def test_a_paused_briefs_carried_question_is_erased_and_comes_back(daybook, slack, support):
    question = slack.say(support, "Who has the key?", ago=5 * HOUR)
    daybook.apply(sources=["slack:#support"])
    daybook.run()
    daybook.apply(sources=["slack:#support"], paused=True)
    days_pass(daybook)
    assert stored(question) == ("", True)
    daybook.apply(sources=["slack:#support"])
    assert daybook.run_tomorrow() == 0
    assert slack.times_posted("Who has the key?") == 2


def test_a_brief_that_may_not_show_a_private_source_keeps_none_of_its_text(daybook, support, memo):
    support.is_private = True
    daybook.follow_all(support)
    daybook.run()
    days_pass(daybook)
    assert stored(memo) == ("", True)


def test_an_edit_that_some_brief_has_not_judged_is_kept(daybook, slack, support, memo):
    daybook.apply(*({"slug": slug, "sources": ["slack:#support"]} for slug in ("ops", "idle")))
    daybook.run()
    slack.edit(support, memo, "the edited memo")
    days_pass(daybook, "ops")
    assert stored(memo) == ("the edited memo", False)


def test_a_bookmark_moved_back_fetches_erased_text_again(daybook, support, memo):
    daybook.follow_all(support)
    daybook.run()
    days_pass(daybook)
    daybook.person("root", "admin")
    to = MONDAY.replace(hour=1).isoformat()
    moved = daybook("bookmark", "ops", f"slack:{support.id}", "--to", to, "--as", "root", "--reason", "again", "--yes")
    assert moved.status == 0, moved.output
    daybook.work()
    daybook.wait(7 * HOUR)
    housekeeping.run()
    assert stored(memo) == ("the walrus memo", False)


def test_brief_resumed_after_months_tells_what_was_erased_meanwhile(daybook, slack, support):
    _, start = stop_one_of_two(daybook, slack, support, "paused")
    daybook.wait(120 * DAY)
    daybook.run()
    start()
    assert daybook.run_tomorrow() == 0
    assert [slack.times_posted(words) for words in ("said meanwhile", "replied meanwhile")] == [1, 1]


@pytest.mark.parametrize("how", STOPS)
def test_open_pull_request_keeps_its_title_only_while_somebody_reads_it(daybook, slack, github, how):
    github.open_pull(github.add_repository("acme/api"), "Feed the narwhal", ago=HOUR)
    brief = {"sources": [{"from": "github:acme/api", "include": "all"}]}
    daybook.apply(**brief)
    days_pass(daybook)
    assert Item.objects.filter(text="Feed the narwhal").exists()
    daybook.apply(**brief | STOPS[how])
    days_pass(daybook)
    assert not Item.objects.filter(text="Feed the narwhal").exists()
    daybook.apply(**brief)
    assert daybook.run_tomorrow() == 0
    assert "Feed the narwhal" in slack.posts[-1].words


@pytest.mark.skipif(connection.vendor != "sqlite", reason="about SQLite's locks")
def test_clearing_the_journal_does_not_wait_for_a_reader(daybook, support):
    def pragma(name):
        return connection.cursor().execute(f"PRAGMA {name}").fetchone()[0]

    if pragma("journal_mode") != "wal":
        pytest.skip("this SQLite has no safe write-ahead log")
    patience, seen = pragma("busy_timeout"), []
    with closing(sqlite3.connect(connection.settings_dict["NAME"], autocommit=False)) as reader:
        reader.execute("SELECT * FROM ledger_job").fetchall()
        daybook.follow_all(support)
        connection.connection.set_trace_callback(seen.append)
        erasing.clear_journal()
        connection.connection.set_trace_callback(None)
    assert seen[seen.index("PRAGMA wal_checkpoint(TRUNCATE)") - 1] == "PRAGMA busy_timeout=100"
    assert pragma("busy_timeout") == patience


def test_question_whose_answer_was_erased_is_not_told_as_unanswered(daybook, slack, support):
    ana, bo = slack.add_person("ana"), slack.add_person("bo")
    asked = slack.say(support, "Where is the staging password kept?", ana, ago=6 * HOUR)
    slack.say(support, "It is in the vault.", bo, ago=5 * HOUR, thread_ts=asked)
    daybook.apply(sources=["slack:#support"])
    for _ in range(5):
        daybook.run_tomorrow()
        slack.say(support, "+1", slack.add_person("cy"), thread_ts=asked)
    assert Item.objects.filter(thread=asked, is_erased=True).exists()
    assert slack.times_posted("staging password") == 0
