"""What a run does about a source that is archived or gone, and about the one that takes over its name.

A read finds that a source has ended. The run then looks its name up again (`resolving`) before it decides. The earlier
source keeps its bookmark, unlisted, until all of it has been told or a person has closed its gap.
"""

from collections.abc import Collection, Iterable
from datetime import datetime

from django.db.models import F, Q

from briefs.compose.warnings import Notices
from briefs.models import Brief, Edition
from ledger import bookmarks
from ledger.models import Bookmark, Entry, Follow, Read, Source
from ledger.transactions import locked

Notice = Bookmark.Notice
_MAY_HAVE_ARRIVED = (Edition.State.SENDING, Edition.State.UNCERTAIN, Edition.State.CONFIRMED)


def is_lookup_due(follow: Follow, since: datetime) -> bool:
    """Whether its source has ended, and its name has not been looked up since that time."""
    return bool(follow.source and follow.source.ended and follow.resolved_at and follow.resolved_at < since)


def any_lookup_due(marks: Iterable[Bookmark], since: datetime) -> bool:
    return any(mark.source.ended and is_lookup_due(mark.follow, since) for mark in _named(marks))


def notices(brief: Brief, marks: Iterable[Bookmark]) -> Notices:
    """A notice is repeated until an edition that had it may have arrived."""
    named = _named(marks)
    archived = [mark for mark in named if mark.source.ended == Source.Ended.ARCHIVED]
    for mark in named:
        if (is_archived := mark.source.ended == Source.Ended.ARCHIVED) != (mark.notice == Notice.ARCHIVED):
            with locked(brief.pk):
                bookmarks.set_notice(mark, Notice.ARCHIVED if is_archived else "")
    untold = [mark for mark in named if mark.notice]
    if untold and (last := brief.editions.filter(state__in=_MAY_HAVE_ARRIVED, is_foreign=False).order_by("pk").last()):
        untold = [mark for mark in untold if mark.noticed_at and last.created_at < mark.noticed_at]
    return Notices(
        succeeded=[mark.source.name for mark in untold if mark.notice == Notice.SUCCESSOR],
        newly_archived=[mark.source.name for mark in archived if mark in untold],
        archived=[mark.source.name for mark in archived if mark not in untold],
    )


def retire_replaced(brief: Brief, whole: Collection[Bookmark]) -> None:
    """Stop reading each replaced source that was just judged to its end, once nothing of it is left to tell."""
    waiting = Q(state__in=[Entry.State.OWED, Entry.State.HELD]) | Q(look_again__isnull=False)
    for mark in whole:
        if mark.is_replaced and _is_swept(mark.source):
            with locked(brief.pk):
                if not mark.entries.filter(waiting).exists():
                    judged = Bookmark.objects.filter(rejudge=False, seen_change__gte=F("source__changes"))
                    judged.filter(pk=mark.pk, listed=False).update(retired=True)


def _is_swept(source: Source) -> bool:
    """Whether it has been swept since it ended. Only a sweep finds a reply in a thread that had long been silent."""
    sweeps = source.reads.filter(purpose=Read.Purpose.SWEEP, finished_at__isnull=False)
    return (sweeps.filter(until__gt=source.live_until) if source.live_until else sweeps).exists()


def _named(marks: Iterable[Bookmark]) -> list[Bookmark]:
    """A wildcard stands for archived repositories too, and says nothing of them."""
    return [mark for mark in marks if mark.follow.source_id == mark.source_id]
