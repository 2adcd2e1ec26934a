"""Reading the sources that somebody is waiting for: concurrently, in a bounded step, and never sleeping."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import Error as DatabaseError

from briefs import parallel
from briefs.connectors import Connectors
from ledger import clock
from ledger.errors import Trouble
from ledger.models import Read, Source
from ledger.windows import LeaseLost, Window, claim

logger = logging.getLogger(__name__)

STEP_SECONDS = 20.0
AHEAD = timedelta(minutes=10)
FRESH_ENOUGH = timedelta(minutes=30)  # for a read that was planned ahead of a crowded slot
TOP_UP_PATIENCE = timedelta(seconds=15)
POLL = timedelta(milliseconds=250)

Purpose = Read.Purpose


@dataclass(frozen=True)
class Want:
    """What is asked of one source."""

    asked_at: datetime  # a failure since then is the answer
    fresh_since: datetime | None = None  # a whole read that began no earlier
    backfill: bool = False
    sweep: bool = False  # asked for only when one is due
    may_top_up: bool = False

    def __or__(self, other: Want) -> Want:
        return Want(
            max(self.asked_at, other.asked_at),
            max(filter(None, [self.fresh_since, other.fresh_since]), default=None),
            self.backfill or other.backfill,
            self.sweep or other.sweep,
            self.may_top_up and other.may_top_up,
        )

    def missing(self, source: Source, now: datetime) -> Purpose | None:
        """The next read that it takes, if any."""
        reads = [source.read_at, source.topped_up_at if self.may_top_up else None]
        if self.fresh_since and not any(_between(self.fresh_since, moment, now) for moment in reads):
            if not (self.may_top_up and _was_read_ahead(source, self.fresh_since, now)):
                return Purpose.FORWARD
            # A top-up takes what the allowance has left. It is not worth a long wait.
            if not source.wait_until or source.wait_until <= self.asked_at + TOP_UP_PATIENCE:
                return Purpose.TOP_UP
        if self.backfill and source.backfill_from:
            return Purpose.BACKFILL if source.cursor else Purpose.FORWARD
        return Purpose.SWEEP if self.sweep else None

    def has_failed(self, source: Source, now: datetime) -> bool:
        return _between(self.asked_at, source.failed_at, now)

    def resume_at(self, source: Source, now: datetime) -> datetime | None:
        """When reading can go on, or None once there is an answer."""
        if not self.missing(source, now) or self.has_failed(source, now):
            return None
        return max(source.wait_until or now, now + POLL if source.lease_until else now)


def is_current(source: Source, since: datetime) -> bool:
    """False where a top-up was given up, and a read from before the slot stands in."""
    return any(moment and moment >= since for moment in (source.read_at, source.topped_up_at))


def _was_read_ahead(source: Source, moment: datetime, now: datetime) -> bool:
    if source.ahead_of and moment <= source.ahead_of + AHEAD:
        return _between(moment - FRESH_ENOUGH, source.read_at, now)
    return source.is_busy and _between(moment - AHEAD - AHEAD / 2, source.read_at, now)


def _between(start: datetime, moment: datetime | None, now: datetime) -> bool:
    """A time after now was written before the clock was set back, and proves nothing."""
    return moment is not None and start <= moment <= now


def merged(wants: Iterable[tuple[int, Want]]) -> dict[int, Want]:
    """One want per source, so that those who ask together share the read."""
    by_source: dict[int, Want] = {}
    for source_id, want in wants:
        by_source[source_id] = by_source.get(source_id, want) | want
    return by_source


def next_step(
    wants: Mapping[int, Want], sources: Mapping[int, Source], now: datetime, give_up_at: datetime
) -> datetime | None:
    """When to read on. None once every source has answered, or could not before `give_up_at`."""
    moments = (want.resume_at(sources[pk], now) for pk, want in wants.items())
    return min((moment for moment in moments if moment and moment < give_up_at), default=None)


def read(
    wants: Mapping[int, Want], connectors: Connectors, after_each: Callable[[Sequence[int]], None] = lambda ids: None
) -> None:
    """In the order of `wants`. `after_each` is told the ids of sources just worked on, in the thread that did it."""
    deadline = time.monotonic() + STEP_SECONDS
    # Windows under way and sources that failed last time go last, so that they cannot keep a quick source waiting.
    slow = set(Read.objects.filter(finished_at__isnull=True).values_list("source", flat=True))
    slow.update(Source.objects.filter(pk__in=wants, failed_at__isnull=False).values_list("pk", flat=True))
    by_kind: dict[str, list[int]] = defaultdict(list)
    kinds = dict(Source.objects.filter(pk__in=wants).values_list("pk", "kind"))
    for pk in filter(kinds.__contains__, wants):
        by_kind[kinds[pk]].append(pk)
    sizes = {kind: _batch_size(kind, connectors) for kind in by_kind}
    batches = [
        (kind, ids[at : at + sizes[kind]]) for kind, ids in by_kind.items() for at in range(0, len(ids), sizes[kind])
    ]
    batches.sort(key=lambda batch: not slow.isdisjoint(batch[1]))

    def work(batch: tuple[str, list[int]]) -> None:
        kind, ids = batch
        in_time = batch is batches[0] or time.monotonic() < deadline
        while in_time and (windows := _claim(ids, wants)):
            _read(connectors, kind, windows, deadline)
            after_each(ids)
            in_time = time.monotonic() < deadline and windows[0].read.purpose != Purpose.SWEEP

    parallel.each(work, batches, spare=parallel.SPARE_THREADS)


def not_understood(error: Exception, work: str) -> Trouble:
    """Log a connector's exception by its type alone, since its message may quote the source."""
    logger.error("%s failed: %s", work, type(error).__name__)
    return Trouble("its answer was not understood", f"please report this {type(error).__name__}")


def _batch_size(kind: str, connectors: Connectors) -> int:
    try:
        return connectors[kind].batch_size
    except Trouble:  # the connector is missing, and `_read` records that on each source
        return 1


def _claim(ids: Sequence[int], wants: Mapping[int, Want]) -> list[Window]:
    sources, windows = list(Source.objects.filter(pk__in=ids).order_by("pk")), []
    now = clock.now()
    for source in sources:
        want = wants[source.pk]
        purpose = want.missing(source, now)
        is_free = max(source.wait_until or now, source.lease_until or now) <= now
        if purpose and is_free and not want.has_failed(source, now):
            windows.append(claim(source.pk, purpose, source.fence))
    return list(filter(None, windows))


def _read(connectors: Connectors, kind: str, windows: Sequence[Window], deadline: float) -> None:
    trouble = None
    try:
        connectors[kind].read(windows, deadline)
    except LeaseLost:
        pass
    except Trouble as failure:
        trouble = failure
    except DatabaseError:
        raise
    except Exception as error:  # one source's surprise must not stop the others
        trouble = not_understood(error, f"Reading {windows[0].source}")
    for window in windows:
        try:
            if trouble and not window.ended:
                window.fail(trouble)
            elif not window.ended:
                window.release()
        except LeaseLost:
            pass
