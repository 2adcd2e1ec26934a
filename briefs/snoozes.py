"""Hiding a line from one brief, and bringing it back.

The entry that hides a line has a section in two cases. An urgent one is judged by every run, until it is over. And a
line that is told only once is owed again when its snooze ends, if it still belongs to that section.
"""

from collections.abc import Collection, Sequence
from datetime import date, datetime, time, timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet

from briefs.compose.sections import Section
from briefs.models import Brief, Dismissal, HidingEntry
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


def urgent(bookmark_ids: Collection[int]) -> QuerySet[Entry]:
    """The hidden entries of emergencies that were not over when they were last judged."""
    return Entry.objects.filter(bookmark__in=bookmark_ids, snoozed=True, is_latest=True, section=Section.URGENT)


def lines_asleep(brief: Brief) -> QuerySet[Entry]:
    """The first of those entries in each line."""
    same_line = Entry.objects.filter(
        bookmark=OuterRef("bookmark"), topic=OuterRef("topic"), snoozed=True, is_latest=True
    )
    return asleep(brief).exclude(Exists(same_line.filter(pk__lt=OuterRef("pk")).exclude(topic="")))


def snooze(entry: Entry, until: date | None, by: Actor) -> str:
    """Hide the entry's line until its turn changes or, if that comes first, until the date."""
    brief = entry.bookmark.job.brief
    access.require_member(by, brief)
    with locked(brief.pk):
        latest, now = latest_entry(entry), clock.now()
        wakes = _start_of(until, brief)
        if wakes and not now < wakes <= now + LONGEST:
            raise Refused("Choose a date after today and within a year.")
        if not (latest.snoozed or latest.is_carried):
            raise Refused("This item is no longer carried, so there is nothing to snooze.")
        if latest.finding != entry.finding:
            raise Refused("Its turn has changed since this edition. Snooze it from the next one.")
        reason = f"snoozed by {by} until {until or 'its turn changes'}"
        hide(latest, remember(entry, Dismissal.Kind.SNOOZED, until, by, str(by)), reason)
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
        latest.dismissals.filter(undone_at=None).update(undone_at=now)
        latest.dismissals.exclude(post=None).update(show_at=now)
        _record([latest, *_snoozed_with(latest)], now, f"snoozed until {by} ended the snooze", person.pk)
        Event.record(brief.pk, latest.item, "snooze_ended", by)
    return "The snooze has ended. The next edition has the line again, if it still waits."


def remember(told: Entry, kind: str, until: date | None, by: Actor, name: str, **place: object) -> Dismissal:
    """Keep who put away the line that this entry earned. `place` holds the fields that say in which post."""
    assert by.user
    about = {"brief_id": told.bookmark.job_id, "item_id": told.item_id, "section": told.section}
    return Dismissal.objects.create(
        **about, **place, line=told.pk, kind=kind, until=until, user=by.user, name=name, at=clock.now()
    )


def hide(latest: Entry, dismissal: Dismissal, reason: str) -> None:
    """Hide all of the entry's line that a later edition would tell or count. The caller holds the lock."""
    is_told_once = latest.state != Entry.State.SKIPPED and not (latest.is_carried or latest.counted)
    is_open = latest.snoozed or latest.is_carried or latest.counted or latest.state == Entry.State.OWED
    lead = [latest] if is_open or (is_told_once and dismissal.until) else []
    if latest.snoozed and not latest.section:  # an undo has cleared it
        latest.section = dismissal.section
    if line := [*lead, *_snoozed_with(latest), *_carried_with(latest)]:
        if dismissal.section != Section.URGENT and any(entry.section == Section.URGENT for entry in line):
            raise Refused("That line has become urgent since this edition. Put it away from a later one.")
        _record(line, _start_of(dismissal.until, dismissal.brief), reason, dismissal.user_id)
        items = [entry.item_id for entry in line]
        dismissal.entries.set(Entry.objects.filter(bookmark=latest.bookmark_id, item__in=items, is_latest=True))


def keep_dismissed(replaced: Sequence[Entry]) -> None:
    """A run has replaced these hidden entries with others that are hidden too, so their dismissals pass to those."""
    for entry in replaced:
        HidingEntry.objects.filter(entry=entry).update(entry=latest_entry(entry))


def wake(hiding: Sequence[Entry], reason: str, by: Actor) -> None:
    """As if they had never been hidden: a line that is told only once does not return. The caller holds the lock."""
    for entry in hiding:
        entry.section = ""
    if hiding:
        _record(hiding, clock.now(), reason, by.user.pk if by.user else None)


def _start_of(day: date | None, brief: Brief) -> datetime | None:
    return datetime.combine(day, time.min, brief.zone) if day else None


def _kept_section(entry: Entry) -> str:
    is_kept = entry.snoozed or entry.section == Section.URGENT or not (entry.is_carried or entry.counted)
    return entry.section if is_kept else ""


def _others_in_line(entry: Entry) -> QuerySet[Entry]:
    same_line = Entry.objects.filter(bookmark=entry.bookmark_id, topic=entry.topic, is_latest=True)
    return same_line.exclude(pk=entry.pk).exclude(topic="")


def _snoozed_with(entry: Entry) -> QuerySet[Entry]:
    return _others_in_line(entry).filter(snoozed=True)


def _carried_with(entry: Entry) -> QuerySet[Entry]:
    """The carried entries of this line. Untold news is left out, since the person has not seen it."""
    carried = _others_in_line(entry).filter(look_again__isnull=False).exclude(state=Entry.State.SKIPPED)
    return carried.exclude(state=Entry.State.OWED, carried=0, effect=None)


def _record(line: Sequence[Entry], wakes: datetime | None, reason: str, user_id: int | None) -> None:
    new_entries = [
        entries.NewEntry(
            entry.item_id,
            Entry.State.SKIPPED,
            entry.finding,
            reason,
            entry.since,
            section=_kept_section(entry),
            topic=entry.topic,
            look_again=wakes,
            carried=entry.carried,
            extras=entry.extras,
            scheduled_at=entry.scheduled_at,
            snoozed=True,
            decided_by_id=user_id,
        )
        for entry in line
    ]
    entries.record({line[0].bookmark_id: new_entries}, None, [entry.pk for entry in line])
