"""The last 30 days of coverage, a day at a time, in the viewer's zone. A day shows the worst of what it holds."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Any

from django.db.models import Max, Min, Q, QuerySet
from django.utils import timezone
from django.utils.html import format_html, format_html_join

from briefs.compose.text import counted
from ledger.models import Effect, Entry, Gap

DAYS = 30
# From the best to the worst.
WORDS = {"none": "not followed", "covered": "covered", "waiting": "waiting", "off": "written off", "gap": "in a gap"}
_RANK = list(WORDS)

Span = tuple[str, datetime, datetime]  # a key of WORDS, from when and until when


@dataclass(frozen=True)
class Strip:
    first: date
    days: tuple[str, ...]

    @cached_property
    def stretches(self) -> list[tuple[str, str]]:
        """The table behind the picture: days, and what they were."""
        found, start = [], self.first
        for state, run in groupby(self.days):
            end = start + timedelta(len(list(run)) - 1)
            days = " to ".join(f"{day.day} {day:%b}" for day in sorted({start, end}))
            found.append((days, WORDS[state]))
            start = end + timedelta(1)
        return found

    @cached_property
    def picture(self) -> str:
        tally = [f"{counted(count, 'day')} {word}" for key, word in WORDS.items() if (count := self.days.count(key))]
        cells = format_html_join("", '<i class="day-{}"></i>', ((day,) for day in self.days))
        return format_html(
            '<span class="strip" role="img" title="{0}" aria-label="{0}">{1}</span>', ", ".join(tally), cells
        )


_strip = lru_cache(1024)(Strip)  # most sources have had the same month


class Month:
    def __init__(self, now: datetime) -> None:
        self.now, self.zone = now, timezone.get_current_timezone()
        self.first = now.astimezone(self.zone).date() - timedelta(DAYS - 1)
        self.start = datetime.combine(self.first, time.min, self.zone)

    def strip(self, start: datetime | None, bookmark: datetime | None, troubles: Iterable[Span]) -> Strip:
        """Behind the bookmark a day is covered, and from there on it is waiting, but for these spans."""
        spans = [("covered", start, self.now), ("waiting", bookmark or start, self.now)] if start else []
        days = ["none"] * DAYS
        for state, since, until in sorted([*spans, *troubles], key=lambda span: _RANK.index(span[0])):
            first, end = max(self._place(since), 0), min(self._place(until) + 1, DAYS)
            if first < end:
                days[first:end] = [state] * (end - first)
        return _strip(self.first, tuple(days))

    def troubles(self, brief_ids: list[int], *, by_source: bool) -> dict[Any, list[Span]]:
        """Gaps and write-offs: by brief or else by bookmark, under None for follows that have none."""
        gaps, key = Gap.objects.filter(follow__job__in=brief_ids), "bookmark" if by_source else "follow__job"
        still_open, found = gaps.filter(state=Gap.State.OPEN), defaultdict(list)
        for owner, start in still_open.exclude(kind=Gap.Kind.LOST).values_list(key).annotate(Min("start")):
            found[owner].append(("gap", start, self.now))
        is_ended = Q(state=Gap.State.OPEN, kind=Gap.Kind.LOST) | Q(state=Gap.State.WRITTEN_OFF)
        ended = gaps.filter(is_ended, end__gte=self.start).values_list(key, "state", "start", "end")
        for owner, state, start, end in ended.distinct():
            found[owner].append(("gap" if state == Gap.State.OPEN else "off", start, end))
        for owner, _, start, end in self._written_off(brief_ids, "bookmark" if by_source else "bookmark__job"):
            found[owner].append(("off", start, end))
        return found

    def _written_off(self, brief_ids: list[int], key: str) -> QuerySet[Any, Any]:
        """When the news in each unrecoverable post happened."""
        lost = Effect.objects.filter(job__in=brief_ids, state=Effect.State.UNRECOVERABLE)
        entries = Entry.objects.filter(effect__in=lost, state=Entry.State.WRITTEN_OFF, carried=0, since__gte=self.start)
        return entries.values_list(key, "effect").annotate(Min("since"), Max("since"))

    def _place(self, moment: datetime) -> int:
        return (moment.astimezone(self.zone).date() - self.first).days
