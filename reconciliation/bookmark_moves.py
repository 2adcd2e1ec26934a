"""Moving a bookmark by hand: a preview first, then the move, refused if the bookmark moved in between."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import QuerySet

from ledger import access, clock, entries, windows
from ledger.errors import Refused
from ledger.models import MACHINE, Actor, Bookmark, Entry, Event, Gap, Item, Job
from ledger.transactions import locked
from reconciliation import gaps, policy
from reconciliation.seen import bookmark_token

FURTHEST_BACK = timedelta(days=5 * 365)


@dataclass(frozen=True)
class Preview:
    bookmark: Bookmark
    was: datetime
    to: datetime
    stored: int  # items of the span that are stored so far
    reported: int  # of those, the ones that stay reported
    owed: int  # entries that a move forward writes off
    gaps: int  # open gaps that it writes off, whole or in part

    @property
    def is_back(self) -> bool:
        return self.to < self.was

    @property
    def token(self) -> str:
        return bookmark_token(self.bookmark.pk, self.was)


def preview(bookmark: Bookmark, to: datetime, seen: str | None = None) -> Preview:
    """Raises `Refused` for a move that could not be made. `seen` is the token of where a person saw the bookmark."""
    bookmark, now = Bookmark.objects.with_time().get(pk=bookmark.pk), clock.now()
    was = bookmark.time
    if seen is not None and seen.strip() != bookmark_token(bookmark.pk, was):
        raise Refused("The bookmark has moved since you saw it, or the token is not its own. Preview the move again.")
    if to > now:
        raise Refused("A bookmark cannot be moved into the future.")
    if to < now - FURTHEST_BACK:
        raise Refused("A bookmark cannot be moved back more than five years.")
    if to == was:
        raise Refused("The bookmark is there already.")
    if to > was and bookmark.entries.filter(state=Entry.State.HELD, pin__lt=to).exists():
        batch = policy.of(bookmark.job).words.batch
        raise Refused(f"That would pass items held in an unconfirmed {batch}. Settle that {batch} first.")
    span = Item.objects.filter(source=bookmark.source_id, at__range=sorted([was, to]))
    reported = bookmark.entries.filter(item__in=span, state=Entry.State.REPORTED).values("item").distinct().count()
    owed, passed = (_owed(bookmark, to).count(), _passed_gaps(bookmark, to).count()) if to > was else (0, 0)
    return Preview(bookmark, was, to, span.count(), reported, owed, passed)


def move(bookmark: Bookmark, to: datetime, was: datetime, by: Actor, reason: str) -> Preview:
    """`was` is where the person saw the bookmark."""
    access.require_admin(by)
    access.require_reason(reason)
    with locked(bookmark.job_id):
        if Bookmark.objects.with_time().get(pk=bookmark.pk).time != was:
            raise Refused("The bookmark has moved since the preview. Look at the new preview first.")
        plan = preview(bookmark, to)
        if plan.is_back:
            _back(plan.bookmark, to)
        else:
            _forward(plan, by, reason)
        Event.record(bookmark.job_id, bookmark, "moved", by, reason, was=was.isoformat(), to=to.isoformat())
    return plan


def start_no_later_than(job: Job, start: datetime) -> None:
    """A source that a restore forgot, and that was saved again, starts too late. The caller holds the lock."""
    job.follows.filter(active=True, start__gt=start).update(start=start)
    late = Bookmark.objects.filter(job=job, follow__active=True, start__gt=start)
    for bookmark in late.with_time().exclude(gaps__kind=Gap.Kind.MOVED):  # a person's move stands
        _back(bookmark, start)
        span = {"was": bookmark.time.isoformat(), "to": start.isoformat()}
        Event.record(job.pk, bookmark, "moved", MACHINE, "a restore forgot where it started", **span)


def _back(bookmark: Bookmark, to: datetime) -> None:
    Bookmark.objects.filter(pk=bookmark.pk).update(start=min(bookmark.start, to), decided_through=to, rejudge=True)
    gaps.growing().filter(bookmark=bookmark).update(start=to)
    moved_over = bookmark.gaps.filter(kind=Gap.Kind.MOVED, state=Gap.State.WRITTEN_OFF, end__gt=to)
    moved_over.filter(start__gte=to).update(state=Gap.State.TAKEN_BACK)
    moved_over.update(end=to)
    windows.read_again(bookmark, to)


def _forward(plan: Preview, by: Actor, reason: str) -> None:
    assert by.user
    bookmark, to, now = plan.bookmark, plan.to, clock.now()
    owed = Entry.objects.filter(pk__in=_owed(bookmark, to).values("pk"))
    owed.update(effect=None)  # written off by this move and not with an effect, so that a move back can undo it
    entries.write_off(owed, by.user)
    bookmark.entries.filter(pin__lt=to).update(pin=to)
    for gap in _passed_gaps(bookmark, to):
        if gap.end <= to:
            gaps.close(gap, Gap.State.WRITTEN_OFF, reason, by)
        else:
            Gap.objects.filter(pk=gap.pk).update(start=to)
    Gap.objects.create(
        job_id=bookmark.job_id,
        follow_id=bookmark.follow_id,
        bookmark=bookmark,
        kind=Gap.Kind.MOVED,
        start=plan.was,
        end=to,
        cause="the bookmark was moved forward",
        opened_at=now,
        state=Gap.State.WRITTEN_OFF,
        closed_at=now,
        closed_by=by.user,
        reason=reason,
    )
    Bookmark.objects.filter(pk=bookmark.pk, decided_through__lt=to).update(decided_through=to)


def _owed(bookmark: Bookmark, to: datetime) -> QuerySet[Entry]:
    return bookmark.entries.filter(state=Entry.State.OWED, pin__lt=to, item__at__lte=to)


def _passed_gaps(bookmark: Bookmark, to: datetime) -> QuerySet[Gap]:
    return bookmark.gaps.filter(state=Gap.State.OPEN, start__lt=to)
