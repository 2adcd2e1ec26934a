import pytest
from django.db import IntegrityError

from briefs.models import Edition
from ledger import clock, windows
from ledger.items import State
from ledger.models import Attempt, Bookmark, Effect, Entry, Event, Gap, Item, Read, Run, Source
from reconciliation.models import Review
from tests.driver import HOUR, MINUTE


@pytest.fixture
def ledger(daybook, slack, support):
    """An uncertain post, and a gap."""
    slack.say(support, "held", ago=HOUR)
    slack.on("chat.postMessage").hang_up()
    daybook.follow_all(support, slack.add_channel("left", is_member=False))
    daybook.run()


def test_database_allows_only_one_of_each(ledger):
    Attempt.objects.update(outcome="in_flight")
    Read.objects.update(finished_at=None)
    for model in (Source, Read, Item, Bookmark, Entry, Gap, Run, Edition, Effect, Attempt, Review):
        twin = model.objects.first()
        twin.pk = None
        with pytest.raises(IntegrityError):
            twin.save()


def test_database_refuses_a_claim_without_its_grounds(ledger):
    for model, claim in [
        (Effect, {"state": "confirmed"}),
        (Effect, {"state": "confirmed", "evidence": "read_back"}),
        (Effect, {"state": "confirmed", "evidence": "attested"}),
        (Entry, {"effect": None}),
        (Entry, {"state": "written_off", "pin": None}),
        (Entry, {"state": "skipped", "pin": None, "reason": ""}),
        (Gap, {"state": "written_off"}),
    ]:
        with pytest.raises(IntegrityError):
            model.objects.update(**claim)


def test_audit_events_are_append_only(ledger):
    event = Event.objects.first()
    for change in (Event.objects.all().delete, lambda: Event.objects.update(reason="x"), event.save, event.delete):
        with pytest.raises(TypeError, match="never"):
            change()


def test_reader_that_outlived_its_lease_is_fenced_out(daybook, ledger):
    source = Source.objects.get(name="#support")
    frozen = windows.claim(source.pk, Read.Purpose.FORWARD, source.fence)
    assert windows.claim(source.pk, Read.Purpose.FORWARD, source.fence + 1) is None
    daybook.wait(2 * MINUTE)
    assert windows.claim(source.pk, Read.Purpose.FORWARD, source.fence + 1)
    with pytest.raises(windows.LeaseLost):
        frozen.finish([State("stale", clock.now(), "stale", {})])
    assert (Source.objects.get(pk=source.pk).cursor, Item.objects.count()) == (source.cursor, 1)
