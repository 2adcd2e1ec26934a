"""A call that is made again after a lost answer changes nothing more, and one job cannot reach another's."""

import pytest

import daybook
from daybook.config import jobs
from daybook.jobs import calls
from daybook.jobs.operations import Operations
from ledger.models import MACHINE, Attempt, Block, Event, Gap

pytestmark = pytest.mark.parametrize("door", ["local"])

IN_BLOCK = {"run": "r", "block": "b"}
OPEN = calls.OpenSource(**IN_BLOCK, source="orders", start=100)
OFFER = calls.Offer(**IN_BLOCK, key="101", attempt="t")


@pytest.fixture
def perform(invoices):
    def perform(call):
        return Operations(invoices.job).perform(call)

    perform(calls.StartRun(run="r", job="invoices"))
    perform(OPEN)
    return perform


@pytest.mark.parametrize("outcome", ["sent", "not_applied", "rejected", "unknown"])
def test_each_call_gets_its_original_answer_again(perform, invoices, outcome):
    for call in [
        calls.StartRun(run="r", job="invoices"),
        OPEN,
        OFFER,
        calls.Report(**IN_BLOCK, attempt="t", outcome=outcome),
        calls.Advance(**IN_BLOCK, number=1, position=101),
        calls.Skip(**IN_BLOCK, key="102", reason="free"),
        calls.Lose(**IN_BLOCK, number=2, position=150, reason="rotated"),
        calls.CloseSource(**IN_BLOCK, how="failed", reason="down"),
        calls.EndRun(run="r"),
    ]:
        answer, events = perform(call), Event.objects.count()
        assert (perform(call), Event.objects.count()) == (answer, events)
    assert (invoices.job.runs.count(), Block.objects.count(), Attempt.objects.count()) == (1, 1, 1)
    assert Gap.objects.count() == 2


def test_repeated_offer_permits_no_send_after_its_outcome(perform):
    perform(OFFER)
    perform(calls.Report(run="r", attempt="t", outcome="not_applied"))
    assert (perform(OFFER).action, Attempt.objects.count()) == ("none", 1)


def test_repeated_offer_permits_no_send_after_its_deadline(perform, invoices):
    perform(OFFER)
    invoices.clock.shift(61)
    assert perform(OFFER).action == "none"


def test_stale_advance_does_not_take_the_cursor_back(perform):
    perform(calls.Advance(**IN_BLOCK, number=2, position=102))
    assert perform(calls.Advance(**IN_BLOCK, number=1, position=101)).cursor == 102


def test_stale_opening_does_not_take_the_source_over_again(perform):
    perform(calls.OpenSource(run="r", block="newer", source="orders"))
    perform(OPEN)
    assert perform(calls.Advance(run="r", block="newer", number=1, position=101)).cursor == 101


@pytest.mark.parametrize(
    "call", [calls.Offer(**IN_BLOCK, key="102", attempt="t"), calls.OpenSource(**IN_BLOCK, source="refunds")]
)
def test_name_cannot_be_used_for_something_else(perform, call):
    perform(OFFER)
    with pytest.raises(daybook.Refused, match="new name"):
        perform(call)


@pytest.mark.parametrize(
    "call",
    [
        calls.StartRun(run="r", job="invoices"),
        OPEN,
        OFFER,
        calls.Report(run="r", attempt="t", outcome="sent"),
        calls.Advance(**IN_BLOCK, number=1, position=101),
        calls.EndRun(run="r"),
    ],
)
def test_another_job_is_refused_this_jobs_run(perform, invoices, call):
    perform(OFFER)
    with pytest.raises(daybook.Refused):
        Operations(jobs.save(jobs.JobSpec(slug="other", team="other"), MACHINE)).perform(call)
    assert (invoices.state("101"), invoices.place()) == ("sending", (100, 100))
