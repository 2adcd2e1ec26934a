"""Giving follows their bookmarks. Callers that change any hold the job's lock."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from django.db.models import Case, F, QuerySet, When

from ledger import bulk, clock, prepared, windows
from ledger.models import Bookmark, Event, Follow, Source


def attach(job_id: int, found: Mapping[Follow, Sequence[Source]], resolved_at: datetime) -> None:
    """A source that the job followed before, under any spelling, keeps its bookmark."""
    known = {mark.source_id: mark for mark in Bookmark.objects.filter(job=job_id).select_related("follow")}
    # A source that was respelt before any run found it is still owed from when it was first saved.
    unresolved = dict(Follow.objects.filter(job=job_id, resolved_at=None).values_list("target", "start"))
    new: dict[int, Bookmark] = {}
    for follow, sources in found.items():
        for source in sources:
            if not (mark := known.get(source.pk)):
                start = min([owed_from(follow), *(unresolved[one] for one in source.targets if one in unresolved)])
                mark = new.setdefault(source.pk, Bookmark(job_id=job_id, source=source, follow=follow, start=start))
                mark.start = mark.decided_through = min(mark.start, start)
            elif follow.is_wildcard and mark.follow != follow and (mark.retired or not mark.follow.active):
                _hand_over(mark, follow)
        if follow.is_wildcard:
            follow.bookmarks.filter(source__in=sources, listed=False).update(listed=True, retired=False)
            follow.bookmarks.filter(listed=True).exclude(source__in=sources).update(listed=False)
    bulk.create(Bookmark, new.values())
    ask_for_reads(new.values())
    singles = ((resolved_at, None if one.is_wildcard else sources[0].pk, one.pk) for one, sources in found.items())
    bulk.update(Follow, ["resolved_at", "source_id"], singles)
    for follow, sources in found.items():
        if follow.source and follow.source != sources[0]:
            _record_successor(follow, follow.source, sources[0])
    match_to_follows(job_id)


def owed_from(follow: Follow) -> datetime:
    """Where a source starts that this follow now means for the first time."""
    if follow.is_wildcard:
        return follow.resolved_at or follow.start  # the last listing did not have the source
    if not follow.source or not (mark := follow.source.bookmarks.filter(job=follow.job_id).first()):
        return follow.start
    # A successor may have been in use ever since the source before it was last seen in use.
    return max(mark.start, min(mark.decided_through, follow.source.live_until or mark.start))


def reserve(follow: Follow, successor: Source) -> None:
    """Record where a successor would be owed from, without following it. A person may follow it later."""
    start = owed_from(follow)
    place = {"follow": follow, "start": start, "decided_through": start, "listed": False, "retired": True}
    Bookmark.objects.get_or_create(job_id=follow.job_id, source=successor, defaults=place)


def _record_successor(follow: Follow, earlier: Source, successor: Source) -> None:
    """The earlier source keeps its bookmark until it is accounted for, and keeps any sharing to itself."""
    follow.bookmarks.filter(source=earlier).update(listed=False)
    Follow.objects.filter(pk=follow.pk, shared_source=None).update(shared_source=earlier)
    mark = Bookmark.objects.get(job=follow.job_id, source=successor)
    if (start := owed_from(follow)) < mark.start:  # another spelling found it first, and started it later
        Bookmark.objects.filter(pk=mark.pk).update(start=start, decided_through=start, rejudge=True)
        windows.read_again(mark, start)
    set_notice(mark, Bookmark.Notice.SUCCESSOR)
    Event.record(follow.job_id, mark, "succeeded", reason=f"{earlier} ({earlier.remote_id}) is {earlier.ended}")


def set_notice(mark: Bookmark, notice: str) -> None:
    mark.notice, mark.noticed_at = notice, clock.now() if notice else None
    mark.save(update_fields=["notice", "noticed_at"])


def match_to_follows(job_id: int) -> None:
    """Of the follows that mean one source, the one that asks for most gives its bookmark the options.

    That is one that names it outright, with `include = "all"` if any has that, or else with an `include` of its own.
    """
    leads: dict[int | None, int] = {}
    for source_id, follow_id in _named_by_rank(job_id):
        leads.setdefault(source_id, follow_id)
    for pk, source_id, follow_id, is_listed in _standings(job_id):
        if (lead := leads.get(source_id)) and (follow_id != lead or not is_listed):
            _hand_over(Bookmark.objects.get(pk=pk), Follow.objects.get(pk=lead))


@prepared.query
def _named_by_rank(job_id: int) -> QuerySet[Follow, tuple[int | None, int]]:
    rank = Case(When(include="all", then=0), When(include="attention", then=2), default=1)
    named = Follow.objects.filter(job=job_id, active=True, source__isnull=False)
    return named.order_by(rank, "position").values_list("source", "pk")


@prepared.query
def _standings(job_id: int) -> QuerySet[Bookmark, tuple[int, int, int, bool]]:
    return Bookmark.objects.filter(job=job_id).values_list("pk", "source", "follow", "listed")


def _hand_over(mark: Bookmark, follow: Follow) -> None:
    mark.follow, mark.listed, mark.retired = follow, True, False
    mark.save(update_fields=["follow", "listed", "retired"])
    mark.gaps.update(follow=follow)
    ask_for_reads([mark])


def ask_for_reads(marks: Iterable[Bookmark]) -> None:
    """Have each source read from where its bookmark stands, unless that much is stored."""
    by_start = defaultdict(list)
    for mark in marks:
        if mark.source.floor is None or mark.decided_through < mark.source.floor:
            by_start[mark.decided_through].append(mark.source_id)
    for start, source_ids in by_start.items():
        windows.want_from(source_ids, start)


def times(job_id: int) -> dict[int, datetime]:
    return dict(_times(job_id))


@prepared.query
def _times(job_id: int) -> QuerySet[Bookmark, tuple[int, datetime]]:
    return Bookmark.objects.with_time().filter(job=job_id).values_list("pk", F("time"))
