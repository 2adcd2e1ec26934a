"""Cursors, bookmarks and gaps of a job that reads for itself."""

import asyncio
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone

import pytest

import daybook
from daybook.config import jobs
from ledger.errors import Refused
from ledger.models import MACHINE, Block, Cursor, Gap, Pin
from reconciliation import cursor_moves, decisions, seen


@contextmanager
def reading(name="orders", start=100):
    with daybook.run("invoices") as run, run.source(name, start=start) as source:
        yield source


@pytest.fixture
def unended(invoices):
    """Opens a block and leaves it open, as a killed process would."""
    return lambda: daybook.run("invoices").__enter__().source("orders", start=100).__enter__()


def fail(cause="the shop is down"):
    with pytest.raises(ConnectionError), reading():
        raise ConnectionError(cause)


def test_bookmark_waits_before_the_item_that_failed(invoices, mail):
    mail.fates["102"] = "busy"
    invoices.read()
    assert invoices.place() == (103, 101)
    invoices.read()
    assert (mail.requests, invoices.place(), Pin.objects.count()) == (["101", "102", "103", "102"], (103, 103), 0)


def test_persons_decision_frees_the_bookmark_at_once(invoices, mail):
    mail.fates["102"] = "lose"
    invoices.read()
    assert "items" not in invoices.confirm()
    assert invoices.place() == (103, 103)


def test_first_start_is_stored_at_once_and_later_ones_are_ignored(invoices):
    fail()
    with reading(start=500) as orders:
        assert (orders.bookmark, orders.cursor) == (100, 100)


MOMENT = datetime(2027, 1, 2, 3, 4, 5, 6, timezone(timedelta(hours=2)))


@pytest.mark.parametrize(
    "position", [None, 0, 2**70, 1.0, "page\x00", MOMENT, (MOMENT, 7), {"b": [(1,)], "a": None}, {"$tuple": 1}]
)
def test_position_comes_back_as_it_went_in(invoices, position):
    with reading() as orders:
        orders.advance(position)
    with reading() as orders:
        assert (orders.bookmark, type(orders.bookmark)) == (position, type(position))


@pytest.mark.parametrize("position", [MOMENT.replace(tzinfo=None), {1: 2}, object(), float("inf"), "x" * 4001])
def test_bad_position_is_refused_and_moves_nothing(invoices, position):
    with reading() as orders, pytest.raises((TypeError, ValueError), match="position"):
        orders.advance(position)
    assert invoices.place() == (100, 100)


def test_unsettled_key_holds_every_source_that_offered_it(invoices, mail):
    mail.fates["102"] = "lose"
    invoices.read(source="orders")
    invoices.read(source="refunds")
    assert (invoices.place("orders"), invoices.place("refunds"), mail.sent) == ((103, 101), (103, 101), ["101", "103"])
    invoices.confirm()
    assert invoices.place("orders") == invoices.place("refunds") == (103, 103)


def test_block_starts_the_cursor_and_every_pin_at_the_bookmark(invoices, mail):
    mail.fates = {"102": "lose", "104": "lose"}
    invoices.read(105)
    with reading() as orders:
        assert (orders.cursor, orders.bookmark) == (101, 101)
        orders.behind()
    invoices.confirm()
    assert invoices.place() == (101, 101)


def test_late_arrival_cannot_carry_the_bookmark_past_an_open_effect(invoices, mail):
    mail.fates["open"] = "lose"
    with reading() as orders:
        orders.effect("open", mail.send)
        orders.advance("open")
    with reading() as orders:
        orders.effect("late", mail.send)
        orders.advance("late")
        assert orders.bookmark == 100
        orders.effect("open", mail.send)
        orders.advance("open")
        assert (orders.cursor, orders.bookmark) == ("open", "late")


def test_skipping_an_uncertain_key_leaves_it_holding_the_bookmark(invoices):
    invoices.offer("101", fate="lose")
    with reading() as orders:
        orders.skip("101", "cancelled")
        orders.advance(101)
    assert invoices.place() == (101, 100)


def test_failed_reads_keep_one_gap_until_a_read_is_whole(invoices):
    fail()
    fail("it is still down")
    with reading() as orders:
        orders.behind()
    assert [review.cause for review in invoices.reviews()] == ["ConnectionError: it is still down"]
    invoices.read()
    assert (invoices.asked(), Gap.objects.get().state) == ([], "covered")


def test_closing_a_failed_reads_gap_moves_no_bookmark(invoices):
    fail()
    assert "next run" in decisions.retry(invoices.reviews()[0], invoices.person("ana"), "it is up")
    assert "next run" in invoices.confirm()
    assert (invoices.place(), invoices.asked(), Gap.objects.get().due_at) == ((100, 100), [], None)


def test_daybooks_own_exception_opens_no_gap(invoices):
    with pytest.raises(daybook.Refused), reading():
        raise daybook.Refused("no")
    assert (invoices.asked(), Block.objects.get().state) == ([], "stopped")


@pytest.mark.parametrize("call", [lambda orders: orders.effect("a", None), lambda orders: orders.skip("a", "")])
def test_advance_raises_once_effect_or_skip_has(invoices, call):
    fail()
    with reading() as orders:
        with pytest.raises((TypeError, ValueError)):
            call(orders)
        with pytest.raises(daybook.Refused):
            orders.advance(101)
    assert (invoices.place(), invoices.asked()) == ((100, 100), ["coverage_gap"])


def test_advance_is_refused_while_an_effect_is_under_way(invoices, mail):
    async def job():
        async with daybook.run("invoices") as run, run.source("orders", start=100) as orders:
            task = asyncio.create_task(orders.effect("101", mail.send))
            await asyncio.sleep(0)
            with pytest.raises(daybook.Refused, match="not returned"):
                await orders.advance(101)
            await task

    asyncio.run(job())
    assert invoices.place() == (100, 100)


def test_source_and_run_cannot_be_used_after_their_block(invoices, mail):
    with daybook.run("invoices") as run:
        with run.source("orders") as orders:
            pass
        with pytest.raises(daybook.Refused, match="ended"):
            orders.advance(1)
    with pytest.raises(daybook.Refused, match="ended"):
        run.effect("a", mail.send)


def test_block_that_is_never_ended_opens_a_gap_until_a_read_is_whole(invoices, unended):
    unended()
    invoices.wait(minutes=29)
    assert invoices.asked() == []
    invoices.wait(minutes=2)
    assert (invoices.asked(), invoices.job.runs.get().state) == (["coverage_gap"], "abandoned")
    invoices.read()
    assert invoices.asked() == []


def test_job_that_is_killed_in_every_run_gets_its_gap(invoices, unended):
    for _ in range(5):
        unended()
        invoices.wait(minutes=10)
    assert invoices.asked() == ["coverage_gap"]


def test_killed_block_opens_no_gap_once_a_later_read_was_whole(invoices, unended):
    unended()
    invoices.read()
    invoices.wait(hours=1)
    assert not Gap.objects.exists()


def test_slow_block_is_not_abandoned_while_it_makes_calls_or_awaits_a_send(invoices, mail):
    invoices.offer("settled")
    with reading() as orders:
        for _ in range(2):
            invoices.wait(minutes=20)
            orders.effect("settled", mail.send)
        orders.effect("slow", lambda key: invoices.wait(hours=1), doubt_after=7200)
        invoices.wait(minutes=1)
    assert not Gap.objects.exists()


def test_abandoned_block_that_wakes_may_still_read_it_all(invoices):
    with reading() as orders:
        invoices.wait(hours=1)
        orders.advance(101)
    assert (invoices.asked(), invoices.place(), invoices.job.runs.get().state) == ([], (101, 101), "done")


@pytest.mark.parametrize(
    "call",
    [
        lambda old: old.advance(999),
        lambda old: old.lost("gone", resume_at=999),
        lambda old: old.effect("101", pytest.fail),
        lambda old: old.effect("new", pytest.fail),
        lambda old: old.skip("new", "no need"),
    ],
)
def test_older_run_is_overtaken_at_its_next_call(invoices, call):
    with reading() as old:
        invoices.read()
        with pytest.raises(daybook.Overtaken):
            call(old)
    assert (invoices.place(), invoices.asked()) == ((103, 103), [])


def test_overtaken_block_opens_and_closes_no_gap(invoices):
    with reading():
        fail()
    assert invoices.asked() == ["coverage_gap"]
    with pytest.raises(ConnectionError), reading():  # noqa: PT012
        invoices.read()
        raise ConnectionError
    assert invoices.asked() == []


def test_attempt_under_way_is_recorded_after_a_takeover(invoices, mail):
    def slow(key):
        invoices.read()
        assert invoices.place() == (103, 100)
        return mail.send(key)

    with reading() as old:
        assert old.effect("101", slow).state == "confirmed"
    assert (invoices.place(), mail.sent) == ((103, 103), ["102", "103", "101"])


def lose(resume_at):
    with reading() as orders:
        orders.lost("the log was rotated", resume_at=resume_at)
        assert orders.cursor == resume_at
        orders.advance(resume_at + 1)


def test_lost_span_keeps_one_review_and_the_bookmark_until_a_person_closes_it(invoices):
    lose(150)
    lose(150)
    lose(160)
    assert (invoices.asked(), invoices.place()) == (["coverage_gap"], (161, 100))
    invoices.confirm()
    assert invoices.place() == (161, 161)


def test_whole_read_does_not_close_a_lost_span(invoices):
    lose(150)
    invoices.read()
    assert (invoices.asked(), invoices.place()) == (["coverage_gap"], (103, 100))


def test_two_lost_spans_are_two_reviews_however_often_they_are_met(invoices):
    for _ in range(2):
        with reading() as orders:
            orders.lost("rotated", resume_at=110)
            orders.advance(120)
            orders.lost("rotated", resume_at=130)
    assert invoices.asked() == ["coverage_gap"] * 2
    invoices.confirm()
    assert invoices.place() == (130, 120)


def test_lost_span_that_a_person_closed_is_not_reopened(invoices):
    lose(150)
    with reading() as orders:
        invoices.confirm()
        orders.lost("the log was rotated", resume_at=150)
    assert (invoices.asked(), invoices.place()) == ([], (150, 150))


def test_lost_span_that_grew_after_a_person_saw_it_is_not_closed(invoices):
    lose(150)
    token = seen.token_of(invoices.reviews()[0])
    lose(160)
    with pytest.raises(Refused, match="no longer the one"):
        decisions.confirm(invoices.reviews()[0], invoices.person("ana"), "checked", seen=token)


def test_effect_that_is_pending_for_a_day_gets_a_review_and_is_still_sent(invoices):
    invoices.offer(fate="busy")
    invoices.wait(hours=23)
    invoices.offer(fate="busy")
    assert invoices.asked() == []
    invoices.wait(hours=2)
    assert invoices.asked() == ["rejected_effect a"]
    assert "next offers it" in decisions.retry(invoices.reviews()[0], invoices.person("ana"), "it is up")
    assert (invoices.offer().state, invoices.asked()) == ("confirmed", [])


@pytest.mark.parametrize("ending", ["skip", "write off"])
def test_effect_that_a_whole_read_no_longer_offers_gets_a_review(invoices, mail, ending):
    mail.fates["101"] = "busy"
    invoices.read(101)
    with reading() as orders:
        orders.behind()
    assert invoices.asked() == []
    with reading() as orders:
        orders.advance(105)
    assert (invoices.asked(), invoices.place()) == (["rejected_effect 101"], (105, 100))
    if ending == "skip":
        with daybook.run("invoices") as run:
            run.skip("101", "cancelled")
    else:
        decisions.mark_unrecoverable(invoices.reviews()[0], invoices.person("ana"), "cancelled")
    assert (invoices.asked(), invoices.place()) == ([], (105, 105))


def test_admin_sets_a_bookmark_which_overtakes_a_read_and_loses_no_effect(invoices, mail):
    mail.fates["102"] = "busy"
    invoices.read()
    cursor, root = Cursor.objects.get(), invoices.person("root", is_superuser=True)
    stale = cursor_moves.preview(cursor, "200").token
    with reading() as old:
        with pytest.raises(Refused, match="has moved"):
            cursor_moves.move(cursor, "200", stale, root, "start afresh")
        plan = cursor_moves.preview(cursor, "200")
        assert (plan.was, plan.effects) == ("101", 1)
        with pytest.raises(Refused, match="admin"):
            cursor_moves.move(cursor, "200", plan.token, invoices.person("ana"), "start afresh")
        cursor_moves.move(cursor, "200", plan.token, root, "start afresh")
        with pytest.raises(daybook.Overtaken):
            old.advance(102)
    invoices.read(201)
    assert (mail.sent[-1], invoices.asked()) == ("201", ["rejected_effect 102"])


def test_run_takes_the_latest_slot_that_has_none(invoices):
    jobs.save(replace(jobs.JobSpec(slug="invoices", team="billing"), schedule="0 10 * * *"), MACHINE)
    invoices.read()
    invoices.wait(minutes=59, seconds=40)
    invoices.read()
    invoices.read()
    slots = list(invoices.job.runs.order_by("pk").values_list("slot", flat=True))
    assert slots == [None, datetime(2027, 6, 7, 10, tzinfo=UTC), None]


def test_block_that_its_run_leaves_open_opens_a_gap_at_once(invoices):
    with daybook.run("invoices") as run:
        run.source("orders", start=100).__enter__()
    assert invoices.asked() == ["coverage_gap"]
    invoices.read()
    assert invoices.asked() == []


def test_advance_is_refused_after_a_loss_that_was_not_recorded(invoices):
    with reading() as orders:
        with pytest.raises(ValueError, match="reason"):
            orders.lost("", resume_at=200)
        with pytest.raises(daybook.Refused, match="unrecorded"):
            orders.advance(201)
    assert invoices.place() == (100, 100)


def test_advance_is_refused_before_an_async_effect_has_been_awaited(invoices, mail):
    async def job():
        async with daybook.run("invoices") as run, run.source("orders", start=100) as orders:
            forgotten = orders.effect("101", mail.send)
            with pytest.raises(daybook.Refused, match="Await it"):
                await orders.advance(101)
            forgotten.close()

    asyncio.run(job())
    assert (invoices.place(), Block.objects.get().state) == ((100, 100), "behind")
