"""What `effect` and `skip` do, judged by what the mail server received."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection

import daybook
from daybook.config import jobs
from ledger import clock, erasing
from ledger.errors import Refused
from ledger.models import MACHINE, Attempt, Effect, Event
from reconciliation import decisions, holds


def broken(key):
    raise ConnectionError("the archive is down")


@pytest.mark.parametrize(("answer", "remote_id"), [("m1", "m1"), (0, "0"), (None, None)])
def test_an_id_or_none_confirms_and_the_key_is_never_sent_again(invoices, mail, answer, remote_id):
    first = invoices.offer(send=lambda key: answer)
    assert first == invoices.offer(find=broken) == daybook.Effect("a", "confirmed", "response", remote_id)
    assert mail.requests == []


@pytest.mark.parametrize("answer", [True, False, "", " ", 1.5, {"id": 1}, b"id"])
def test_any_other_answer_is_uncertain(invoices, answer):
    assert invoices.offer(send=lambda key: answer).state == "uncertain"
    assert invoices.asked() == ["uncertain_effect a"]


def test_attempt_is_committed_before_send_runs_in_the_callers_thread(invoices):
    def elsewhere():
        try:
            return Attempt.objects.get().outcome
        finally:
            connection.close()

    def send(key):
        with ThreadPoolExecutor() as pool:
            return f"{threading.get_ident()} {pool.submit(elsewhere).result()}"

    assert invoices.offer(send=send).remote_id == f"{threading.get_ident()} in_flight"


def test_what_was_not_applied_is_sent_when_next_offered(invoices, mail):
    assert invoices.offer(fate="busy") == daybook.Effect("a", "pending", reason="the server said: busy")
    assert (invoices.offer().state, mail.sent, invoices.asked()) == ("confirmed", ["a"], [])


def test_rejected_effect_waits_for_a_person_to_retry_it(invoices, mail):
    assert invoices.offer(fate="refuse").state == invoices.offer().state == "rejected"
    assert (mail.sent, invoices.asked()) == ([], ["rejected_effect a"])
    assert "next offers it" in decisions.retry(invoices.reviews()[0], invoices.person("ana"), "mended")
    assert (invoices.offer().state, mail.sent, invoices.asked()) == ("confirmed", ["a"], [])


def test_key_that_find_finds_is_not_sent(invoices, mail):
    assert invoices.offer(find=lambda key: 7) == daybook.Effect("a", "confirmed", "read_back", "7")
    assert mail.requests == []


def test_doubt_is_settled_by_a_look_at_once_or_at_a_later_offer(invoices, mail):
    assert invoices.offer("a", fate="time out", find=mail.find).evidence == "read_back"
    assert invoices.offer("b", fate="time out").state == "uncertain"
    assert invoices.offer("b", find=mail.find).evidence == "read_back"
    assert (mail.requests, invoices.asked()) == (["a", "b"], [])


def test_finding_nothing_proves_nothing(invoices, mail):
    invoices.offer(fate="lose", find=mail.find)
    assert invoices.offer(find=mail.find).state == "uncertain"
    assert (mail.requests, invoices.asked()) == (["a"], ["uncertain_effect a"])


def test_nothing_is_sent_if_find_raises_and_the_bookmark_waits(invoices, mail):
    invoices.read(101, find=broken)
    assert (mail.requests, invoices.state("101"), invoices.place()) == ([], "pending", (101, 100))


def test_approved_retry_is_not_sent_or_used_up_if_find_raises(invoices, mail):
    invoices.offer(fate="lose")
    invoices.approve_retry()
    assert (invoices.offer(find=broken).state, mail.sent) == ("uncertain", [])
    assert (invoices.offer(find=mail.find).state, mail.sent) == ("confirmed", ["a"])


async def coroutine_function(key):
    return "id"


@pytest.mark.parametrize(
    "options",
    [
        {"find": lambda key: False},
        {"find": lambda key: ""},
        {"find": lambda key: []},
        {"find": lambda key: coroutine_function(key)},
        {"find": coroutine_function},
        {"find": "no function"},
        {"send": coroutine_function},
        {"payload": {1, 2}},
        {"payload": float("nan")},
        {"doubt_after": "60"},
        {"doubt_after": None},
        {"key": 5},
        {"key": None},
    ],
)
def test_wrong_kind_of_value_is_a_type_error_with_nothing_sent(invoices, mail, options):
    with pytest.raises(TypeError):
        invoices.offer(**options)
    assert (mail.requests, Effect.objects.count()) == ([], 0)


def nested(depth):
    return [nested(depth - 1)] if depth else 0


@pytest.mark.parametrize(
    "options",
    [
        {"key": ""},
        {"key": "k" * 501},
        {"key": "a\x00"},
        {"payload": "x" * 100_001},
        {"payload": nested(51)},
        {"doubt_after": 0},
        {"idempotent_for": -1},
    ],
)
def test_value_past_a_limit_is_refused_with_nothing_sent(invoices, mail, options):
    with pytest.raises(ValueError, match=r"must|most|cannot|nested"):
        invoices.offer(**options)
    assert (mail.requests, Effect.objects.count()) == ([], 0)


def test_text_that_a_database_refuses_stops_no_effect(invoices):
    def send(key):
        raise OSError("bad \x00 \ud800")

    assert invoices.offer(send=send, payload={"a\x00": "\ud800 é 😀 \\u0000"}).reason == "OSError: bad \ufffd \ufffd"
    assert Effect.objects.get().payload == {"a\ufffd": "\ufffd é 😀 \\u0000"}


def test_slow_send_is_doubted_meanwhile_and_its_late_answer_counts(invoices, mail):
    def slow(key):
        assert invoices.offer().state == "sending"
        invoices.wait(seconds=61)
        assert invoices.asked() == ["uncertain_effect a"]
        return mail.send(key)

    assert (invoices.offer(send=slow).state, mail.sent, invoices.asked()) == ("confirmed", ["a"], [])


def test_offer_expires_an_attempt_that_passed_its_deadline_during_the_run(invoices, mail):
    def slow(key):
        invoices.clock.shift(timedelta(seconds=61))
        return run.effect(key, mail.send).state

    with daybook.run("invoices") as run:
        assert (run.effect("a", slow).remote_id, mail.requests) == ("uncertain", [])


def test_late_refusal_takes_back_a_persons_word_and_the_bookmark_with_it(invoices):
    def slow(key):
        invoices.wait(seconds=61)
        invoices.confirm()
        raise daybook.NotApplied("busy")

    with daybook.run("invoices") as run, run.source("orders", start=100) as orders:
        assert orders.effect("101", slow).state == "pending"
        orders.advance(101)
    assert invoices.place() == (101, 100)


@pytest.mark.parametrize("late_id", ["first", None])
def test_late_answer_after_an_approved_retry_is_a_duplicate(invoices, late_id):
    def slow(key):
        invoices.wait(seconds=61)
        invoices.approve_retry()
        invoices.offer()
        return late_id

    assert (invoices.offer(send=slow).remote_id, invoices.asked()) == ("mail-a", ["duplicate_effect a"])
    with pytest.raises(Refused, match="cannot delete"):
        decisions.confirm(invoices.reviews()[0], invoices.person("ana"), "seen", delete_extra=True)


def test_one_attempt_that_send_and_find_name_differently_is_no_duplicate(invoices):
    def slow(key):
        invoices.wait(seconds=61)
        invoices.offer(find=lambda key: "as found")
        return "as sent"

    assert (invoices.offer(send=slow).remote_id, invoices.asked()) == ("as found", [])


@pytest.mark.parametrize("fate", ["busy", "refuse"])
def test_not_applied_never_clears_an_earlier_doubt(invoices, fate):
    invoices.offer(fate="lose")
    invoices.approve_retry()
    assert (invoices.offer(fate=fate).state, invoices.asked()) == ("uncertain", ["uncertain_effect a"])


def test_approval_waits_for_the_next_offer_and_serves_one_attempt(invoices, mail):
    invoices.offer(fate="lose")
    assert "next offers it" in invoices.approve_retry()
    invoices.wait(days=40)
    invoices.offer(fate="lose")
    assert (invoices.offer().state, mail.requests) == ("uncertain", ["a", "a"])


def test_request_that_nobody_approves_in_a_day_lapses(invoices):
    invoices.offer(fate="lose")
    decisions.retry(invoices.reviews()[0], invoices.person("ana"), "it is not there")
    invoices.wait(hours=25)
    with pytest.raises(Refused, match="expired"):
        decisions.vote(invoices.reviews()[0], invoices.person("bo"), "agreed", approves=True)


def test_different_payload_voids_the_approval_for_good(invoices, mail):
    invoices.offer(fate="lose", payload={"to": "ann"})
    invoices.approve_retry()
    invoices.offer(payload={"to": "eve"})
    assert Effect.objects.get().payload == {"to": "eve"}
    assert (invoices.offer(payload={"to": "ann"}).state, mail.sent) == ("uncertain", [])


def test_effect_cannot_be_folded_or_confirmed_by_a_link(invoices):
    invoices.offer(fate="lose")
    [review], ana = invoices.reviews(), invoices.person("ana")
    with pytest.raises(Refused, match="cannot be folded"):
        decisions.retry(review, ana, "later", fold=True)
    with pytest.raises(Refused, match="link"):
        decisions.confirm_by_link(review, ana, "here", "https://example.com", None)
    assert "next offers it" in decisions.check_again(review, ana)


def test_effect_that_is_written_off_is_never_sent(invoices, mail):
    invoices.offer(fate="refuse")
    decisions.mark_unrecoverable(invoices.reviews()[0], invoices.person("ana"), "no such customer")
    assert (invoices.offer().state, mail.sent) == ("unrecoverable", [])


def test_changed_payload_of_a_settled_key_is_noticed_even_after_erasing(invoices):
    invoices.offer("a", payload={"to": "ann", "n": 1})
    invoices.offer("b", payload={"to": "bob"}, fate="lose")
    erasing.erase_payloads(clock.now())
    assert dict(Effect.objects.values_list("key", "payload")) == {"a": {}, "b": {"to": "bob"}}
    assert not invoices.offer("a", payload={"n": 1, "to": "ann"}).payload_changed
    assert invoices.offer("a", payload={"n": 2, "to": "ann"}).payload_changed


def test_archived_job_keeps_no_payload_past_the_age_limit_and_loses_no_approval(invoices, mail):
    invoices.offer(payload={"to": "ann"}, fate="lose")
    invoices.approve_retry()
    jobs.set_archived(invoices.job, True, MACHINE)
    erasing.erase_payloads(clock.now())
    assert Effect.objects.get().payload == {}
    jobs.set_archived(invoices.job, False, MACHINE)
    assert (invoices.offer(payload={"to": "ann"}).state, mail.sent) == ("confirmed", ["a"])
    assert Effect.objects.get().payload == {"to": "ann"}


@pytest.mark.parametrize("window", [3600, timedelta(hours=1)])
def test_honoured_key_is_sent_again_at_the_next_offer_with_no_approval(invoices, mail, window):
    assert invoices.offer(fate="lose", idempotent_for=window, find=mail.find).state == "uncertain"
    assert (invoices.offer(idempotent_for=window).state, mail.sent, invoices.asked()) == ("confirmed", ["a"], [])


def test_first_doubtful_attempt_fixes_the_window_less_doubt_after(invoices, mail):
    invoices.offer(fate="busy", idempotent_for=600)
    invoices.wait(hours=1)
    invoices.offer(fate="lose", idempotent_for=600)
    invoices.wait(seconds=500)
    invoices.offer(fate="lose", idempotent_for=600)
    invoices.wait(seconds=45)
    invoices.offer(idempotent_for=9999, doubt_after=1)
    assert (len(mail.requests), mail.sent) == (3, [])


@pytest.mark.parametrize(
    ("first", "later"),
    [(None, {"idempotent_for": 600}), (600, {}), (600, {"idempotent_for": 30}), (600, {"doubt_after": 600})],
)
def test_later_offer_cannot_claim_a_window_that_does_not_cover_it(invoices, mail, first, later):
    invoices.offer(fate="lose", idempotent_for=first)
    invoices.offer(**({"idempotent_for": 600} if "doubt_after" in later else {}) | later)
    assert mail.requests == ["a"]


def test_bad_items_stop_no_other(invoices, mail):
    mail.fates = {"101": "lose", "102": "lose", "103": "refuse", "104": "lose", "105": "lose", "107": "lose"}
    invoices.read(108)
    assert mail.sent == ["106", "108"]


def test_three_doubts_in_a_row_stop_sending_until_one_is_settled(invoices, mail):
    mail.fates = dict.fromkeys(["101", "102", "103"], "lose")
    invoices.read(102)
    invoices.read(110)
    assert "three attempts" in invoices.offer("other").reason
    invoices.read(104)
    invoices.wait(days=3)
    assert (mail.requests, len(invoices.reviews())) == (["101", "102", "103"], 3)
    invoices.confirm()
    invoices.wait(hours=1)
    assert len(invoices.reviews()) == 2
    invoices.read(110)
    assert mail.sent == [str(order) for order in range(104, 111)]
    invoices.wait(days=1)
    assert invoices.asked()[2:] == ["rejected_effect other"]


def test_stopped_job_still_makes_the_retries_that_can_end_its_doubts(invoices, mail):
    mail.fates = dict.fromkeys(["101", "102", "103"], "lose")
    invoices.read(104, idempotent_for=600)
    assert mail.sent == []
    invoices.read(104, idempotent_for=600)
    assert mail.sent == ["101", "102", "103", "104"]


def test_ctrl_c_is_recorded_and_passed_on(invoices):
    def interrupted(key):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        invoices.offer(send=interrupted)
    assert (invoices.reviews()[0].cause, invoices.job.runs.get().state) == ("KeyboardInterrupt", "failed")


def test_skip_changes_only_a_new_or_pending_key_and_an_effect_overrides_it(invoices, mail):
    for key, fate in {"pending": "busy", "confirmed": None, "uncertain": "lose", "rejected": "refuse"}.items():
        invoices.offer(key, fate=fate)
    with daybook.run("invoices") as run:
        states = [run.skip(key, "a test").state for key in ("new", "pending", "confirmed", "uncertain", "rejected")]
    assert states == ["skipped", "skipped", "confirmed", "uncertain", "rejected"]
    assert (invoices.offer("new").state, mail.sent) == ("confirmed", ["confirmed", "new"])


def test_restored_job_sends_nothing_without_a_find_until_it_is_released(invoices, mail):
    invoices.offer("doubted", fate="lose", idempotent_for=600)
    holds.hold_all(MACHINE)
    assert "restored" in invoices.offer("a").reason
    invoices.offer("doubted", idempotent_for=600)
    invoices.offer("b", find=mail.find)
    assert mail.sent == ["b"]
    holds.release(invoices.job, invoices.person("ana"), "I compared the outbox")
    assert invoices.offer("a").state == "confirmed"


def test_job_that_is_archived_during_a_run_records_its_attempt_and_sends_no_more(invoices, mail):
    with daybook.run("invoices") as run:
        assert run.effect("a", lambda key: jobs.set_archived(invoices.job, True, MACHINE)).state == "confirmed"
        with pytest.raises(daybook.Refused, match="archived"):
            run.effect("b", mail.send)
    assert mail.requests == []


def test_job_that_was_not_applied_is_refused(invoices):
    with pytest.raises(daybook.Refused, match="invoices"), daybook.run("invoces"):
        pass


def test_threads_that_race_send_each_key_once(invoices, mail):
    def work(_):
        with daybook.run("invoices") as run:
            for key in range(15):
                run.effect(str(key), mail.send, find=mail.find)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert (sorted(map(int, mail.requests)), invoices.asked()) == (list(range(15)), [])
    assert Event.objects.filter(action="confirmed").count() == 15


def test_look_that_another_attempt_overtook_is_made_again(invoices, mail):
    looks = []

    def find(key):
        looks.append(mail.find(key))
        if len(looks) == 1:
            invoices.offer(fate="time out", idempotent_for=600)
        return looks[-1]

    assert invoices.offer(find=find, idempotent_for=600).evidence == "read_back"
    assert mail.requests == ["a"]


def test_async_code_has_the_same_rules(invoices, mail):
    async def send(key):
        await asyncio.sleep(0)
        return mail.send(key)

    async def find(key):
        return mail.find(key)

    async def job():
        async with daybook.run("invoices") as run, run.source("orders", start=100) as orders:
            await orders.skip("101", "free")
            await orders.advance(101)
            done = await asyncio.gather(*(orders.effect(key, send, find=find) for key in ("102", "103", "104")))
            await orders.advance(104)
            return [effect.state for effect in done], orders.cursor, orders.bookmark

    mail.fates = {"102": "time out", "103": "busy"}
    assert asyncio.run(job()) == (["confirmed", "pending", "confirmed"], 104, 101)


def test_cancelled_send_is_recorded_as_uncertain(invoices):
    async def job():
        async def send(key):
            asyncio.current_task().cancel()
            await asyncio.Event().wait()

        async with daybook.run("invoices") as run:
            await run.effect("a", send)

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(job())
    assert invoices.asked() == ["uncertain_effect a"]


def test_plain_code_works_inside_a_running_event_loop_as_in_a_notebook(invoices):
    async def cell():
        return invoices.offer()

    assert asyncio.run(cell()).state == "confirmed"


def test_approval_in_a_restored_backup_sends_nothing_since_it_may_have_been_used(invoices, mail):
    invoices.offer(fate="lose")
    invoices.approve_retry()
    holds.hold_all(MACHINE)
    holds.release(invoices.job, invoices.person("ana"), "I compared the outbox")
    assert (invoices.offer().state, mail.sent) == ("uncertain", [])
    invoices.approve_retry()
    assert invoices.offer().state == "confirmed"


def test_retry_that_fails_late_gives_back_no_approval_of_an_earlier_payload(invoices, mail):
    def slow(key):
        invoices.wait(seconds=61)
        invoices.offer(payload="new")
        raise daybook.NotApplied("it is busy")

    invoices.offer(fate="lose", payload="old")
    invoices.approve_retry()
    invoices.offer(send=slow, payload="old")
    invoices.approve_retry()
    assert (invoices.offer(payload="new").state, mail.sent) == ("confirmed", ["a"])


def test_skipped_key_that_find_finds_has_no_changed_payload(invoices):
    with daybook.run("invoices") as run:
        run.skip("a", "not yet")
    assert not invoices.offer(find=lambda key: 7, payload={"to": "ann"}).payload_changed
