"""One reader per source: its lease, its window, and the cursor that moves only when the window is whole."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Exists, F, Min, OuterRef, Q, QuerySet, Value
from django.db.models.functions import Concat

from ledger import clock, items, prepared
from ledger.errors import Trouble
from ledger.items import State
from ledger.models import Bookmark, Entry, Event, Gap, Item, Loss, Read, Run, Source
from ledger.transactions import writing

LEASE = timedelta(seconds=60)
OVERLAP = timedelta(minutes=10)
SWEEP_EVERY = timedelta(days=7)
SWEEP_PAUSE = timedelta(minutes=1)  # between its steps, so that it leaves requests for others
STUCK = timedelta(hours=1)
BUSY = timedelta(seconds=2)
SWEEP_RETRY = timedelta(minutes=30)


class LeaseLost(Exception):
    """Another reader has taken the source over."""


class Lost(NamedTuple):
    """The source had discarded everything before `until`."""

    until: datetime
    cause: str


class Awaited(NamedTuple):
    at: datetime
    remote_id: str
    thread: str


@dataclass
class Window:
    """A reader's hold on one source. Every write through it checks the fence."""

    source: Source
    read: Read
    has_moved: bool = False
    ended: bool = False
    clock_lead: int = 0  # seconds by which the source's clock is ahead of ours

    @property
    def items(self) -> QuerySet[Item]:
        return Item.objects.filter(source=self.source)

    @property
    def retention(self) -> timedelta | None:
        """The least that any job declared, unless that job is archived."""
        follows = self.source.follows.filter(active=True, job__archived=False)
        days = follows.aggregate(least=Min("retention_days"))["least"]
        return timedelta(days=days) if days else None

    def needed_from(self) -> datetime | None:
        """The time of the oldest item that a running job may be about to quote."""
        marks = dict(_live_places(self.source.pk))
        if not self.source.changes:  # it has no items yet
            return min(marks.values(), default=None)
        entries = Entry.objects.filter(bookmark__in=marks).values_list("item__at", flat=True)
        untold = entries.filter(state=Entry.State.OWED), entries.filter(state=Entry.State.HELD, pin__isnull=False)
        due = entries.filter(look_again__lte=clock.now()).union(*untold, all=True)
        return min([*marks.values(), *due.order_by("item__at")[:1]], default=None)

    def awaited(self, *, owed_too: bool) -> Iterator[Awaited]:
        """Items that some job is carrying or, with `owed_too`, is about to tell. One may come twice.

        Each query has one index to take. With subqueries or a condition on the items, PostgreSQL may try every
        pairing of rows, since such entries are too rare to show in its statistics.
        """
        if not self.source.changes:
            return iter(())
        marks = list(Bookmark.objects.followed().filter(source=self.source).values_list("pk", flat=True))
        entries = Entry.objects.filter(bookmark__in=marks).values_list("item__at", "item__remote_id", "item__thread")
        carried = entries.filter(look_again__isnull=False).exclude(state=Entry.State.SKIPPED)
        owed = entries.filter(state=Entry.State.OWED, look_again=None) if owed_too else entries.none()
        return (Awaited(*row) for rows in (carried, owed) for row in rows.distinct().iterator())

    def describe(self, name: str, url: str, is_private: bool) -> None:
        facts = {"name": items.storable(name), "url": url, "is_private": is_private}
        if any(getattr(self.source, field) != value for field, value in facts.items()):
            with writing():
                self._update(**facts)
            self.source.name, self.source.url, self.source.is_private = name, url, is_private

    def found_archived(self, is_archived: bool) -> None:
        self._set_ended(Source.Ended.ARCHIVED if is_archived else "")

    def _set_ended(self, ended: str) -> None:
        source = self.source
        if ended != source.ended:
            source.ended, source.live_until = ended, (source.live_until or source.cursor) if ended else None
            with writing():
                self._update(ended=ended, live_until=source.live_until)

    def note(self, **notes: Any) -> None:
        """Keep what the reader has learnt of the source, whatever becomes of this window."""
        self.source.notes |= notes
        with writing():
            self._update(notes=self.source.notes, lease_until=clock.now() + LEASE)

    def heard_clock(self, source_time: datetime) -> None:
        """The window ends no later than the source's own clock read, at its first answer."""
        self.read.until = min(self.read.until, source_time)

    def store(
        self,
        states: Iterable[State],
        progress: dict[str, Any],
        known: Mapping[str, str] | None = None,
        no_news: Mapping[str, int] | None = None,
    ) -> None:
        """Store a page, and with it where to resume.

        `known` fingerprints, by remote id, spare needless writes. Items in `no_news` keep their change numbers.
        """
        rows = items.as_rows(states, known or {})
        with writing():
            self._store(rows, no_news or {}, lease_until=clock.now() + LEASE)
            self.has_moved |= progress != self.read.progress
            self.read.progress = progress
            self.read.save()

    def finish(
        self, states: Iterable[State] = (), notes: dict[str, Any] | None = None, lost: Lost | None = None
    ) -> None:
        """Store the last page. The window is whole."""
        rows, source, read = items.as_rows(states, {}), self.source, self.read
        with writing():
            now = clock.now()
            notes = source.notes | (notes or {})
            self._store(rows, {}, lease_until=None, wait_until=None, notes=notes, **self._gains(now))
            # A first read is a backfill too, unless text that it stored has been erased and asked for again.
            asked_again = self.items.filter(is_erased=True, fingerprint__startswith=items.ASKED_AGAIN)
            if read.purpose == Read.Purpose.BACKFILL or (source.cursor is None and not asked_again.exists()):
                Source.objects.filter(pk=source.pk, backfill_from__gte=read.since).update(backfill_from=None)
            if lost:
                self._record_loss(lost)
            read.finished_at, read.progress = now, {}
            read.save()
        self.ended = True

    def fail(self, trouble: Trouble) -> None:
        """Give up for now. The cursor stays, and so does what was stored."""
        source = self.source
        with writing():
            now = clock.now()
            if trouble.ended:
                self._set_ended(trouble.ended)
            if self.read.purpose == Read.Purpose.SWEEP:
                self._update(lease_until=None, sweep_due_at=trouble.wait_until or now + SWEEP_RETRY)
            elif trouble.wait_until:
                self._update(lease_until=None, wait_until=trouble.wait_until)
            else:
                self._update(lease_until=None, error=trouble.cause, advice=trouble.advice, failed_at=now)
                if self.read.pk and not self.has_moved and now - self.read.started_at > STUCK:
                    self.read.delete()  # begin afresh, or one bad page would hide everything newer for good
                if trouble.cause != source.error:
                    Event.record(None, source, "unreadable", reason=str(trouble))
        self.ended = True

    def release(self) -> None:
        """Stop part way, for any reader to resume."""
        with writing():
            is_sweep = self.read.purpose == Read.Purpose.SWEEP
            self._update(lease_until=None, **({"sweep_due_at": clock.now() + SWEEP_PAUSE} if is_sweep else {}))
        self.ended = True

    def _update(self, **fields: object) -> None:
        if not Source.objects.filter(pk=self.source.pk, fence=self.source.fence).update(**fields):
            self.ended = True
            raise LeaseLost(self.source.name)

    def _store(self, rows: list[tuple[object, ...]], no_news: Mapping[str, int], **fields: object) -> None:
        # Numbers are handed out under the source's row lock, so they become visible in order.
        self._update(changes=self.source.changes + len(rows), **fields)
        items.upsert(self.source.pk, rows, self.source.changes + 1, self.source.cursor, no_news)
        self.source.changes += len(rows)

    def _gains(self, now: datetime) -> dict[str, object]:
        """What a whole window changes about its source."""
        source, read = self.source, self.read
        healthy = {"error": "", "advice": "", "failed_at": None}
        floor = min(read.since, source.floor or read.since)
        match read.purpose:
            case Read.Purpose.FORWARD:
                # A source that was just found archived gets its last sweep at once, so that jobs can let it go.
                is_newly_archived = source.ended == Source.Ended.ARCHIVED and source.live_until == source.cursor
                return healthy | {
                    "floor": source.floor or floor,
                    "cursor": max(read.until, source.cursor or read.until),
                    "read_at": read.started_at,
                    "is_busy": now - read.started_at > BUSY,
                    "sweep_due_at": now if is_newly_archived else source.sweep_due_at or now + SWEEP_EVERY,
                }
            case Read.Purpose.TOP_UP:
                return healthy | {"topped_up_at": read.started_at}
            case Read.Purpose.BACKFILL:
                return healthy | {"floor": floor}
            case _:
                return {"sweep_due_at": read.started_at + SWEEP_EVERY}

    def _record_loss(self, lost: Lost) -> None:
        """Only what was not stored already is lost."""
        source, read = self.source, self.read
        if read.purpose == Read.Purpose.FORWARD:
            start, end = source.cursor or read.since, min(lost.until, read.until)
        else:
            start, end = read.since, min(lost.until, source.floor or read.since)
        if start < end:
            Loss.objects.create(source=source, start=start, end=end, cause=lost.cause)


def live_bookmarks() -> QuerySet[Bookmark]:
    """Those that are being worked on. Only they keep text past the age limit."""
    unreadable = Gap.objects.filter(bookmark=OuterRef("pk"), state=Gap.State.OPEN, kind=Gap.Kind.UNREADABLE)
    runs = Run.objects.filter(Q(slot=None) | Q(job__paused=False), due_at__isnull=False)
    will_run = Q(job__paused=False) & ~Exists(unreadable)
    return shown_bookmarks().filter(will_run | Q(job__in=runs.values("job")), job__archived=False)


@prepared.query
def _live_places(source_id: int) -> QuerySet[Bookmark, tuple[int, datetime]]:
    return live_bookmarks().filter(source=source_id).values_list("pk", "decided_through")


def shown_bookmarks() -> QuerySet[Bookmark]:
    """The followed ones, without those whose private source their job may not show."""
    barred = Gap.objects.filter(bookmark=OuterRef("pk"), state=Gap.State.OPEN, kind=Gap.Kind.PRIVATE)
    return Bookmark.objects.followed().filter(~Exists(barred))


def claim(source_id: int, purpose: Read.Purpose, seen_fence: int) -> Window | None:
    """Take the lease and resume or begin a window, unless another reader has it or has had it since."""
    with writing():
        now = clock.now()
        free = Q(lease_until__isnull=True) | Q(lease_until__lte=now)
        mine = Source.objects.filter(free, pk=source_id, fence=seen_fence)
        if not mine.update(fence=F("fence") + 1, lease_until=now + LEASE):
            return None
        source = Source.objects.get(pk=source_id)
        read = source.reads.filter(purpose=purpose, finished_at__isnull=True).first()
        return Window(source, read or _begin(source, purpose, now))


def _begin(source: Source, purpose: Read.Purpose, now: datetime) -> Read:
    """Unsaved until a page is stored: a window that got nowhere is not worth resuming."""
    if source.cursor is None:
        since, until = source.backfill_from or now, now
    elif purpose == Read.Purpose.BACKFILL:
        since, until = source.backfill_from or source.cursor, source.cursor
    elif purpose == Read.Purpose.SWEEP:
        since, until = source.floor or source.cursor, source.cursor
    else:
        since, until = source.cursor - OVERLAP, now
    return Read(source=source, purpose=purpose, since=since, until=until, started_at=now)


def want_from(source_ids: Iterable[int], since: datetime) -> None:
    """Ask for these sources to be read, or read again, from this time on."""
    later = Q(backfill_from__isnull=True) | Q(backfill_from__gt=since)
    Source.objects.filter(later, pk__in=source_ids).update(backfill_from=since)


def read_again(bookmark: Bookmark, since: datetime) -> None:
    """Have the workers read a span once more. Text that was erased there is fetched again."""
    want_from([bookmark.source_id], since)
    Source.objects.filter(pk=bookmark.source_id).update(due_at=clock.now())
    ask_for_text(Item.objects.filter(source=bookmark.source_id, at__gte=since))


def ask_for_text(wanted: QuerySet[Item]) -> None:
    """Have the next read that meets these items store their text again, if it was erased."""
    to_ask = not_asked_for(wanted)
    if source_ids := set(to_ask.values_list("source", flat=True).distinct()):
        # A backfill that is under way may have passed these items. Its reader is shut out, and it begins again.
        Source.objects.filter(pk__in=source_ids).update(fence=F("fence") + 1, lease_until=None)
        Read.objects.filter(source__in=source_ids, purpose=Read.Purpose.BACKFILL, finished_at=None).delete()
        to_ask.update(fingerprint=Concat(Value(items.ASKED_AGAIN), "fingerprint"))


def not_asked_for(rows: QuerySet[Item]) -> QuerySet[Item]:
    """Of these, the erased ones that their source may still have, and that no read has been asked to bring back."""
    erased = rows.filter(is_erased=True).exclude(fingerprint=items.GONE_FINGERPRINT)
    return erased.exclude(fingerprint__startswith=items.ASKED_AGAIN)
