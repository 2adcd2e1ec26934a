"""All that is open for a brief, whether or not its next edition has a line for it."""

from collections.abc import Collection
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet

from briefs.compose.sections import Section
from briefs.models import Dismissal
from ledger import prepared
from ledger.models import Entry

State = Entry.State
WATCHED_FOR = timedelta(days=30)  # reads look no further back, so an answer to an older message would go unseen


def entries(bookmark_ids: Collection[int], now: datetime) -> QuerySet[Entry]:
    """Each part of the union has an index of its own. Joined by OR, they would be found by a scan."""
    ids = Entry.objects.filter(bookmark__in=bookmark_ids).values("pk")
    counted = Q(state=State.SKIPPED) | Q(since__gte=now - WATCHED_FOR)
    put_away = Dismissal.objects.filter(entries=OuterRef("pk")).exclude(kind=Dismissal.Kind.SNOOZED)
    parts = [
        ids.filter(state=State.OWED).exclude(section=Section.NOTE),
        ids.filter(counted, counted=True, is_latest=True),
        ids.filter(Q(section=Section.URGENT) | ~Exists(put_away), snoozed=True, is_latest=True),
    ]
    return Entry.objects.filter(pk__in=ids.filter(look_again__isnull=False).union(*parts, all=True))


def no_longer_carried(bookmark_ids: Collection[int], now: datetime) -> QuerySet[Entry]:
    """Those that were told as often as they may be, and were still open when they were last judged."""
    counted = Entry.objects.filter(bookmark__in=bookmark_ids, counted=True, is_latest=True)
    return counted.filter(since__gte=now - WATCHED_FOR).exclude(state=State.SKIPPED)


def count_besides(bookmark_ids: Collection[int], lines: Collection[tuple[int, str]], now: datetime) -> int:
    """How many open matters an edition has neither among these lines, by bookmark and topic, nor in another count."""
    rows = _not_counted_elsewhere(bookmark_ids, now)
    return len({(mark, topic or thread or remote_id) for mark, topic, thread, remote_id in rows}.difference(lines))


@prepared.query
def _not_counted_elsewhere(bookmark_ids: Collection[int], now: datetime) -> QuerySet[Entry, tuple[int, str, str, str]]:
    others = entries(bookmark_ids, now).exclude(state=State.OWED).exclude(state=State.SKIPPED, counted=True)
    return others.values_list("bookmark", "topic", "item__thread", "item__remote_id")


def standing(entry: Entry) -> str:
    """What the brief does about an open entry."""
    if entry.snoozed:
        return "Snoozed"
    if entry.state == State.OWED:
        return "Waits for a line"
    if entry.state == State.SKIPPED:
        return "Only counted" if entry.counted else "Not listed yet"
    return "No longer carried" if entry.counted else "Carried"
