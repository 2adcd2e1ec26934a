"""The life of an entry: owed, held, and then reported, skipped or written off. Callers hold the job's lock."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, QuerySet

from ledger import bulk, clock, prepared
from ledger.models import Effect, Entry, Run

State = Entry.State


class NewEntry(NamedTuple):
    """An entry that is about to be stored. A tuple, since a catch-up makes tens of thousands."""

    item_id: int
    state: str
    finding: str
    reason: str
    since: datetime
    section: str = ""
    topic: str = ""
    pin: datetime | None = None
    look_again: datetime | None = None
    carried: int = 0
    extras: int = 0
    scheduled_at: datetime | None = None
    counted: bool = False
    snoozed: bool = False
    possibly_sent: bool = False
    decided_by_id: int | None = None
    weight: int | None = None


def record(new_entries: Mapping[int, Sequence[NewEntry]], run: Run | None, replaced: Sequence[int]) -> None:
    """Store these, by bookmark id, as their items' latest. Owed entries that they replace go; others are history."""
    if replaced:
        earlier = Entry.objects.filter(pk__in=replaced)
        earlier.filter(state=State.OWED).delete()
        earlier.update(is_latest=False, look_again=None)
    shared = (run.pk if run else None, bulk.time_parameter(clock.now()), True)
    columns = [*NewEntry._fields, "bookmark_id", "run_id", "created_at", "is_latest"]
    bulk.insert(Entry, columns, ((*new_entry, pk, *shared) for pk, own in new_entries.items() for new_entry in own))


def hold(effect: Effect, entry_ids: Sequence[int]) -> bool:
    """Give the entries to an effect. False if any of them is no longer owed."""
    held = 0
    for at in range(0, len(entry_ids), 5000):
        owed = Entry.objects.filter(pk__in=entry_ids[at : at + 5000], state=State.OWED)
        held += owed.update(state=State.HELD, effect=effect)
    return held == len(entry_ids)


def report(effect: Effect) -> int:
    """The effect is confirmed. That also overrules a write-off, and a fold whose entries have not gone out again."""
    return _report(effect.pk)


@prepared.update
def _report(effect_id: int) -> prepared.Update:
    told = Entry.objects.filter(effect=effect_id).exclude(state=State.SKIPPED)
    return told, {"state": State.REPORTED, "pin": None, "decided_by": None}


def release(effect: Effect) -> None:
    """Owe an effect's entries again. Where an item has a later entry, that one is owed instead."""
    held = effect.entries.filter(state=State.HELD)
    for old in held.filter(is_latest=False):
        heir = Entry.objects.get(bookmark=old.bookmark_id, item=old.item_id, is_latest=True)
        if old.pin and heir.state in (State.OWED, State.HELD):
            Entry.objects.filter(pk=heir.pk).update(pin=min(old.pin, heir.pin or old.pin), carried=0)
        elif old.pin and heir.state == State.SKIPPED and not heir.snoozed:
            # It passed for told when it lost its text. Judged again as untold, it is read again or becomes a gap.
            Entry.objects.filter(pk=heir.pk, item__is_erased=True).update(carried=0, look_again=clock.now())
    held.filter(is_latest=False).update(state=State.SKIPPED, pin=None, reason="a later entry took its place")
    held.update(state=State.OWED)


def write_off(entries: QuerySet[Entry], person: User) -> None:
    """Give up an effect's entries. Items that are still open stay carried, and the rest are never told."""
    still_open = Entry.objects.filter(pk=OuterRef("pk"), item__is_open=True)
    entries.exclude(Exists(still_open)).update(look_again=None)
    entries.update(state=State.WRITTEN_OFF, pin=None, decided_by=person)
