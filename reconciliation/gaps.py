"""Spans that a job could not cover. Callers hold the job's lock."""

from collections.abc import Collection
from datetime import datetime, timedelta

from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from ledger import clock, prepared
from ledger.bookmarks import owed_from
from ledger.errors import Trouble
from ledger.models import MACHINE, Actor, Bookmark, Entry, Event, Follow, Gap, Loss
from reconciliation import reviews
from reconciliation.models import Review

SOONEST_RETRY, LONGEST_RETRY = timedelta(seconds=20), timedelta(minutes=30)
BY_A_PERSON = (Gap.State.CHECKED, Gap.State.WRITTEN_OFF)
_RESOLUTIONS = {
    Gap.State.COVERED: Review.Resolution.EVIDENCE,
    Gap.State.CHECKED: Review.Resolution.CONFIRMED,
    Gap.State.WRITTEN_OFF: Review.Resolution.UNRECOVERABLE,
}


def growing() -> QuerySet[Gap]:
    """The open gaps that a read could still cover."""
    return Gap.objects.filter(state=Gap.State.OPEN).exclude(kind=Gap.Kind.LOST)


def grow(follow: Follow, bookmark: Bookmark | None, kind: Gap.Kind, trouble: Trouble) -> Gap:
    """Open a gap up to now, or stretch the one that is open: a cause that goes on keeps one review."""
    now = clock.now()
    gap = growing().filter(follow=follow, bookmark=bookmark).first()
    if gap is None:
        start = bookmark.decided_through if bookmark else _unresolved_since(follow)
        gap = Gap(job_id=follow.job_id, follow=follow, bookmark=bookmark, start=min(start, now), opened_at=now)
    gap.kind, gap.end, gap.cause, gap.advice = kind, max(now, gap.start), trouble.cause, trouble.advice
    gap.due_at = now + min(max(now - gap.opened_at, SOONEST_RETRY), LONGEST_RETRY)
    gap.save()
    reviews.open_for_gap(gap)
    return gap


def _unresolved_since(follow: Follow) -> datetime:
    passed = follow.gaps.filter(bookmark=None, state__in=BY_A_PERSON).aggregate(end=Max("end"))["end"]
    return max(filter(None, [owed_from(follow), passed]))


def follows_resolved(follows: Collection[Follow]) -> None:
    """Close the gaps of follows that now have bookmarks. A single bookmark inherits the gap and its review."""
    for gap in _without_bookmark([follow.pk for follow in follows]):
        assert gap.follow
        heir = None if gap.follow.is_wildcard else gap.follow.bookmarks.filter(listed=True).first()
        if heir and not growing().filter(bookmark=heir).exists():
            Gap.objects.filter(pk=gap.pk).update(bookmark=heir)
        else:
            close(gap, Gap.State.COVERED, "its sources were found")


@prepared.query
def _without_bookmark(follow_ids: Collection[int]) -> QuerySet[Gap]:
    return growing().filter(follow__in=follow_ids, bookmark=None)


def _open_losses(bookmarks: Collection[Bookmark]) -> None:
    """Open a gap for each lost span that a bookmark is about to pass, unless one is on record."""
    by_source = {bookmark.source_id: bookmark for bookmark in bookmarks}
    for loss in _losses(by_source):
        bookmark = by_source[loss.source_id]
        if loss.end <= bookmark.decided_through:
            continue
        start = max(loss.start, bookmark.decided_through)
        recorded = bookmark.gaps.filter(Q(kind=Gap.Kind.LOST) | Q(state__in=BY_A_PERSON), end__gte=loss.end)
        if not recorded.filter(start__lte=start).exclude(state=Gap.State.TAKEN_BACK).exists():
            gap = Gap.objects.create(
                job_id=bookmark.job_id,
                follow_id=bookmark.follow_id,
                bookmark=bookmark,
                kind=Gap.Kind.LOST,
                start=start,
                end=loss.end,
                cause=loss.cause,
                opened_at=clock.now(),
            )
            reviews.open_for_gap(gap)


@prepared.query
def _losses(source_ids: Collection[int]) -> QuerySet[Loss]:
    return Loss.objects.filter(source__in=source_ids)


def lose(bookmark: Bookmark, start: datetime, end: datetime, cause: str) -> None:
    """Open a gap that no read can close, or widen the open one that has this cause."""
    lost = {"bookmark": bookmark, "kind": Gap.Kind.LOST, "cause": cause, "state": Gap.State.OPEN}
    new = Gap(job_id=bookmark.job_id, follow_id=bookmark.follow_id, start=start, end=end, opened_at=clock.now(), **lost)
    gap = Gap.objects.filter(**lost).first() or new
    gap.start, gap.end = min(gap.start, start), max(gap.end, end)
    gap.save()
    reviews.open_for_gap(gap)


def cover(bookmarks: Collection[Bookmark], whole_at: datetime) -> None:
    """These bookmarks' sources were found whole at that time. What the reads found lost takes their gaps' place."""
    _open_losses(bookmarks)
    for gap in _growing_at([bookmark.pk for bookmark in bookmarks]):
        if not whole_at < gap.end <= clock.now():  # else another worker has since found the source unreadable
            if Gap.objects.filter(is_partly_lost(), pk=gap.pk).exists():
                reason = "a later read found part of the span gone, and that part is a gap of its own"
            else:
                reason = "a later read covered the span"
            close(gap, Gap.State.COVERED, reason)


@prepared.query
def _growing_at(bookmark_ids: Collection[int]) -> QuerySet[Gap]:
    return growing().filter(bookmark__in=bookmark_ids)


def is_partly_lost() -> Exists:
    """For a query of gaps: whether a lost span of the same bookmark overlaps the gap."""
    lost = Gap.objects.filter(kind=Gap.Kind.LOST, bookmark=OuterRef("bookmark"))
    return Exists(lost.filter(start__lt=OuterRef("end"), end__gt=OuterRef("start")))


def close_through(gap: Gap, end: datetime, how: Gap.State, reason: str, by: Actor) -> Gap | None:
    """A person answers for the gap up to `end`. Any later part is returned, as an open gap with its own review."""
    if end >= gap.end:
        close(gap, how, reason, by)
        return None
    rest = Gap.objects.get(pk=gap.pk)
    rest.pk, rest.start, gap.end = None, end, end
    close(gap, how, reason, by)
    rest.save(force_insert=True)
    if gap.bookmark and not gap.bookmark.listed:  # an unlisted source retires only once all of its gap is closed
        Bookmark.objects.filter(pk=gap.bookmark.pk).update(retired=False)
    reviews.open_for_gap(rest)
    return rest


def close(gap: Gap, how: Gap.State, reason: str, by: Actor = MACHINE) -> None:
    """The row is kept: it says why the bookmark could move over a span that nobody read."""
    gap.state, gap.closed_at, gap.closed_by, gap.reason = how, clock.now(), by.user, reason
    gap.due_at = None
    gap.save()
    Event.record(gap.job_id, gap, how, by, reason)
    reviews.close(gap.reviews.all(), _RESOLUTIONS[how], reason, by)
    if how in BY_A_PERSON and gap.bookmark_id and gap.kind != Gap.Kind.LOST:
        bookmark = Bookmark.objects.filter(pk=gap.bookmark_id)
        bookmark.filter(decided_through__range=(gap.start, gap.end)).update(decided_through=gap.end)
        # What was read and is not told yet keeps the bookmark in use.
        if not Entry.objects.filter(bookmark=gap.bookmark_id, pin__isnull=False).exists():
            bookmark.filter(listed=False).update(retired=True)


def match_reviews_to_follows(job_id: int) -> None:
    """A source that was taken out of a job keeps its gap, but asks nothing of anyone until it is put back."""
    for gap in Gap.objects.filter(job=job_id, state=Gap.State.OPEN).select_related("follow", "job"):
        if (not gap.follow or gap.follow.active) and not gap.job.archived:
            reviews.open_for_gap(gap)
        else:
            reviews.close(gap.reviews.all(), Review.Resolution.CAUSE_ENDED, "the source is no longer followed")
