import json
from datetime import UTC, datetime

import pytest
from django.core.management import call_command

import daybook as library
from daybook.jobs import tokens
from ledger.models import Effect
from tests.daybook.web.situations import Mailer
from tests.driver import HOUR, MINUTE

BY_ADA = ("--as", "ada", "--reason", "I looked")


@pytest.fixture
def mailer(daybook, settings):
    settings.SLACK_BOT_TOKEN = ""
    daybook.person("ada", "admin")
    return Mailer(schedule="0 10 * * *")


def status(daybook):
    return json.loads(daybook("status", "--json").output)


def test_status_gives_a_jobs_places_counts_and_reviews(daybook, mailer):
    mailer.run()
    assert daybook("status").status == 0
    mailer.run(106, lose=[105], refuse=[106])
    mailer.fail_to_read()
    [job], reviews = (status(daybook)[part] for part in ("jobs", "reviews"))
    assert [[one[key] for key in ("name", "state", "cursor", "bookmark")] for one in job["sources"]] == [
        ["orders", "covered", 106, 104],
        ["refunds", "unreadable", 0, 0],
    ]
    assert {state: n for state, n in job["effects"].items() if n} == {"confirmed": 4, "uncertain": 1, "rejected": 1}
    assert [(one["job"], one["brief"], one["kind"], one["key"] or one["source"]) for one in reviews] == [
        ("invoices", None, "uncertain_effect", "invoice/105"),
        ("invoices", None, "rejected_effect", "invoice/106"),
        ("invoices", None, "coverage_gap", "refunds"),
    ]
    told = daybook("status")
    assert (told.status, "bookmark 104, cursor 106" in told.output, "post" in told.output) == (3, True, False)


def test_a_key_or_reason_cannot_act_on_the_terminal_or_forge_a_line(daybook, mailer):
    mailer.run(lose=[102], key="\x1b[2J{}\nforged", words="\x1b]0;title\x07\nforged")
    for command in (["status"], ["run"], ["review", "confirm", daybook.reviews()[0].pk, *BY_ADA]):
        output = daybook(*command).output
        assert not {"\x1b", "\x07"} & set(output)
        assert "\nforged" not in output


def test_any_command_expires_an_attempt_that_is_overdue(daybook, mailer):
    def send(key):
        daybook.wait(2 * MINUTE)
        daybook("export")
        states.append(Effect.objects.get().state)

    states = []
    with library.run("invoices") as run:
        run.effect("slow", send)
    assert states == ["uncertain"]


def test_run_records_a_slot_as_missed_only_after_its_grace_and_only_without_a_run(daybook, slack, mailer):
    def schedule():
        return status(daybook)["jobs"][0]["schedule"]

    daybook.wait(HOUR + 10 * MINUTE)
    assert (daybook.run(), schedule()["missed"], schedule()["overdue"]) == (0, 0, True)
    mailer.run()
    assert (schedule()["overdue"], schedule()["next_slot"]) == (False, "2027-06-08T10:00:00Z")
    daybook.wait(49 * HOUR)
    assert "2 slots missed" in daybook("run", "invoices").output
    assert (schedule()["missed"], schedule()["late_seconds"], slack.requests) == (2, 0, [])
    assert "does not start a job" in daybook("run", "invoices", "--extra").output


@pytest.mark.parametrize(
    ("start", "typed", "meant"),
    [
        (100, "250", 250),
        ("page-1", "123", "123"),
        (datetime(2027, 1, 1, tzinfo=UTC), "2027-02-01 09:00", datetime(2027, 2, 1, 9, tzinfo=UTC)),
        ((1, "a"), '[2, "b"]', (2, "b")),
        ((datetime(2027, 1, 1, tzinfo=UTC), 1), '["2027-02-01T00:00Z", 2]', (datetime(2027, 2, 1, tzinfo=UTC), 2)),
    ],
)
def test_a_bookmark_is_typed_as_the_jobs_own_positions_are(daybook, mailer, start, typed, meant):
    def bookmark():
        with library.run("invoices") as run, run.source("orders", start=start) as orders:
            return orders.bookmark

    bookmark()
    move = ("bookmark", "invoices", "orders", "--to", typed, *BY_ADA)
    assert ("Nothing has changed yet" in daybook(*move).output, bookmark()) == (True, start)
    assert daybook(*move, "--yes", "--seen", "stale").status == 1
    assert daybook(*move, "--yes", "--seen", status(daybook)["jobs"][0]["sources"][0]["seen"]).status == 0
    assert bookmark() == meant
    assert "$" not in daybook("status").output


def test_a_restored_job_is_held_until_it_is_released(daybook, mailer):
    mailer.run()
    token, file = daybook("token", "invoices").output.strip(), daybook.folder / "backup"
    daybook("backup", file)
    call_command("flush", interactive=False)
    assert "held, and their tokens are revoked: invoices" in daybook("restore", file).output
    mailer.run(104)
    assert (mailer.sent, tokens.find(token), status(daybook)["jobs"][0]["held"]) == ([101, 102, 103], None, True)
    assert daybook("release", "invoices", *BY_ADA).status == 0
    mailer.run(104)
    assert (mailer.sent, daybook("verify").status) == ([101, 102, 103, 104], 0)
