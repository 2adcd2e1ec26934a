"""How far each source of each brief is covered."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from ledger.models import Bookmark, Follow, Gap, Source

State = Literal["new", "covered", "behind", "unreadable"]

_UNREADABLE = (Gap.Kind.UNREADABLE, Gap.Kind.PRIVATE)


@dataclass(frozen=True, slots=True)
class SourceStatus:
    spelling: str  # as the brief has it: the rows of one wildcard share it
    name: str
    state: State
    cursor: datetime | None
    bookmark: datetime | None
    bookmark_id: int | None  # None while its follow is unresolved
    error: str
    advice: str
    is_lost: bool = False  # it is behind only by a span that no read can bring back
    is_archived: bool = False


def source_statuses(brief_ids: Sequence[int]) -> dict[int, list[SourceStatus]]:
    """By brief, in its own order. Rows are loaded as tuples, since there may be thousands."""
    gaps: dict[tuple[int | None, int | None], Any] = {}
    open_gaps = Gap.objects.filter(follow__job__in=brief_ids, state=Gap.State.OPEN)
    for gap in open_gaps.values_list("follow", "bookmark", "kind", "start", "cause", "advice", named=True):
        key = (None, gap.bookmark) if gap.bookmark else (gap.follow, None)
        if key not in gaps or gap.kind != Gap.Kind.LOST:  # what goes on matters more than what is over
            gaps[key] = gap

    marks = Bookmark.objects.filter(job__in=brief_ids, retired=False).with_time().order_by("source__name")
    fields = ("pk", "follow", "time", "rejudge", "rules_digest", "source__name", "source__cursor", "source__ended")
    by_follow: dict[int, list[Any]] = defaultdict(list)
    for mark in marks.values_list(*fields, named=True):
        by_follow[mark.follow].append(mark)

    follows = Follow.objects.filter(job__in=brief_ids, active=True)
    found = defaultdict(list)
    for follow in follows.values_list("pk", "job", "source", "spelling", "target", "start", "resolved_at", named=True):
        own = by_follow[follow.pk]
        # A second spelling of a source has no row, since the bookmark belongs to the first.
        if (unresolved := gaps.get((follow.pk, None))) or not (own or follow.source):
            found[follow.job].append(_without_bookmark(follow, unresolved))
        found[follow.job] += [_with_bookmark(follow.spelling, mark, gaps.get((None, mark.pk))) for mark in own]
    return found


def _without_bookmark(follow: Any, gap: Any) -> SourceStatus:
    state, error, advice = _state(gap, "covered" if follow.resolved_at else "new")
    name, time = follow.target.partition(":")[2], gap.start if gap else follow.resolved_at or follow.start
    return SourceStatus(follow.spelling, name, state, None, time, None, error, advice)


def _with_bookmark(spelling: str, mark: Any, gap: Any) -> SourceStatus:
    state, error, advice = _state(gap, "new" if not mark.rules_digest else "behind" if mark.rejudge else "covered")
    name, cursor, is_lost = mark.source__name, mark.source__cursor, bool(gap) and gap.kind == Gap.Kind.LOST
    is_archived = mark.source__ended == Source.Ended.ARCHIVED
    return SourceStatus(spelling, name, state, cursor, mark.time, mark.pk, error, advice, is_lost, is_archived)


def _state(gap: Any, otherwise: State) -> tuple[State, str, str]:
    if not gap:
        return otherwise, "", ""
    return "unreadable" if gap.kind in _UNREADABLE else "behind", gap.cause, gap.advice
