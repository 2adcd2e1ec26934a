"""Crowded slots, at a fifth of Slack's limits and under a moved clock."""

import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta
from unittest.mock import Mock

import pytest
from django.db import connection, transaction

from briefs.connectors.slack.client import ALLOWANCE, HISTORY, REPLIES, Client
from briefs.delivery import early_looks
from briefs.models import Brief, EarlyLook, Edition, Post
from daybook.database import backups
from ledger import throttles
from ledger.errors import Trouble
from ledger.models import Entry, Source
from tests.driver import HOUR, MINUTE, MONDAY
from tests.simulation.stage import empty_database

LIMIT = 10
TUESDAY = (MONDAY + timedelta(days=1)).replace(second=0).timestamp()

sqlite_only = pytest.mark.skipif(connection.vendor != "sqlite", reason="it puts a file back")


@pytest.fixture(autouse=True)
def small_allowance(monkeypatch, tmp_path):
    for method in (HISTORY, REPLIES):
        monkeypatch.setitem(ALLOWANCE.per_minute, method, LIMIT)
    monkeypatch.setattr(early_looks, "_stamp_file", lambda brief_id: tmp_path / "looks" / str(brief_id))


@pytest.fixture
def crowd(daybook, slack, monkeypatch):
    """Briefs that each follow one channel, ten minutes before their second slot. Gives the channels."""
    monkeypatch.setattr("daybook.workers.cron.time.sleep", daybook.wait)

    def make(briefs, channels, first_run=True, limit=LIMIT, **options):
        sources = [slack.add_channel(f"source-{number}") for number in range(channels)]
        daybook.apply(
            *(
                {"slug": f"b{number}", "destination": f"slack:{slack.add_channel(f'to-{number}').id}", **options}
                | {
                    "sources": [{"from": f"slack:{one.id}", "include": "all"} for one in sources[number::briefs]]
                    or [{"from": f"slack:{sources[number % channels].id}", "include": "all"}]
                }
                for number in range(briefs)
            )
        )
        if first_run:
            daybook.run()
        daybook.wait(TUESDAY - 10 * MINUTE - now())
        for source in sources:
            slack.say(source, f"news of {source.name}", ago=HOUR)
        slack.per_minute = dict.fromkeys([HISTORY, REPLIES], limit) if limit else {}
        slack.requests.clear()
        slack.posts.clear()
        return sources

    return make


def now():
    return datetime.now(UTC).timestamp()


def serve(daybook, until):
    """Until this many seconds after Tuesday's slot."""
    daybook.work()
    while (left := TUESDAY + until - now()) > 0:
        is_working = any(model.objects.filter(due_at__isnull=False).exists() for model in (EarlyLook, Source, Post))
        daybook.wait(min(left, 13 if is_working else 100))
        daybook.work()


def posts_by_channel(slack):
    return Counter(call.args["channel"] for call in slack.calls("chat.postMessage"))


def assert_whole(daybook, slack, briefs):
    assert list(posts_by_channel(slack).values()) == [1] * briefs
    assert all("news of" in post.words and "catching up" not in post.words for post in slack.posts)
    assert not daybook.reviews()


@pytest.mark.parametrize("first_run", [True, False])
def test_crowded_slot_is_started_ahead_and_posted_at_once(daybook, slack, crowd, first_run):
    crowd(12, 10, first_run)
    serve(daybook, -1)
    assert (slack.posts, Entry.objects.filter(state="owed").count()) == ([], 12)
    serve(daybook, 0)
    assert not Entry.objects.filter(run=None).exists()
    assert_whole(daybook, slack, 12)
    assert len(slack.limited) < 25


def test_runs_from_cron_do_the_work_ahead_and_end_before_the_next(daybook, slack, crowd):
    crowd(18, 4)
    for start in (-10, -5, 0):
        assert now() <= TUESDAY + start * MINUTE + 1
        daybook.wait(TUESDAY + start * MINUTE - now())
        assert daybook.run() == 0
    assert_whole(daybook, slack, 18)
    assert now() < TUESDAY + MINUTE


def test_post_of_a_crowded_slot_is_left_to_its_run_unless_that_dies(daybook, slack, crowd, monkeypatch):
    crowd(8, 4, limit=None)
    with monkeypatch.context() as patch:
        patch.setattr("briefs.pipeline.running.sending", Mock())
        serve(daybook, 0)
    assert not slack.posts
    serve(daybook, MINUTE)
    assert_whole(daybook, slack, 8)


def test_slot_with_no_head_start_is_late_but_whole(daybook, slack, crowd):
    crowd(18, 12)
    daybook.wait(TUESDAY - now())
    assert daybook.run() == 0
    assert_whole(daybook, slack, 18)
    assert now() < TUESDAY + 4 * MINUTE


def test_slot_within_the_allowance_costs_no_request_ahead(daybook, slack, crowd):
    crowd(3, 3)
    serve(daybook, -1)
    assert (daybook.run(), slack.requests) == (0, [])


def test_what_is_left_goes_to_the_sources_with_most_lines_and_the_footer_tells(daybook, slack, crowd, monkeypatch):
    monkeypatch.setattr("briefs.parallel.each", lambda work, things, *_, **__: list(map(work, things)))
    first, *_, last = crowd(12, 12)
    slack.say(last, "more news", ago=HOUR)
    serve(daybook, -30)
    slack.per_minute[HISTORY] = early_looks.WITNESSES + 1
    for source in (first, last):
        slack.say(source, f"late in {source.name}")
    serve(daybook, 0)
    current, stale = (next(p.words for p in slack.posts if f"of {one.name}”" in p.words) for one in (last, first))
    assert ("late in" in current, "late in" in stale) == (True, False)
    assert re.search(r"through 09:00, older threads through 08:5\d", current)
    assert re.search(r"through 08:5\d", stale)
    assert "09:00" not in stale
    slack.per_minute = {}
    daybook.run_tomorrow()
    assert [slack.times_posted(f"late in {one.name}") for one in (first, last)] == [1, 1]


@pytest.fixture
def snapshot(tmp_path):
    """Copies the database as an operator might, and gives a function that puts it back behind Daybook's back."""

    def take():
        if connection.vendor == "postgresql":
            return take_tables()
        with closing(sqlite3.connect(tmp_path / "copy")) as copy:
            connection.connection.backup(copy)

        def put_back():
            with closing(sqlite3.connect(tmp_path / "copy")) as copy:
                copy.backup(connection.connection)

        return put_back

    def take_tables():
        tables = connection.introspection.table_names()
        with connection.cursor() as cursor:
            dump = {}
            for table in tables:
                with cursor.copy(f"COPY {table} TO STDOUT") as rows:
                    dump[table] = b"".join(rows)

        def put_back():
            with transaction.atomic(), connection.cursor() as cursor:
                cursor.execute(f"TRUNCATE {', '.join(tables)}")
                for table in tables:
                    with cursor.copy(f"COPY {table} FROM STDIN") as rows:
                        rows.write(dump[table])

        return put_back

    return take


@pytest.mark.parametrize("posted", [[], ["b7"]], ids=["all", "one that is no witness"])
def test_database_put_back_after_its_early_looks_posts_nothing_twice(daybook, slack, crowd, snapshot, posted):
    crowd(8, 4, limit=None)
    serve(daybook, -1)
    assert EarlyLook.objects.exclude(stamp="").count() == 8
    put_back = snapshot()
    daybook.wait(2)
    daybook.run(*posted)
    put_back()
    serve(daybook, MINUTE)
    assert_whole(daybook, slack, 8)
    assert Edition.objects.filter(is_foreign=True).count() == (len(posted) or 8)


def test_restore_finds_an_extra_edition_that_came_after_the_early_look(daybook, slack, crowd, tmp_path):
    crowd(8, 4, limit=None)
    serve(daybook, -30)
    backups.back_up(tmp_path / "backup", replace=False)
    daybook.run("--extra", "b7")
    empty_database()
    backups.restore(tmp_path / "backup")
    serve(daybook, MINUTE)
    assert sum("possibly sent before" in post.words for post in slack.posts) == 1


def test_early_look_that_meets_a_forgotten_post_stands_in_for_nothing(daybook, slack, crowd, snapshot):
    crowd(8, 4, limit=None)
    put_back = snapshot()
    daybook.run("--extra", "b7")
    put_back()
    serve(daybook, -1)
    serve(daybook, MINUTE)
    assert sum("possibly sent before" in post.words for post in slack.posts) == 1


@sqlite_only
def test_home_that_is_copied_back_whole_brings_back_no_stamp(daybook, slack, crowd, snapshot, tmp_path):
    crowd(8, 4, limit=None)
    serve(daybook, -1)
    put_back, stamps = snapshot(), shutil.copytree(tmp_path / "looks", tmp_path / "kept")
    daybook.wait(2)
    daybook.run("b7")
    put_back()
    shutil.copytree(stamps, tmp_path / "looks", dirs_exist_ok=True)
    serve(daybook, MINUTE)
    assert_whole(daybook, slack, 8)


def test_machine_rolled_back_with_its_stamps_is_found_out_by_a_few_looks(daybook, slack, crowd, snapshot, monkeypatch):
    monkeypatch.setattr(early_looks, "_stamp", lambda brief_id: "the same")
    crowd(8, 4, limit=None)
    serve(daybook, -1)
    put_back = snapshot()
    serve(daybook, 0)
    put_back()
    serve(daybook, MINUTE)
    assert_whole(daybook, slack, 8)


def calls_accepted(daybook, slack, support, minutes):
    """Ask as fast as Daybook lets anyone."""
    client, end, accepted = Client(), now() + minutes * MINUTE, 0
    while now() < end:
        try:
            client.call(HISTORY, channel=support.id)
            accepted += 1
        except Trouble as pause:
            daybook.wait(pause.wait_until.timestamp() - now())
    return accepted


@pytest.mark.parametrize("allowed", [LIMIT, 3 * LIMIT])
def test_after_refusals_the_pace_is_what_slack_accepts(daybook, slack, support, allowed):
    slack.per_minute = {HISTORY: allowed}
    assert calls_accepted(daybook, slack, support, 6) >= 0.9 * 6 * allowed
    assert len(slack.limited) <= 3


def test_one_refusal_sets_no_pace_and_a_quiet_minute_ends_one(daybook):
    def granted_after(seconds):
        daybook.wait(seconds)
        return throttles.take("slack:method", 50, 100)

    throttles.pause("slack:method", 1)
    assert granted_after(1) == 100
    throttles.pause("slack:method", 1, refused=100)
    assert granted_after(1) == 5
    assert granted_after(2 * MINUTE) == 100


def test_doctor_and_the_overview_name_slots_that_would_fit(daybook, slack, crowd, client, monkeypatch):
    monkeypatch.setitem(ALLOWANCE.per_minute, HISTORY, 1)
    crowd(12, 6, first_run=False)
    slack.per_minute = {}
    doctor = daybook("doctor")
    assert (doctor.status, "18 calls of conversations.history" in doctor.output) == (1, True)
    client.force_login(daybook.person("root", "admin").user)
    assert "These slots would fit: 09:00 for 8 briefs, 09:15 for 4" in client.get("/").text
    client.force_login(daybook.person("stranger", team="other").user)
    assert "would fit" not in client.get("/").text

    moved = re.search(r"09:15 for 4 \((.*)\)", doctor.output)[1].split(", ")
    later = datetime.fromtimestamp(TUESDAY + 15 * MINUTE, UTC)
    Brief.objects.filter(slug__in=moved).update(schedule="15 9 * * *", next_slot=later)
    assert daybook("doctor").status == 0


@pytest.mark.parametrize(
    ("briefs", "channels", "schedule", "advice"),
    [(4, 1, "*/2 * * * *", "at least 7 minutes apart"), (1, 20, "0 9 * * *", "would fit: 09:00, 09:15")],
)
def test_doctor_tells_of_a_schedule_too_quick_or_a_brief_too_large(
    daybook, slack, crowd, monkeypatch, briefs, channels, schedule, advice
):
    monkeypatch.setitem(ALLOWANCE.per_minute, HISTORY, 1)
    crowd(briefs, channels, first_run=False, schedule=schedule)
    slack.per_minute = {}
    assert advice in daybook("doctor").output
