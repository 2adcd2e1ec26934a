"""What a service's rules are given about an item, and what they answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple, Self
from zoneinfo import ZoneInfo

from django.db.models import QuerySet

from briefs.attention.messages import Message
from briefs.compose import ages
from briefs.compose.sections import Section
from briefs.models import Brief
from briefs.rules import Rules, Words, loaded
from ledger import prepared
from ledger.models import Follow

USUAL_WEIGHT = 10
WATCHED_WEIGHT = 1000
FINDING = "earns a line"  # of an item that is news only once
_FIRM = (Section.URGENT, Section.REPLY, Section.REVIEW, Section.BROKEN, Section.YOURS)


class Candidate(NamedTuple):
    """A stored item. A tuple, since a catch-up judges tens of thousands."""

    id: int
    remote_id: str
    thread: str
    at: datetime
    text: str
    data: dict[str, Any]
    is_open: bool
    is_erased: bool
    change: int


class Carry(Enum):
    NEVER = auto()
    FEW = auto()  # in three editions
    FADING = auto()  # on five days, then once a week
    ALWAYS = auto()  # in every edition


@dataclass(frozen=True, slots=True)
class Skipped:
    reason: str  # a clause: "it is a draft"
    look_again: datetime | None = None  # when time alone may change the verdict


@dataclass(frozen=True, slots=True)
class Earned:
    section: str  # a `Section`, or one of the connector's own `sections`
    reason: str  # the rule that fits, for "why is this here?"
    finding: str  # the item is news when this differs from its latest entry's
    since: datetime  # where its age counts from
    line: str  # items of one source that share this share a line
    carry: Carry = Carry.NEVER
    once: bool = False  # having been told, it is never news again
    idle: Skipped | None = None  # why it is only counted, unless it is owed already or comes back from a snooze
    weight: int = USUAL_WEIGHT  # among new lines, and among carried ones, the heavier comes first


Verdict = Earned | Skipped | None  # None: no rule fits


def is_firm(section: str, weight: int | None) -> bool:
    """Whether the rules' line is an urgent one, a `watch` hit or a request of the reader. No model may touch it."""
    return section in _FIRM or (section == Section.FLAGGED and weight == WATCHED_WEIGHT)


@dataclass(frozen=True)
class Topic:
    """A conversation or a pull request that a model may be asked about, with the rules' verdicts on it."""

    key: str  # the `line` of its verdicts
    messages: Sequence[Message]  # all that the model sees of it, oldest first
    item_ids: Sequence[int]  # whose text those hold
    earned: Sequence[tuple[Candidate, Earned]]
    lead: tuple[Candidate, Verdict]  # takes the line, if only the model gives it one
    only_if_urgent: bool = False  # the model may add no other line
    follow_ups: Callable[[], Sequence[tuple[int, Message]]] = tuple  # later messages that may settle it, by item id

    @property
    def is_firm(self) -> bool:
        return any(is_firm(earned.section, earned.weight) for _, earned in self.earned)


@dataclass(frozen=True)
class Amendment:
    """A verdict that takes the place of the rules', on a model's advice."""

    change: int  # of the item, as the model saw it
    verdict: Earned | Skipped

    def over(self, item: Candidate, ruled: Verdict) -> Verdict:
        """The source may have been read again while the model was being asked."""
        has_become_firm = isinstance(ruled, Earned) and is_firm(ruled.section, ruled.weight)
        return ruled if has_become_firm or item.change != self.change else self.verdict


@dataclass(frozen=True)
class Occasion:
    """One brief at one moment."""

    brief: Brief
    now: datetime
    is_extra: bool = False
    options: dict[str, Any] | None = None  # of one source

    def at(self, follow: Follow) -> Self:
        """With a source's own options, whose lists add to the brief's and whose other values replace the brief's."""
        options: dict[str, Any] = {}
        for more in [follow.options, *(one.options for one in self._with_options if _is_respelling(one, follow))]:
            for key, value in more.items():
                options[key] = [*options.get(key, ()), *value] if isinstance(value, list) else options.get(key, value)
        return replace(self, options=options) if options else self

    @cached_property
    def _with_options(self) -> list[Follow]:
        return _follows_with_options(self.brief.pk)

    def source_options_as(self, declared: type) -> Any:
        """The options of the source that is being judged, in the dataclass that its connector declared for them."""
        return loaded(declared, self.options or {})

    @cached_property
    def rules(self) -> Rules:
        stored = dict(self.brief.rules)
        for key, value in (self.options or {}).items():
            if key in Rules.__dataclass_fields__:
                stored[key] = [*stored.get(key, ()), *value] if isinstance(value, list) else value
        return Rules.load(stored)

    @cached_property
    def zone(self) -> ZoneInfo:
        return self.brief.zone

    @cached_property
    def watch(self) -> Words:
        return Words(self.rules.watch)

    @cached_property
    def urgent(self) -> Words:
        return Words(self.rules.urgent)

    @cached_property
    def muted(self) -> list[str]:
        return self.rules.muted_on(self.now.astimezone(self.zone).date())

    @cached_property
    def mute(self) -> Words:
        return Words(self.muted)

    def age(self, since: datetime) -> str:
        return ages.in_words(since, self.now, self.zone, self.rules.days_off)

    def working_days_after(self, since: datetime, days: int) -> datetime:
        return ages.working_days_after(since, days, self.zone, self.rules.days_off)


@prepared.query
def _follows_with_options(brief_id: int) -> QuerySet[Follow]:
    return Follow.objects.filter(job=brief_id, active=True, source__isnull=False).exclude(options={})


def _is_respelling(other: Follow, follow: Follow) -> bool:
    """Two spellings of one source share a bookmark, and their options add up."""
    return other.source_id == follow.source_id and other.pk != follow.pk
