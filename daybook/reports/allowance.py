"""Slots that are more than a service's allowance can carry, in words, for `doctor` and the overview."""

from collections.abc import Collection
from datetime import datetime, timedelta
from math import ceil

from briefs.compose.text import counted
from briefs.connectors import Check
from briefs.models import Brief
from briefs.pipeline import planning
from briefs.pipeline.planning import MINUTE, MOST_WORK, Load, Overload
from ledger.errors import Trouble

MOST_NAMED = 5


def checks(shown: Collection[int], most_named: int | None = None) -> list[Check]:
    """All briefs count towards a slot. Only those with these ids are named, and only their slots are reported."""
    found = []
    for overload in planning.overloads():
        if briefs := _briefs(overload.load, shown):
            zone = briefs[0].shown_zone
            subject = f"The slot of {overload.slots[0].astimezone(zone):%A %H:%M %Z}"
            subject += f" and the {len(overload.slots) - 1} after it" * (len(overload.slots) > 1)
            slots = {slot.astimezone(zone): load for slot, load in overload.proposal.items()}
            found.append(Check(subject, Trouble(_cause(overload), _advice(slots, shown, most_named))))
    return found


def _cause(overload: Overload) -> str:
    load = overload.load
    call = max(load.calls, key=lambda call: load.calls[call] / call.per_minute)
    return (
        f"more than {call.kind.capitalize()}’s rate limit can carry, so posts may be late or incomplete. "
        f"One edition of {counted(len(load.demands), 'brief')} takes {load.calls[call]:,} calls of {call.method}, "
        f"which is {_minutes(load.time)} at an allowance of {call.per_minute} a minute"
    )


def _advice(slots: dict[datetime, Load], shown: Collection[int], most_named: int | None) -> str:
    if too_large := [load for load in slots.values() if load.time > MOST_WORK]:
        names = _names([brief for load in too_large for brief in _briefs(load, shown)], most_named)
        starts = ", ".join(f"{min(slots) + step * MOST_WORK:%H:%M}" for step in range(_parts(slots)))
        return f"divide the sources{names} among more briefs, for which these slots would fit: {starts}"
    (first, kept), *moved = slots.items()
    if not moved:
        return f"slots that are at least {_minutes(kept.time * planning.MARGIN)} apart would fit"
    groups = [
        f"{slot:%H:%M} for {len(load.demands):,}{_names(_briefs(load, shown), most_named)}" for slot, load in moved
    ]
    return f"these slots would fit: {first:%H:%M} for {counted(len(kept.demands), 'brief')}, {', '.join(groups)}"


def _parts(slots: dict[datetime, Load]) -> int:
    return sum(ceil(load.time / planning.FULL_GROUP) for load in slots.values())


def _briefs(load: Load, shown: Collection[int]) -> list[Brief]:
    return [demand.brief for demand in load.demands if demand.brief.pk in shown]


def _names(briefs: list[Brief], most: int | None) -> str:
    slugs = sorted(brief.slug for brief in briefs)
    more = ", …" if most and len(slugs) > most else ""
    return f" ({', '.join(slugs[:most])}{more})" if slugs else ""


def _minutes(time: timedelta) -> str:
    return counted(ceil(time / MINUTE), "minute")
