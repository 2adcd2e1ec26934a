"""Hiding an open item from one brief."""

from datetime import date, datetime, time, timedelta

from ledger import access, clock, entries
from ledger.errors import Refused
from ledger.models import Actor, Entry, Event
from ledger.transactions import locked

LONGEST = timedelta(days=366)


def latest_entry(entry: Entry) -> Entry:
    return Entry.objects.get(bookmark=entry.bookmark_id, item=entry.item_id, is_latest=True)


def snooze(entry: Entry, until: date | None, by: Actor) -> str:
    """Hide the entry's item until its turn changes or, if that comes first, until the date."""
    brief = entry.bookmark.brief
    person = access.require_member(by, brief)
    with locked(brief.pk):
        latest, now = latest_entry(entry), clock.now()
        wakes = datetime.combine(until, time.min, brief.zone) if until else None
        if wakes and not now < wakes <= now + LONGEST:
            raise Refused("Choose a date after today and within a year.")
        if not (latest.snoozed or latest.is_carried):
            raise Refused("This item is no longer carried, so there is nothing to snooze.")
        if latest.finding != entry.finding:
            raise Refused("Its turn has changed since this edition. Snooze it from the next one.")
        reason = f"snoozed by {by} until {until or 'its turn changes'}"
        fate = entries.Fate(
            latest.item_id,
            Entry.State.SKIPPED,
            latest.finding,
            reason,
            latest.since,
            look_again=wakes,
            carried=latest.carried,
            snoozed=True,
            decided_by_id=person.pk,
        )
        entries.record({latest.bookmark_id: [fate]}, None, [latest.pk])
        Event.record(brief.pk, latest.item, "snoozed", by, reason)
    return f"It is {reason}."
