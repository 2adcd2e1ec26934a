"""What each coming slot will cost of a service's allowance, and so how long before it the work must start.

Costs are requests by method. Each method has a limit of its own, so the dearest one sets the time.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from django.db.models import Q, QuerySet

from briefs.connectors import Allowance, Connectors, kind_of
from briefs.models import Brief
from ledger import clock, schedule
from ledger.errors import Trouble
from ledger.models import Follow

MINUTE = timedelta(minutes=1)  # a slot that costs no more than this needs no plan
MOST_WORK = timedelta(minutes=15)  # more would make the lines of a post too old
LEAST_LEAD = timedelta(minutes=5)  # nobody knows beforehand how many threads will have changed
MOST_LEAD = timedelta(minutes=20)
MARGIN = 1.25
REST = timedelta(minutes=2)  # so that the slot finds a whole allowance for its top-ups
REPEATS_WITHIN = timedelta(hours=2)
FULL_GROUP = timedelta(minutes=12)  # of the briefs that are proposed for one slot


class Call(NamedTuple):
    """A method of a service."""

    kind: str
    method: str
    per_minute: int


@dataclass(frozen=True, eq=False)
class Demand:
    """What one brief asks at each of its slots."""

    brief: Brief
    look: Mapping[Call, int]
    reads: dict[int | str, Mapping[Call, int]] = field(default_factory=dict)  # by source id, or else by target


@dataclass
class Load:
    """Briefs that share a slot, and so share the read of each source."""

    demands: list[Demand] = field(default_factory=list)
    sources: set[int | str] = field(default_factory=set)
    reads: Counter[Call] = field(default_factory=Counter)
    calls: Counter[Call] = field(default_factory=Counter)  # the reads and the looks

    @classmethod
    def of(cls, demands: Iterable[Demand]) -> Load:
        load = cls()
        for demand in demands:
            load.add(demand)
        return load

    def add(self, demand: Demand) -> None:
        self.demands.append(demand)
        self.calls.update(demand.look)
        for source in demand.reads.keys() - self.sources:
            self.sources.add(source)
            self.reads.update(demand.reads[source])
            self.calls.update(demand.reads[source])

    @property
    def time(self) -> timedelta:
        return _time(self.calls)


@dataclass(frozen=True)
class Plan:
    slot: datetime
    load: Load
    work: timedelta  # its own, and what the slots just after it cannot fit in between

    @property
    def looks_from(self) -> datetime:
        return self.slot - _lead(self.work)

    @property
    def reads_from(self) -> datetime:
        """Reads come last, so that lines are as fresh as they can be."""
        return self.slot - _lead(self.work - self.load.time + _time(self.load.reads))


@dataclass(frozen=True)
class Overload:
    """Slots that are more than the allowance can carry, and the same briefs at slots that would fit."""

    slots: list[datetime]
    load: Load  # of each brief once
    proposal: dict[datetime, Load]


def scheduled() -> QuerySet[Brief]:
    return Brief.objects.filter(paused=False, archived=False)


def coming_plans(now: datetime) -> list[Plan]:
    """For the slots that are near, and that cost too much to be left until they come."""
    by_slot = defaultdict(list)
    for demand in _demands(scheduled().filter(next_slot__gt=now, next_slot__lte=now + 2 * MOST_LEAD)):
        by_slot[demand.brief.next_slot].append(demand)
    plans = _plans({slot: Load.of(demands) for slot, demands in by_slot.items()})
    return [plan for plan in plans if plan.load.time > MINUTE]


def overloads() -> list[Overload]:
    """Among the next slot of each brief, and the slots that repeat soon after it."""
    demands = _demands(scheduled())
    if Load.of(demands).time <= MINUTE:
        return []
    plans = _plans(_loads_by_slot(demands))
    crowds: list[list[Plan]] = []
    for before, plan in zip([None, *plans], plans, strict=False):
        if before and before.work > before.load.time:
            crowds[-1].append(plan)
        else:
            crowds.append([plan])
    return [_overload(crowd, plans) for crowd in crowds if any(plan.work > MOST_WORK for plan in crowd)]


def _time(calls: Mapping[Call, int]) -> timedelta:
    return MINUTE * max((count / call.per_minute for call, count in calls.items()), default=0)


def _lead(work: timedelta) -> timedelta:
    return min(max(work * MARGIN + REST, LEAST_LEAD), MOST_LEAD)


def _plans(loads: Mapping[datetime, Load]) -> list[Plan]:
    """In order of time. They are worked out from the last, since its work may have to begin before an earlier slot."""
    plans: list[Plan] = []
    for slot in sorted(loads, reverse=True):
        spilled = plans[-1].work - (plans[-1].slot - slot) if plans else timedelta()
        plans.append(Plan(slot, loads[slot], loads[slot].time + max(spilled, timedelta())))
    return plans[::-1]


@cache
def _allowance(kind: str) -> Allowance | None:
    try:
        return Connectors().get(kind).allowance
    except Trouble:  # its briefs do not run
        return None


def _demands(briefs: QuerySet[Brief]) -> list[Demand]:
    @cache
    def priced(kind: str, counts: tuple[tuple[str, int], ...]) -> dict[Call, int]:
        limits = allowance.per_minute if (allowance := _allowance(kind)) else {}
        return {Call(kind, method, limits[method]): count for method, count in counts if method in limits}

    demands = {}
    for brief in briefs.only("slug", "target", "schedule", "timezone", "next_slot").order_by("pk"):
        allowance = _allowance(kind := kind_of(brief.target))
        demands[brief.pk] = Demand(brief, priced(kind, tuple(allowance.look.items())) if allowance else {})
    if not demands:
        return []
    follows = Follow.objects.filter(Q(bookmarks=None) | Q(bookmarks__retired=False), job__in=briefs, active=True)
    fields = ("job", "target", "bookmarks__source", "bookmarks__source__notes__calls")
    for brief_id, target, source_id, counts in follows.values_list(*fields):
        if brief_id in demands and (allowance := _allowance(kind := kind_of(target))):
            demands[brief_id].reads[source_id or target] = priced(kind, tuple((counts or allowance.read).items()))
    return list(demands.values())


def _loads_by_slot(demands: Sequence[Demand]) -> dict[datetime, Load]:
    by_schedule, by_slot, now = defaultdict(list), defaultdict(list), clock.now()
    for demand in demands:
        if not demand.brief.zone_trouble:
            by_schedule[demand.brief.schedule, demand.brief.timezone].append(demand)
    for key, sharing in by_schedule.items():
        for slot in _coming_slots(sharing[0].brief, now):
            by_slot[slot].append(key)
    loads = {
        keys: Load.of(demand for key in keys for demand in by_schedule[key])
        for keys in set(map(tuple, by_slot.values()))
    }
    return {slot: loads[tuple(keys)] for slot, keys in by_slot.items()}


def _coming_slots(brief: Brief, now: datetime) -> Iterator[datetime]:
    is_overdue = brief.next_slot <= now
    first = next(schedule.slots_after(brief.schedule, brief.zone, now)) if is_overdue else brief.next_slot
    yield first
    if not brief.schedule.split()[0].isdigit():  # it may come more than once an hour
        later = schedule.slots_after(brief.schedule, brief.zone, first)
        yield from takewhile(lambda slot: slot <= first + REPEATS_WITHIN, later)


def _overload(crowd: Sequence[Plan], plans: Sequence[Plan]) -> Overload:
    """Briefs that follow the same sources are kept together, since they share those reads."""
    load = Load.of(dict.fromkeys(demand for plan in crowd for demand in plan.load.demands))
    groups = [Load()]
    for demand in sorted(load.demands, key=lambda demand: sorted(map(str, demand.reads))):
        new_reads = (cost for source, cost in demand.reads.items() if source not in groups[-1].sources)
        if groups[-1].demands and _time(sum(map(Counter, new_reads), groups[-1].calls)) >= FULL_GROUP:
            groups.append(Load())
        groups[-1].add(demand)
    slots = [plan.slot for plan in crowd]
    others = [plan for plan in plans if plan.slot not in slots and plan.load.time > MINUTE]
    proposal: dict[datetime, Load] = {}
    slot = slots[0]
    for group in groups:
        while proposal and any(other.slot - other.work < slot < other.slot + MOST_WORK for other in others):
            slot += MOST_WORK
        proposal[slot], slot = group, slot + MOST_WORK
    return Overload(slots, load, proposal)
