"""What an edition covered, what it left out, and which of its lines can be snoozed."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import OuterRef, Subquery

from briefs.compose import rows
from briefs.reports import offline
from ledger.models import Edition, Effect, Entry


@dataclass(frozen=True)
class Covered:
    source: str
    state: str
    cause: str
    start: datetime
    through: datetime
    judged: int
    before: datetime
    after: datetime | None  # None until the edition is settled


def spans(edition: Edition) -> list[Covered]:
    """Those that fell short come first."""
    found = []
    for span in edition.coverage:
        start, through, before = (datetime.fromisoformat(span[name]) for name in ("start", "through", "before"))
        settled = edition.bookmarks_after.get(str(span["bookmark"]))
        after = datetime.fromisoformat(settled) if settled else None
        found.append(
            Covered(span["source"], span["state"], span["cause"], start, through, span["judged"], before, after)
        )
    return sorted(found, key=lambda span: span.state == "covered")


@dataclass(frozen=True)
class Carried:
    row: rows.Row
    latest: Entry


def carried(effects: Sequence[Effect]) -> list[Carried]:
    """The lines that would be told again as they stand, and those that are snoozed."""
    told = {row.entry_id: row for effect in effects for row in rows.load(effect.rows) if row.entry_id}
    same_item = Entry.objects.filter(bookmark=OuterRef("bookmark"), item=OuterRef("item"), is_latest=True)
    unchanged = Subquery(same_item.filter(finding=OuterRef("finding")).values("pk"))
    latest_ids = dict(Entry.objects.filter(pk__in=told).values_list("pk", unchanged))
    latest = Entry.objects.in_bulk([pk for pk in latest_ids.values() if pk])
    found = [Carried(row, entry) for pk, row in told.items() if (entry := latest.get(latest_ids.get(pk)))]
    return [line for line in found if line.latest.snoozed or line.latest.is_carried]


def captioned(entries: Sequence[Entry]) -> list[tuple[Entry, str, str]]:
    """Each with its item's short text and link."""
    connectors = offline.connectors()
    return [(one, *connectors[one.item.source.kind].caption(one.item, one.item.source)) for one in entries]
