"""Erasing old text. Ids, fates and the audit trail stay, and so does whatever some brief may still need."""

from datetime import datetime, timedelta

from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet

from ledger import clock
from ledger.models import Bookmark, Effect, Entry, Event, Item, Read, Source
from ledger.transactions import writing

BATCH = 2000
READS_KEPT = timedelta(days=90)


def erase_text(before: datetime) -> None:
    """The fingerprint stays, so that reading an item again does not bring its text back."""
    has_old_text = Exists(_with_text(before).filter(source=OuterRef("pk")))
    for source in Source.objects.filter(has_old_text):
        while _erase_some(source, before) == BATCH:
            pass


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


def _erase_some(source: Source, before: datetime) -> int:
    with writing():
        # Storing a page and moving a bookmark back both write this row, so neither can come between.
        changes = Source.objects.select_for_update(no_key=True).values_list("changes", flat=True).get(pk=source.pk)
        marks = list(Bookmark.objects.filter(source=source).with_time())  # paused and removed ones too
        before = min([before, *(mark.time for mark in marks)])
        judged = min([changes, *(mark.seen_change for mark in marks)])
        unsettled = Q(state__in=[Entry.State.OWED, Entry.State.HELD]) | Q(look_again__isnull=False)
        needed = Entry.objects.filter(unsettled | Q(snoozed=True, is_latest=True), item=OuterRef("pk"))
        # A reply is judged, and shown, with its parent.
        replies = Item.objects.filter(source=source, thread=OuterRef("remote_id"), thread__gt="", at__gte=before)
        spent = _with_text(before).filter(~Exists(needed), ~Exists(replies), source=source, change__lte=judged)
        count = Item.objects.filter(pk__in=spent.values("pk")[:BATCH]).update(text="", is_erased=True)
        if count:
            Event.record(None, source, "text_erased", count=count, before=before.isoformat())
    return count
