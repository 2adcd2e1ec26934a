import sqlite3
from contextlib import closing
from threading import Event

import pytest
from django.contrib.auth.models import User
from django.db import OperationalError, connection

from briefs import parallel
from briefs.connectors.slack.judging import Judging
from briefs.models import Brief
from briefs.pipeline import collecting, preview
from briefs.pipeline.rehearsal import rehearsal
from ledger import write_queue
from ledger.models import Entry, Item, Source
from ledger.transactions import writing
from tests.daybook.workers.processes import until
from tests.driver import HOUR

pytestmark = pytest.mark.skipif(connection.vendor != "sqlite", reason="about SQLite's one writer")


def other_process(file):
    """A connection that fails at once if it would have to wait."""
    return closing(sqlite3.connect(file, timeout=0, isolation_level=None))


def test_another_process_can_commit_in_the_middle_of_a_preview(daybook, slack, support, monkeypatch):
    slack.say(support, "a walrus", ago=HOUR)
    daybook.follow_all(support)
    file, gather = connection.settings_dict["NAME"], collecting.gather

    def gather_and_write(*args):
        material = gather(*args)
        with other_process(file) as other:
            other.execute("UPDATE briefs_brief SET title = 'Written meanwhile'")
        return material

    monkeypatch.setattr(collecting, "gather", gather_and_write)
    assert "a walrus" in str(preview.preview(Brief.objects.get()).post)
    assert (Brief.objects.get().title, Entry.objects.count()) == ("Written meanwhile", 0)


def test_rehearsal_cannot_change_the_real_database(daybook, slack, support):
    slack.say(support, "a walrus", ago=HOUR)
    daybook.follow_all(support)
    daybook.run()
    with rehearsal(Brief.objects.get().pk):
        assert Entry.objects.update(reason="rehearsed") == 1
        Item.objects.update(text="")
        with pytest.raises(OperationalError, match="readonly"):
            Brief.objects.update(title="Rehearsed")
    assert (Entry.objects.filter(reason="rehearsed").exists(), Item.objects.get().text) == (False, "a walrus")


def test_rules_run_unlocked_and_again_if_their_item_changes_meanwhile(daybook, slack, support, monkeypatch):
    slack.say(support, "a walrus", ago=HOUR)
    daybook.apply(sources=["slack:#support"], watch=["walrus"])
    verdict, judged = Judging.verdict, []

    def edited_meanwhile(self, item):
        if not judged:
            with other_process(connection.settings_dict["NAME"]) as other:
                other.execute(f"UPDATE {Item._meta.db_table} SET text = 'a seal'")
                other.execute(f"UPDATE {Source._meta.db_table} SET changes = changes + 1")
        judged.append(item.text)
        return verdict(self, item)

    monkeypatch.setattr(Judging, "verdict", edited_meanwhile)
    daybook.run()
    assert (judged, Entry.objects.count()) == (["a walrus", "a seal"], 0)


def test_busy_process_stands_back_until_a_waiting_writer_is_in(transactional_db, monkeypatch):
    monkeypatch.setattr(write_queue, "TURN", 0)
    monkeypatch.setattr(write_queue, "IDLE", 60)
    has_begun = Event()

    def long_row():
        with writing():
            has_begun.set()
            until(write_queue.is_anyone_waiting)
        with writing():
            return User.objects.exists()

    def plain_write():
        has_begun.wait()
        User.objects.create(username="ada")

    assert parallel.each(lambda work: work(), [long_row, plain_write])[0]
