"""Reading between runs: to cover gaps, to backfill, to get ahead of a slot, and to sweep."""

from collections.abc import Sequence

from django.db.models import QuerySet

from briefs.connectors import Connectors
from briefs.pipeline import coverage, faults, reading, resolving
from briefs.pipeline.reading import Want
from ledger import clock
from ledger.models import Bookmark, Gap, Read, Source
from ledger.transactions import locked, writing
from reconciliation import gaps


def followed_sources() -> QuerySet[Source]:
    marks = Bookmark.objects.followed().filter(job__paused=False, job__archived=False)
    return Source.objects.filter(pk__in=marks.values("source"))


def retry_gaps(gap_ids: Sequence[int], connectors: Connectors) -> None:
    """Read what these gaps lack, and close the ones that are then covered. The next run reports what was found."""
    asked_at = clock.now()
    still_open = gaps.growing().filter(pk__in=gap_ids, follow__active=True).order_by("pk")
    follows = [gap.follow for gap in still_open.filter(bookmark=None).select_related("follow") if gap.follow]
    resolved = resolving.find(follows, connectors)
    for follow in follows:
        with faults.isolated(follow.job_id, faults.Step.GAP):
            resolving.settle(follow.job_id, [follow], resolved)
            faults.clear(follow.job_id, faults.Step.GAP)

    marked = still_open.select_related("bookmark__source", "bookmark__follow", "bookmark__job")
    needs = {
        # A gap ends in the future if the clock was set back, and no read could then begin after it.
        gap.pk: Want(asked_at, min(gap.end, asked_at), backfill=gap.bookmark.rejudge)
        for gap in marked.all()
        if gap.bookmark
    }
    sources = dict(marked.values_list("pk", "bookmark__source"))
    reading.read(reading.merged((sources[pk], want) for pk, want in needs.items() if pk in sources), connectors)
    for gap in marked.filter(pk__in=needs):
        assert gap.bookmark
        with faults.isolated(gap.bookmark.job_id, faults.Step.GAP):
            _reconsider(gap, needs[gap.pk], connectors)
            faults.clear(gap.bookmark.job_id, faults.Step.GAP)


def _reconsider(gap: Gap, want: Want, connectors: Connectors) -> None:
    mark, now = gap.bookmark, clock.now()
    assert mark
    if resume_at := want.resume_at(mark.source, now):
        with writing():  # not stretched, or a source that is slow to read could never reach its end
            gaps.growing().filter(pk=gap.pk).update(due_at=resume_at)
    elif short := coverage.shortfall(mark, want, now, mark.job.brief, connectors):
        coverage.record(mark, short, only_if_open=True)
    else:
        with locked(mark.job_id):
            if gaps.growing().filter(pk=gap.pk, start=gap.start, end=gap.end).exists():
                gaps.cover([Bookmark.objects.get(pk=mark.pk)], now)


def refresh(source_ids: Sequence[int], connectors: Connectors) -> None:
    """Read sources that are due: ahead of a slot, or back to where a bookmark was moved."""
    now = clock.now()
    want = Want(now, now - reading.AHEAD, backfill=True)
    seen = dict(Source.objects.filter(pk__in=source_ids).values_list("pk", "due_at"))
    reading.read(dict.fromkeys(source_ids, want), connectors)
    with writing():
        # A top-up that an earlier slot did not wait for would be resumed, and cost a call for nothing.
        given_up = Read.objects.filter(purpose=Read.Purpose.TOP_UP, finished_at=None, started_at__lt=want.fresh_since)
        given_up.filter(source__in=source_ids).delete()
        for source in Source.objects.filter(pk__in=source_ids):
            unasked = Source.objects.filter(pk=source.pk, due_at=seen[source.pk])
            unasked.update(due_at=want.resume_at(source, clock.now()))


def sweep(source_ids: Sequence[int], connectors: Connectors) -> None:
    """One bounded step of each sweep that is due."""
    reading.read(dict.fromkeys(source_ids, Want(clock.now(), sweep=True)), connectors)
