from collections import Counter
from pathlib import Path

import pytest
from django.db import connection

from briefs.operations import housekeeping
from ledger.models import Brief, Effect, Entry, Event, Follow, Item, Source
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
    kept = {effect.state for effect in Effect.objects.all() if "walrus" in f"{effect.rows}{effect.payload}"}
    assert Effect.objects.filter(state="superseded").exists()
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
    assert kept == {"a parent", "a new reply", "after the idle bookmark"}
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


@pytest.mark.parametrize("how", ["paused", "removed"])
def test_text_ahead_of_a_stopped_briefs_bookmark_is_kept(daybook, slack, support, memo, how):
    daybook.apply(*({"slug": slug, "sources": ["slack:#support"]} for slug in ("ops", "idle")))
    daybook.run()
    daybook.wait(HOUR)
    later = slack.say(support, "said meanwhile")
    if how == "paused":
        Brief.objects.filter(slug="idle").update(paused=True)
    else:
        Follow.objects.filter(brief__slug="idle").update(active=False)
    days_pass(daybook, "ops")
    assert (stored(memo), stored(later)) == (("", True), ("said meanwhile", False))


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
