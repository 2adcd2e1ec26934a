"""Giving follows their bookmarks."""

from collections.abc import Sequence
from datetime import datetime

from ledger import reading
from ledger.models import Bookmark, Follow, Source


def attach(follow: Follow, sources: Sequence[Source], resolved_at: datetime) -> None:
    """A source that the brief followed before, under any spelling, keeps its bookmark. The caller holds the lock."""
    # What a wildcard lists for the first time is owed from the listing that lacked it.
    start = (follow.is_wildcard and follow.resolved_at) or follow.start
    assert start, "a follow is started before it is resolved"
    known = {mark.source_id: mark for mark in Bookmark.objects.filter(brief=follow.brief_id).select_related("follow")}
    for source in sources:
        mark = known.get(source.pk)
        if mark is None:
            Bookmark.objects.create(
                brief_id=follow.brief_id, source=source, follow=follow, start=start, decided_through=start
            )
            need_from(source, start)
        elif mark.follow_id != follow.pk and _yields(mark.follow, follow):
            Bookmark.objects.filter(pk=mark.pk).update(follow=follow, listed=True, retired=False)
            mark.gaps.update(follow=follow)
    if follow.is_wildcard:
        follow.bookmarks.filter(source__in=sources, listed=False).update(listed=True, retired=False)
        follow.bookmarks.filter(listed=True).exclude(source__in=sources).update(listed=False)
    single = None if follow.is_wildcard else sources[0]
    Follow.objects.filter(pk=follow.pk).update(resolved_at=resolved_at, source=single)


def need_from(source: Source, start: datetime) -> None:
    if source.floor is None or start < source.floor:
        reading.want_from(source.pk, start)


def _yields(holder: Follow, other: Follow) -> bool:
    """Where two follows name one source, the one that names it outright gives the options."""
    return not holder.active or (holder.is_wildcard and not other.is_wildcard)


def times(brief_id: int) -> dict[int, datetime]:
    return {mark.pk: mark.time for mark in Bookmark.objects.filter(brief=brief_id).with_time().only("pk")}
