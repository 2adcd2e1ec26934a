"""Giving follows their bookmarks."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache

from django.db.models import F, QuerySet

from ledger import bulk, reading
from ledger.models import Bookmark, Follow, Source


def attach(brief_id: int, found: Mapping[Follow, Sequence[Source]], resolved_at: datetime) -> None:
    """A source that the brief followed before, under any spelling, keeps its bookmark. The caller holds the lock."""
    known = {mark.source_id: mark for mark in Bookmark.objects.filter(brief=brief_id).select_related("follow")}
    new: dict[int, Bookmark] = {}
    # Where two follows name one source, the one that names it outright gives the options.
    for follow in sorted(found, key=lambda follow: follow.is_wildcard):
        # What a wildcard lists for the first time is owed from the listing that lacked it.
        start = (follow.is_wildcard and follow.resolved_at) or follow.start
        assert start, "a follow is started before it is resolved"
        for source in found[follow]:
            if not (mark := known.get(source.pk)):
                place = {"start": start, "decided_through": start}
                new.setdefault(source.pk, Bookmark(brief_id=brief_id, source=source, follow=follow, **place))
            elif not mark.follow.active or (mark.follow.is_wildcard and not follow.is_wildcard):
                mark.follow, mark.listed, mark.retired = follow, True, False
                mark.save(update_fields=["follow", "listed", "retired"])
                mark.gaps.update(follow=follow)
        if follow.is_wildcard:
            follow.bookmarks.filter(source__in=found[follow], listed=False).update(listed=True, retired=False)
            follow.bookmarks.filter(listed=True).exclude(source__in=found[follow]).update(listed=False)
    bulk.create(Bookmark, new.values())
    ask_for_reads(new.values())
    singles = ((resolved_at, None if one.is_wildcard else sources[0].pk, one.pk) for one, sources in found.items())
    bulk.update(Follow, ["resolved_at", "source_id"], singles)


def ask_for_reads(marks: Iterable[Bookmark]) -> None:
    """Have each source read from where its bookmark stands, unless that much is stored."""
    by_start = defaultdict(list)
    for mark in marks:
        if mark.source.floor is None or mark.decided_through < mark.source.floor:
            by_start[mark.decided_through].append(mark.source_id)
    for start, source_ids in by_start.items():
        reading.want_from(source_ids, start)


def times(brief_id: int) -> dict[int, datetime]:
    return dict(_with_time().filter(brief=brief_id))


@cache
def _with_time() -> QuerySet[Bookmark, tuple[int, datetime]]:
    """Built once: that takes longer than running it."""
    return Bookmark.objects.with_time().values_list("pk", F("time"))
