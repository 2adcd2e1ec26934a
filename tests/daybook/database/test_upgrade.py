"""A ledger that release 0.1.0 made opens whole. The release is taken from this repository's history, and really run."""

import io
import json
import os
import sqlite3
import subprocess
import sys
import tarfile
import uuid
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import pytest
import tomli_w

from tests.daybook.workers.processes import ROOT, environment
from tests.driver import DAY, HOUR

RELEASE = "6dd84f29dd1901f2e911140ad2cc999ddc38ca58"
DIES_WHILE_MIGRATING = """
import os, sys
from django.db.migrations.recorder import MigrationRecorder
from daybook.cli import main

record = MigrationRecorder.record_applied
MigrationRecorder.record_applied = lambda self, app, name: os._exit(9) if app == "briefs" else record(self, app, name)
sys.argv = ["daybook", "status"]
main()
"""


class Installation:
    def __init__(self, code, env):
        self.code, self.env = code, env

    def python(self, *args):
        argv, env = [sys.executable, *map(str, args)], self.env | {"PYTHONPATH": str(self.code)}
        return subprocess.run(argv, cwd=self.code, env=env, text=True, capture_output=True)

    def __call__(self, *args):
        done = self.python("manage.py", *args)
        assert done.returncode in (0, 3), done.stdout + done.stderr
        return done.stdout

    def status(self):
        return json.loads(self("status", "--json"))


@pytest.fixture
def release(tmp_path):
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("this checkout lacks the released commit")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tmp_path / "release", filter="data")
    return tmp_path / "release"


@pytest.fixture
def new_database(tmp_path, slack, github):
    """Gives the environment of an empty installation, on the kind of database that the tests are using."""
    server = os.environ["DATABASE_URL"]
    services = {"SLACK_API_URL": slack.url, "SLACK_BOT_TOKEN": slack.token}
    services |= {"GITHUB_API_URL": github.url, "GITHUB_TOKEN": github.token}

    def make():
        name = f"daybook_upgrade_{uuid.uuid4().hex}"
        if not server:
            return environment(tmp_path / name, **services)
        import psycopg

        connection = cleanup.enter_context(psycopg.connect(server, autocommit=True))
        connection.execute(f"CREATE DATABASE {name}")
        cleanup.callback(connection.execute, f"DROP DATABASE {name} WITH (FORCE)")
        return environment(tmp_path / name, DATABASE_URL=urlsplit(server)._replace(path=name).geturl(), **services)

    with ExitStack() as cleanup:
        yield make


def is_within(old, new):
    """A later version may add fields."""
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new, strict=True))
    return old == new


def leave_work_open(old, slack, github, folder):
    """A gap, an idle pull request, a brief that never ran, and a lost post with its reply and a request to repost."""
    support, barred, daily = (
        slack.add_channel(name, is_member=name != "barred") for name in ("support", "barred", "daily")
    )
    slack.add_channel("code")
    repository = github.add_repository("acme/api")
    github.open_pull(repository, "Drop old auth", "ben", reviewers=["ada"], ago=40 * DAY)
    everything = [{"from": f"slack:{channel.id}", "include": "all"} for channel in (support, barred)]
    briefs = [
        {"slug": "ops", "destination": "slack:#daily", "sources": everything, "max_lines": 1},
        {"slug": "code", "destination": "slack:#code", "sources": ["github:acme/api"], "reader": {"github": "ada"}},
        {"slug": "later", "destination": "slack:#daily", "sources": ["slack:#support"], "paused": True},
    ]
    rarely = {"schedule": f"0 {(datetime.now(UTC).hour + 12) % 24} * * *", "timezone": "UTC", "team": "ops"}
    (folder / "briefs.toml").write_text(tomli_w.dumps({"defaults": rarely, "brief": briefs}))
    old("apply", folder / "briefs.toml")
    for name in ("ana", "bo"):
        old("adduser", name, "--role", "member", "--team", "ops")
    slack.say(support, "told at first", ago=HOUR)
    old("run")
    for text in ("lost in the post", "lost in the reply"):
        slack.say(support, text, ago=1)
    slack.say(barred, "behind the gap", ago=HOUR)
    slack.on("chat.postMessage", lambda call: call.args["channel"] == daily.id).hang_up()
    old("run", "--extra", "ops")
    [doubt] = [review["id"] for review in old.status()["reviews"] if review["kind"] == "uncertain_post"]
    old("review", "retry", doubt, "--as", "ana", "--reason", "it is not there")
    return doubt


@pytest.mark.processes
def test_released_ledger_and_its_backup_open_whole_and_carry_on(release, new_database, slack, github, tmp_path):
    old = Installation(release, new_database())
    doubt = leave_work_open(old, slack, github, tmp_path)
    status, briefs = old.status(), old("export")
    assert status["briefs"][1]["sources"][0].pop("bookmark") is None  # `later`, which had no start yet
    old("backup", tmp_path / "backup")

    upgraded = Installation(ROOT, old.env)
    assert upgraded.python("-c", DIES_WHILE_MIGRATING).returncode == 9
    assert old("export") == briefs  # the interrupted upgrade changed nothing
    restored = Installation(ROOT, new_database())
    restored("restore", tmp_path / "backup")
    for installation in (upgraded, restored):
        now = installation.status()
        assert is_within(status, now)
        assert installation("export") == briefs
        owed_for = datetime.now(UTC) - datetime.fromisoformat(now["briefs"][1]["sources"][0]["bookmark"])
        assert timedelta(hours=24) < owed_for < timedelta(hours=25)

    upgraded("review", "approve", doubt, "--as", "bo", "--reason", "nor do I see it")
    slack.channel("barred").is_member = True
    upgraded("run", "--extra", "ops", "code")
    said = ("told at first", "lost in the post", "lost in the reply", "behind the gap", "1 pull request idle")
    assert [slack.times_posted(words) for words in said] == [1, 1, 1, 1, 2]
    assert upgraded.status()["reviews"] == []
    assert "checks hold" in upgraded("verify")


def test_partial_indexes_made_by_the_releases_django_still_serve(tmp_path):
    """The release ran on Django 5.2, which wrote `WHERE "is_open"`. SQLite would not use that for `is_open = 1`."""
    installation = Installation(ROOT, environment(tmp_path))
    installation("status")
    partial_indexes = "SELECT sql FROM sqlite_master WHERE sql LIKE '% WHERE %' ORDER BY name"
    with closing(sqlite3.connect(tmp_path / "daybook.sqlite3", autocommit=True)) as ledger:
        current = ledger.execute(partial_indexes).fetchall()
        for name in ("one_latest_entry", "open_items"):
            [(sql,)] = ledger.execute("SELECT sql FROM sqlite_master WHERE name = ?", [name])
            ledger.executescript(f"DROP INDEX {name}; {sql.removesuffix(' = 1')}")
        assert ledger.execute(partial_indexes).fetchall() != current
        ledger.execute("DELETE FROM django_migrations WHERE app = 'ledger' AND name > '0004'")
        installation("status")
        assert ledger.execute(partial_indexes).fetchall() == current
