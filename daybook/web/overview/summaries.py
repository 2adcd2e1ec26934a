"""Each brief in one row. Its sources are counted in the database, since there may be thousands in all."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Min, Q, QuerySet

from briefs.models import Brief
from daybook.reports import status
from daybook.web.overview.strips import Month, Strip
from ledger import clock
from ledger.models import Bookmark, Follow, Gap, Job
from reconciliation.models import Review


@dataclass(frozen=True)
class Summary:
    brief: Brief
    schedule: status.Schedule
    sources: int
    gaps: int  # sources that have an open one
    unjudged: int  # sources that are new, or whose bookmark was moved back
    strip: Strip
    editions: list[status.EditionStatus]  # newest first
    earlier: list[status.Unsettled]  # what is unsettled, apart from the newest edition's post
    reviews: int
    is_backlogged: bool

    @property
    def edition(self) -> status.EditionStatus | None:
        return self.editions[0] if self.editions else None

    @property
    def covered(self) -> int:
        return self.sources - self.gaps - self.unjudged


def attention_first(jobs: Sequence[Job]) -> list[Job]:
    """Those with an open review, a fault, a hold or an overdue slot or run, and then the rest."""
    asking, now = set(Review.objects.open().values_list("job", flat=True).order_by().distinct()), clock.now()
    asking |= status.stuck_runs(now).keys() | status.faults_of(jobs).keys()
    return sorted(jobs, key=lambda job: not (job.pk in asking or job.held_since or status.is_due(job, now)))


def summaries(briefs: Sequence[Brief], editions: int = 1) -> list[Summary]:
    """Each with so many of its latest editions."""
    ids, month = [brief.pk for brief in briefs], Month(clock.now())
    schedules, unsettled = status.schedules_of(briefs), status.unsettled_of(ids)
    latest, backlogs = status.latest_editions(ids, editions), status.backlogged(ids)
    reviews = dict(Review.objects.open().filter(job__in=ids).values_list("job").annotate(Count("pk")).order_by())
    troubles, found = month.troubles(ids, by_source=False), []

    open_gaps = Gap.objects.filter(state=Gap.State.OPEN)
    marks = Bookmark.objects.followed().filter(job__in=ids).with_time()
    has_gap = Q(pk__in=open_gaps.filter(bookmark__isnull=False).values("bookmark"))
    marked = _tally(marks, has_gap, Q(rejudge=True), through=Min("time"))
    follows = Follow.objects.filter(job__in=ids, active=True)
    has_gap = Q(pk__in=open_gaps.filter(bookmark=None).values("follow"))
    unresolved = _tally(
        follows.filter(has_gap | Q(resolved_at=None)), has_gap, Q(resolved_at=None), through=Min("start")
    )

    for brief in briefs:
        tallies = [tally[brief.pk] for tally in (marked, unresolved) if brief.pk in tally]
        sources, gaps, unjudged = (sum(tally[name] for tally in tallies) for name in ("sources", "gaps", "unjudged"))
        first, through = (min(filter(None, (t[name] for t in tallies)), default=None) for name in ("first", "through"))
        recent = latest[brief.pk]
        shown = (recent[0].id, "post") if recent else None
        earlier = [effect for effect in unsettled[brief.pk] if (effect.edition_id, effect.part) != shown]
        strip, asking = month.strip(first, through, troubles[brief.pk]), reviews.get(brief.pk, 0)
        plan, is_backlogged = schedules[brief.pk], brief.pk in backlogs
        found.append(Summary(brief, plan, sources, gaps, unjudged, strip, recent, earlier, asking, is_backlogged))
    return found


def _tally(rows: QuerySet[Any], has_gap: Q, is_unjudged: Q, through: Min) -> dict[int, dict[str, Any]]:
    tallies = rows.values("job").annotate(
        sources=Count("pk"),
        gaps=Count("pk", filter=has_gap),
        unjudged=Count("pk", filter=is_unjudged & ~has_gap),
        first=Min("start"),
        through=through,
    )
    return {tally["job"]: tally for tally in tallies.order_by()}
