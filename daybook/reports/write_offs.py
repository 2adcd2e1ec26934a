"""What people have written off: who, which source, and which span."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Max, Min, QuerySet

from ledger.models import Effect, Entry, Gap, Job
from reconciliation.models import Review


@dataclass(frozen=True)
class Span:
    source: str
    start: datetime
    end: datetime


@dataclass(frozen=True)
class WriteOff:
    at: datetime
    person: str
    reason: str
    job: Job
    spans: list[Span]
    edition_id: int | None  # for a post's items; None for a gap
    key: str = ""  # for a plain job's effect


def spans_of_posts(effect_ids: Collection[int]) -> dict[int, list[Span]]:
    """By effect: when the news that it held happened, in each source."""
    rows = Entry.objects.filter(effect__in=effect_ids).values_list("effect", "bookmark__source__name")
    found = defaultdict(list)
    for effect_id, *span in rows.annotate(Min("since"), Max("since")).order_by("bookmark__source__name"):
        found[effect_id].append(Span(*span))
    return found


def latest(jobs: QuerySet[Job], since: datetime, most: int) -> list[WriteOff]:
    """Newest first. One that evidence or a move of the bookmark has undone is left out."""
    gaps = Gap.objects.filter(job__in=jobs, state=Gap.State.WRITTEN_OFF, closed_at__gte=since)
    gaps = gaps.select_related("closed_by", "job").prefetch_related("follow", "cursor", "bookmark__source")
    found = [
        WriteOff(gap.closed_at, str(gap.closed_by), gap.reason, gap.job, [_span(gap)], None)
        for gap in gaps.order_by("-closed_at")[:most]
        if gap.closed_at
    ]
    lost = Effect.objects.filter(job__in=jobs, state=Effect.State.UNRECOVERABLE)
    reviews = Review.objects.filter(effect__in=lost, resolution=Review.Resolution.UNRECOVERABLE, closed_at__gte=since)
    fields = ("effect", "effect__post__edition", "effect__key", "closed_at", "closed_by__username", "reason", "job")
    closed = list(reviews.order_by("-closed_at").values_list(*fields)[:most])
    spans, owners = spans_of_posts([row[0] for row in closed]), Job.objects.in_bulk([row[-1] for row in closed])
    for effect_id, edition_id, key, at, person, reason, job_id in closed:
        found.append(WriteOff(at, person, reason, owners[job_id], spans[effect_id], edition_id, key))
    return sorted(found, key=lambda one: one.at, reverse=True)[:most]


def _span(gap: Gap) -> Span:
    return Span(gap.source_name, gap.start, gap.end)
