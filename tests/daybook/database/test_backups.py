import json
import sqlite3
from contextlib import closing

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command

from briefs.models import Tally
from daybook.database import backups
from ledger.models import Event
from tests.driver import HOUR


@pytest.fixture
def backup(daybook, slack, support):
    slack.say(support, "the walrus memo", ago=HOUR)
    daybook.follow_all(support)
    daybook.person("ana")
    daybook.run()
    file = daybook.folder / "backup"
    assert daybook("backup", file).status == 0
    return file


def test_a_restored_backup_is_the_same_ledger_and_posts_nothing_twice(daybook, slack, support, backup):
    before, events = json.loads(daybook("status", "--json").output), list(Event.objects.order_by("pk").values())
    assert backup.stat().st_mode & 0o777 == 0o600
    daybook.wait(HOUR)
    slack.say(support, "after the backup")
    daybook.run_tomorrow()
    call_command("flush", interactive=False)

    assert daybook("restore", backup).status == 0
    assert list(Event.objects.order_by("pk").values()) == events
    assert json.loads(daybook("status", "--json").output)["briefs"][0]["editions"] == before["briefs"][0]["editions"]
    daybook.run()
    assert len(slack.posts_in(daybook.destination)) == 2
    assert daybook("verify").status == 0


def test_nothing_is_overwritten_unasked(daybook, backup):
    assert "in use" in daybook("restore", backup).output
    assert "exists" in daybook("backup", backup).output
    assert "could not be written" in daybook("backup", daybook.folder / "absent" / "backup").output
    assert daybook("backup", backup, "--replace").status == 0


def test_an_empty_database_does_not_replace_a_good_backup(daybook, backup):
    good = backup.read_bytes()
    call_command("flush", interactive=False)
    result = daybook("backup", backup, "--replace")
    assert (result.status, backup.read_bytes()) == (1, good)
    assert "check DAYBOOK_HOME" in result.output


def test_a_backup_holds_no_session(daybook, backup, client):
    client.force_login(User.objects.get())
    assert daybook("backup", backup, "--replace").status == 0
    assert client.session.session_key.encode() not in backup.read_bytes()


@pytest.mark.parametrize("content", [None, "", "not a database" * 100])
def test_a_file_that_is_no_backup_is_refused(daybook, content):
    file = daybook.folder / "odd"
    if content is not None:
        file.write_text(content)
    result = daybook("restore", file)
    assert result.status == 1
    assert "is not a Daybook backup" in result.output


def unsealed(content):
    """As 0.1.0 wrote it."""
    return content[:68] + bytes(4) + content[72:]


def page_with(text, content):
    start = content.index(text) // 4096 * 4096
    return content[start : start + 4096]


DAMAGE = {
    "short by a byte": lambda content: content[:-1],
    "short by part of a page": lambda content: unsealed(content)[:-1000],
    "short by a page": lambda content: unsealed(content)[:-4096],
    "a page of zeros": lambda content: unsealed(content).replace(page_with(b"walrus memo", content), bytes(4096)),
    "a changed letter": lambda content: content.replace(b"walrus memo", b"walrus demo"),
}


def test_a_damaged_backup_is_refused_and_loads_nothing(daybook, backup):
    good = backup.read_bytes()
    call_command("flush", interactive=False)
    for name, damage in DAMAGE.items():
        backup.write_bytes(damage(good))
        result = daybook("restore", backup)
        assert (result.status, Event.objects.count()) == (1, 0), name
        assert "is damaged" in result.output or "malformed" in result.output, name
    backup.write_bytes(unsealed(good))
    assert daybook("restore", backup).status == 0


def test_a_backup_that_was_edited_with_sqlite_is_not_taken_for_damaged(daybook, backup):
    with closing(sqlite3.connect(backup)) as database, database:
        database.execute("UPDATE auth_user SET username = 'anna'")
    call_command("flush", interactive=False)
    assert daybook("restore", backup).status == 0
    assert User.objects.get().username == "anna"


def test_a_table_is_kept_unless_it_is_named(daybook, backup, monkeypatch):
    Tally.objects.update_or_create(service="slack", defaults={"calls": 7})
    monkeypatch.setattr(backups, "PASSING", backups.PASSING - {"briefs.Tally"})
    daybook("backup", backup, "--replace")
    call_command("flush", interactive=False)
    assert daybook("restore", backup).status == 0
    assert Tally.objects.get(service="slack").calls == 7
