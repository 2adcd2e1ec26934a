"""What an edition covered, what it left out, and which of its lines can be snoozed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import OuterRef, Q, QuerySet, Subquery

from briefs.advice import limits
from briefs.audience import PRIVATE_TEXT, Clearance, discreet_reason
from briefs.compose.rows import Row
from briefs.models import Edition
from daybook.reports import offline
from ledger.models import Effect, Entry, Gap, Item
from reconciliation.models import Review

COVERED = "covered"
_WHY_NOT_HERE: dict[str, str] = {
    Entry.State.OWED: "it is still owed, and waits for a later edition",
    Entry.State.WRITTEN_OFF: "it was written off",
    Entry.State.HELD: "it went into another edition",
    Entry.State.REPORTED: "it went into another edition",
}


@dataclass(frozen=True)
class Covered:
    source: str
    state: str  # `COVERED`, or the kind of gap
    cause: str
    start: datetime
    through: datetime
    judged: int = 0
    before: datetime | None = None  # None for a source that was not found, which has no bookmark
    after: datetime | None = None  # None until the edition is settled
    lost: Sequence[Gap] = ()  # the parts of the span that the source had discarded


def spans(editions: Sequence[Edition]) -> dict[int, list[Covered]]:
    """By edition id, one for each source. Those that fell short come first."""
    found, gaps = {}, _open_gaps(editions)
    for edition in editions:
        read = [_span(edition, span, gaps[edition.pk]) for span in edition.coverage]
        marks = {span["bookmark"] for span in edition.coverage}
        not_found = [
            Covered(gap.source_name, gap.kind, gap.cause, gap.start, gap.start)
            for gap in gaps[edition.pk]
            if gap.bookmark_id not in marks and gap.kind != Gap.Kind.LOST
        ]
        found[edition.pk] = sorted([*not_found, *read], key=lambda span: span.state == COVERED)
    return found


def _open_gaps(editions: Sequence[Edition]) -> dict[int, list[Gap]]:
    """By edition id, the gaps that it warned of: those under review when it was made."""
    found: dict[int, list[Gap]] = defaultdict(list)
    if not (made := [edition for edition in editions if not edition.is_foreign]):
        return found
    times = [edition.created_at for edition in made]
    reviews = Review.objects.filter(
        Q(closed_at=None) | Q(closed_at__gt=min(times)),
        job__in={edition.brief_id for edition in made},
        opened_at__lte=max(times),
        kind=Review.Kind.COVERAGE_GAP,
    )
    for review in reviews.select_related("gap__follow", "gap__bookmark__source"):
        for edition in made:
            was_open = not review.closed_at or edition.created_at < review.closed_at
            if review.gap and review.job_id == edition.brief_id and review.opened_at <= edition.created_at and was_open:
                found[edition.pk].append(review.gap)
    return found


def _span(edition: Edition, span: dict[str, Any], gaps: Sequence[Gap]) -> Covered:
    start, through, before = (datetime.fromisoformat(span[name]) for name in ("start", "through", "before"))
    settled = edition.bookmarks_after.get(str(span["bookmark"]))
    after = datetime.fromisoformat(settled) if settled else None
    own = [gap for gap in gaps if gap.bookmark_id == span["bookmark"] and gap.kind == Gap.Kind.LOST]
    lost = [gap for gap in own if gap.start < through and start < gap.end] if span["state"] == COVERED else []
    state = Gap.Kind.LOST if lost else span["state"]
    return Covered(span["source"], state, span["cause"], start, through, span["judged"], before, after, lost)


@dataclass(frozen=True)
class Carried:
    row: Row
    latest: Entry


def carried(shown: Iterable[Row]) -> list[Carried]:
    """The lines that would be told again as they stand, and those that are snoozed."""
    told = {row.entry_id: row for row in shown if row.entry_id}
    same_item = Entry.objects.filter(bookmark=OuterRef("bookmark"), item=OuterRef("item"), is_latest=True)
    unchanged = Subquery(same_item.filter(finding=OuterRef("finding")).values("pk"))
    latest_ids = dict(Entry.objects.filter(pk__in=told).values_list("pk", unchanged))
    latest = Entry.objects.in_bulk([pk for pk in latest_ids.values() if pk])
    found = [Carried(row, entry) for pk, row in told.items() if (entry := latest.get(latest_ids.get(pk)))]
    return [line for line in found if line.latest.snoozed or line.latest.is_carried]


@dataclass(frozen=True)
class Choice:
    row: Row
    by_model: bool
    reason: str


def choices(shown: Iterable[Row], clearance: Clearance) -> list[Choice]:
    """Whether a rule or the model chose each line, and why."""
    told = {row.entry_id: row for row in shown if row.entry_id}
    entries = Entry.objects.select_related("item").in_bulk(told)
    return [
        Choice(
            row,
            entry.reason.startswith(limits.CHOSEN),
            entry.reason if clearance.may_read(entry.item) else discreet_reason(entry),
        )
        for pk, row in told.items()
        if (entry := entries.get(pk))
    ]


@dataclass(frozen=True)
class LeftOut:
    source: str
    text: str
    url: str
    reason: str


def left_out(edition: Edition, effects: Sequence[Effect]) -> QuerySet[Entry]:
    """What its run kept out, and what had been skipped or snoozed earlier and still is. Each part has an index."""
    marks = edition.brief.bookmarks.filter(pk__in=[span["bookmark"] for span in edition.coverage])
    skipped = Entry.objects.filter(
        bookmark__in=marks, is_latest=True, state=Entry.State.SKIPPED, created_at__lte=edition.created_at
    )
    open_items = Item.objects.filter(source__in=marks.values("source"), is_open=True)
    standing = (
        skipped.filter(item__in=open_items),
        skipped.filter(look_again__isnull=False),
        skipped.filter(snoozed=True),
    )
    own = edition.run.entries.exclude(effect__in=effects).values("pk")
    return Entry.objects.filter(pk__in=own.union(*(part.values("pk") for part in standing))).select_related(
        "item__source"
    )


def described(entries: Sequence[Entry], clearance: Clearance) -> list[LeftOut]:
    found = []
    for entry in entries:
        item, source = entry.item, entry.item.source
        text, url = offline.caption(item, source)
        reason = _WHY_NOT_HERE.get(entry.state, entry.reason)
        if not clearance.may_read(item):
            text, reason = PRIVATE_TEXT, _WHY_NOT_HERE.get(entry.state, discreet_reason(entry))
        found.append(LeftOut(source.name, text, url, reason))
    return found
