"""Hiding a carried line from one brief, and bringing it back."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet

from briefs.models import Brief
from ledger import access, clock, entries
from ledger.errors import Refused
from ledger.models import Actor, Entry, Event
from ledger.transactions import locked

LONGEST = timedelta(days=366)


def latest_entry(entry: Entry) -> Entry:
    return Entry.objects.get(bookmark=entry.bookmark_id, item=entry.item_id, is_latest=True)


def asleep(brief: Brief) -> QuerySet[Entry]:
    """The entries that a snooze hides from the brief now."""
    snoozed = Entry.objects.filter(bookmark__in=brief.bookmarks.followed(), snoozed=True, is_latest=True)
    return snoozed.filter(Q(look_again=None) | Q(look_again__gt=clock.now()))


def lines_asleep(brief: Brief) -> QuerySet[Entry]:
    """The first of those entries in each line."""
    same_line = Entry.objects.filter(
        bookmark=OuterRef("bookmark"), topic=OuterRef("topic"), snoozed=True, is_latest=True
    )
    return asleep(brief).exclude(Exists(same_line.filter(pk__lt=OuterRef("pk")).exclude(topic="")))


def snooze(entry: Entry, until: date | None, by: Actor) -> str:
    """Hide the entry's line until its turn changes or, if that comes first, until the date."""
    brief = entry.bookmark.job.brief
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
        _record([latest, *_snoozed_with(latest), *_carried_with(latest)], wakes, reason, person)
        Event.record(brief.pk, latest.item, "snoozed", by, reason)
    return f"It is {reason}."


def end(entry: Entry, by: Actor) -> str:
    """End this snooze now, so that the next edition has the line again if it still waits."""
    brief = entry.bookmark.job.brief
    person = access.require_member(by, brief)
    with locked(brief.pk):
        latest, now = latest_entry(entry), clock.now()
        if not latest.is_asleep(now):
            raise Refused("That snooze has ended already.")
        if latest.pk != entry.pk:
            raise Refused(f"That snooze has changed since you saw it. It is now {latest.reason}.")
        _record([latest, *_snoozed_with(latest)], now, f"snoozed until {by} ended the snooze", person)
        Event.record(brief.pk, latest.item, "snooze_ended", by)
    return "The snooze has ended. The next edition has the line again, if it still waits."


def _others_in_line(entry: Entry) -> QuerySet[Entry]:
    same_line = Entry.objects.filter(bookmark=entry.bookmark_id, topic=entry.topic, is_latest=True)
    return same_line.exclude(pk=entry.pk).exclude(topic="")


def _snoozed_with(entry: Entry) -> QuerySet[Entry]:
    return _others_in_line(entry).filter(snoozed=True)


def _carried_with(entry: Entry) -> QuerySet[Entry]:
    """The carried entries of this line. Untold news is left out, since the person has not seen it."""
    carried = _others_in_line(entry).filter(look_again__isnull=False).exclude(state=Entry.State.SKIPPED)
    return carried.exclude(state=Entry.State.OWED, carried=0, effect=None)


def _record(line: Sequence[Entry], wakes: datetime | None, reason: str, person: User) -> None:
    fates = [
        entries.Fate(
            entry.item_id,
            Entry.State.SKIPPED,
            entry.finding,
            reason,
            entry.since,
            topic=entry.topic,
            look_again=wakes,
            carried=entry.carried,
            extras=entry.extras,
            scheduled_at=entry.scheduled_at,
            snoozed=True,
            decided_by_id=person.pk,
        )
        for entry in line
    ]
    entries.record({line[0].bookmark_id: fates}, None, [entry.pk for entry in line])
