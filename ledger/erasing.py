"""Erasing old text. Ids, fates and the audit trail stay, and so does whatever some brief may still need."""

from collections import Counter, defaultdict
from datetime import datetime, timedelta
from typing import Any

from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet

from ledger import clock
from ledger.models import Bookmark, Effect, Entry, Event, Item, Read, Source
from ledger.transactions import Turn, writing

BATCH = 2000
READS_KEPT = timedelta(days=90)


def erase_text(before: datetime) -> None:
    """The fingerprint stays, so that reading an item again does not bring its text back."""
    limits, by_limit, turn = _limits(before), defaultdict(list), Turn()
    for source_id in Source.objects.values_list("pk", flat=True):
        by_limit[limits.get(source_id, before)].append(source_id)
    for limit, source_ids in by_limit.items():
        old = list(_with_text(limit).filter(source__in=source_ids).values_list("pk", flat=True))
        for at in range(0, len(old), BATCH):
            turn.give_way()
            _erase(old[at : at + BATCH], source_ids, limit)


def erase_unposted(before: datetime) -> None:
    """Editions keep what was posted, or may have been. A superseded one certainly was not."""
    with writing():
        old = Effect.objects.filter(state=Effect.State.SUPERSEDED, edition__created_at__lt=before)
        old.exclude(rows=[]).update(payload={}, rows=[])


def prune_reads() -> None:
    with writing():
        Read.objects.filter(finished_at__lt=clock.now() - READS_KEPT).delete()


def clear_journal() -> None:
    """SQLite's journal keeps old copies of pages, erased text included."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            if cursor.execute("PRAGMA journal_mode").fetchone() == ("wal",):
                cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            else:
                cursor.execute("PRAGMA journal_mode=DELETE")
                cursor.execute("PRAGMA journal_mode=PERSIST")


def _with_text(before: datetime) -> QuerySet[Item]:
    return Item.objects.filter(at__lt=before, is_open=False).exclude(text="")


def _limits(before: datetime) -> dict[int, datetime]:
    """By source id, the earliest bookmark, where that is earlier still. Paused and removed briefs count too."""
    behind: QuerySet[Any] = Bookmark.objects.with_time().filter(Q(time__lt=before))
    return dict(behind.order_by("-time").values_list("source", "time"))


def _erase(item_ids: list[int], source_ids: list[int], before: datetime) -> None:
    with writing():
        # Storing a page and moving a bookmark back both write the source's row, so neither can come between.
        # One that is being written waits for the next time: to wait here, holding the others, could deadlock.
        rows = Source.objects.select_for_update(no_key=True, skip_locked=True).filter(pk__in=source_ids)
        held = set(rows.values_list("pk", flat=True)) - _limits(before).keys()
        candidates = _with_text(before).filter(~_is_needed(before), pk__in=item_ids)
        spent = {pk: source_id for pk, source_id in candidates.values_list("pk", "source") if source_id in held}
        Item.objects.filter(pk__in=spent).update(text="", is_erased=True)
        counts = Counter(spent.values()).items()
        Event.record_each(Source, "text_erased", {pk: {"count": n, "before": before.isoformat()} for pk, n in counts})


def _is_needed(before: datetime) -> Q:
    """As one condition, which PostgreSQL tests item by item. Three would be joins, which it can misjudge badly."""
    unsettled = Q(state__in=[Entry.State.OWED, Entry.State.HELD]) | Q(look_again__isnull=False)
    entries = Entry.objects.filter(unsettled | Q(snoozed=True, is_latest=True), item=OuterRef("pk"))
    yet_to_judge = Bookmark.objects.filter(source=OuterRef("source"), seen_change__lt=OuterRef("change"))
    # A reply is judged, and shown, with its parent.
    replies = Item.objects.filter(
        source=OuterRef("source"), thread=OuterRef("remote_id"), thread__gt="", at__gte=before
    )
    return Q(Exists(entries)) | Q(Exists(yet_to_judge)) | Q(Exists(replies))
