"""Erasing old text, and reading it again for a job that turns out to need it. Ids, entries and the audit trail stay."""

from collections import Counter, defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta

from django.db import connection
from django.db.models import Case, Exists, Min, OuterRef, Q, QuerySet, When

from ledger import clock, items, windows
from ledger.models import Bookmark, Effect, Entry, Event, Item, Job, Read, Source
from ledger.transactions import locked, writing

BATCH = 2000
CHECKPOINT_WAIT_MS = 100
READS_KEPT = timedelta(days=90)


def erase_text(before: datetime) -> None:
    """The fingerprint stays, so that reading an item again does not bring its text back."""
    limits, by_limit = _limits(before), defaultdict(list)
    for source_id in Source.objects.values_list("pk", flat=True):
        by_limit[limits.get(source_id, before)].append(source_id)
    for limit, source_ids in by_limit.items():
        old = list(_with_text(limit).filter(source__in=source_ids).values_list("pk", flat=True))
        for at in range(0, len(old), BATCH):
            _erase(old[at : at + BATCH], source_ids, limit)


def erase_payloads(before: datetime) -> None:
    """Of the offered effects that are settled, or whose job is archived. The digest stays, to notice a changed one."""
    stored = Effect.objects.filter(offered_at__lt=before, erased_at=None).exclude(digest="")
    spent = stored.exclude(state__in=Effect.UNSETTLED, job__archived=False)
    while batch := list(spent.order_by("offered_at").values_list("pk", "job")[:BATCH]):
        for job in Job.objects.filter(pk__in={job_id for _, job_id in batch}):
            with locked(job.pk):
                own = spent.filter(pk__in=[pk for pk, job_id in batch if job_id == job.pk])
                count = own.update(payload={}, erased_at=clock.now())
                Event.record(job.pk, job, "payloads_erased", count=count, before=before.isoformat())


def read_again_for(job_ids: Collection[int]) -> None:
    """Ask for reads that bring back the text that was erased while these jobs were not running."""
    erased = Item.objects.filter(is_erased=True).exclude(fingerprint=items.GONE_FINGERPRINT)
    of_source = erased.filter(source=OuterRef("source"))
    entries = Entry.objects.filter(bookmark=OuterRef("pk"), item__is_erased=True)
    may_lack_text = (
        Exists(of_source.filter(change__gt=OuterRef("seen_change"), at__gte=OuterRef("start")))
        | Exists(of_source.filter(is_open=True))
        | Exists(entries.filter(state=Entry.State.OWED))
        | Exists(entries.filter(look_again__lte=clock.now()))
    )
    for mark in windows.shown_bookmarks().filter(may_lack_text, job__in=job_ids).select_related("source"):
        with locked(mark.job_id):
            due = mark.entries.filter(Q(state=Entry.State.OWED) | Q(look_again__lte=clock.now())).values("item")
            unjudged = Q(change__gt=mark.seen_change, at__gte=mark.start)
            wanted = erased.filter(unjudged | Q(is_open=True) | Q(pk__in=due), source=mark.source_id)
            if (to_ask := windows.not_asked_for(wanted)).exists():
                since = to_ask.filter(is_open=False).aggregate(oldest=Min("at"))["oldest"]  # any read gets open items
                windows.want_from([mark.source_id], since or mark.source.cursor or clock.now())
                windows.ask_for_text(to_ask)
            if wanted.exists():
                Bookmark.objects.filter(pk=mark.pk).update(rejudge=True)  # so that its run waits for that read


def prune_reads() -> None:
    with writing():
        Read.objects.filter(finished_at__lt=clock.now() - READS_KEPT).delete()


def clear_journal() -> None:
    """SQLite's journal keeps old copies of pages, erased text included."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            if cursor.execute("PRAGMA journal_mode").fetchone() == ("wal",):
                # It keeps writers out while it waits for readers, such as a backup. So leave it to the next time.
                [(patience,)] = cursor.execute("PRAGMA busy_timeout").fetchall()
                cursor.execute(f"PRAGMA busy_timeout={CHECKPOINT_WAIT_MS}")
                try:
                    cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                finally:
                    cursor.execute(f"PRAGMA busy_timeout={patience}")
            else:
                cursor.execute("PRAGMA journal_mode=DELETE")
                cursor.execute("PRAGMA journal_mode=PERSIST")


def _with_text(before: datetime) -> QuerySet[Item]:
    return Item.objects.filter(at__lt=before).exclude(text="")


def _limits(before: datetime) -> dict[int, datetime]:
    """By source id, the earliest time that a live bookmark has yet to judge, where that is earlier still."""
    behind = windows.live_bookmarks().filter(decided_through__lt=before)
    return dict(behind.order_by("-decided_through").values_list("source", "decided_through"))


def _erase(item_ids: list[int], source_ids: list[int], before: datetime) -> None:
    with writing():
        # Storing a page and moving a bookmark back both write the source's row, so neither can come between.
        # One that is being written waits for the next time: to wait here, holding the others, could deadlock.
        rows = Source.objects.select_for_update(no_key=True, skip_locked=True).filter(pk__in=source_ids)
        held = set(rows.values_list("pk", flat=True)) - _limits(before).keys()
        live = windows.live_bookmarks().filter(source__in=held).order_by("-seen_change")
        marks = list(live.values_list("pk", "source", "seen_change"))
        judged_through = {source_id: change for _, source_id, change in marks}  # by every live bookmark
        candidates = _with_text(before).filter(~_is_needed(before, [pk for pk, _, _ in marks]), pk__in=item_ids)
        spent = {
            pk: source_id
            for pk, source_id, change, is_open in candidates.values_list("pk", "source", "change", "is_open")
            if source_id in held
            if not (source_id in judged_through and (is_open or judged_through[source_id] < change))
        }
        Item.objects.filter(pk__in=spent).update(text="", is_erased=True)
        counts = Counter(spent.values()).items()
        Event.record_each(Source, "text_erased", {pk: {"count": n, "before": before.isoformat()} for pk, n in counts})


def _is_needed(before: datetime, live: list[int]) -> Q:
    """As one condition, which PostgreSQL tests item by item. Several would be joins, which it can misjudge badly."""
    unsettled = Q(state__in=[Entry.State.OWED, Entry.State.HELD]) | Q(look_again__isnull=False)
    entries = Entry.objects.filter(unsettled, item=OuterRef("pk"), bookmark__in=live)
    # An item is judged, and shown, with the item that heads its thread.
    children = Item.objects.filter(source=OuterRef("source"), thread=OuterRef("remote_id"), thread__gt="")
    is_recent = Case(When(at__gte=before, then=True), default=False)  # so that the index of threads is taken
    return Q(Exists(entries)) | Q(Exists(children.filter(is_recent)))
