"""Whether a bookmark's source was read for a brief, and the gap that says so if it was not."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import QuerySet

from briefs import audience
from briefs.connectors import Connectors
from briefs.models import Brief
from briefs.pipeline.reading import Want
from ledger import prepared
from ledger.errors import Trouble
from ledger.models import Bookmark, Gap
from ledger.transactions import locked
from reconciliation import gaps

BEHIND = Trouble("it was not caught up in time", "Daybook goes on reading it")
REPLACED = Trouble(
    "that is the earlier one of this name, which could not be read to its end",
    "the new one is followed. Close this gap, or give Daybook access to the earlier one again",
)


@dataclass(frozen=True)
class Shortfall:
    kind: Gap.Kind
    trouble: Trouble


def followed(brief: Brief) -> list[Bookmark]:
    marks = _followed(brief.pk)
    for mark in marks:
        mark.job = brief
    return marks


@prepared.query
def _followed(brief_id: int) -> QuerySet[Bookmark]:
    marks = Bookmark.objects.followed().filter(job=brief_id).select_related("source", "follow")
    return marks.order_by("follow__position", "source__name")


def shortfall(bookmark: Bookmark, want: Want, now: datetime, brief: Brief, connectors: Connectors) -> Shortfall | None:
    """None if the source was read whole and its text may be shown. It may ask the service."""
    source = bookmark.source
    if trouble := audience.destination_trouble(bookmark, brief, connectors):
        return Shortfall(Gap.Kind.PRIVATE, trouble)
    if not want.missing(source, now):
        return None
    if want.has_failed(source, now):
        trouble = REPLACED if bookmark.is_replaced and source.ended else Trouble(source.error, source.advice)
        return Shortfall(Gap.Kind.UNREADABLE, trouble)
    return Shortfall(Gap.Kind.BEHIND, BEHIND)


def is_barred(short: Shortfall | None) -> bool:
    """Whether even what is stored of the source must stay out of the edition."""
    return short is not None and short.kind == Gap.Kind.PRIVATE


def record(bookmark: Bookmark, short: Shortfall, *, only_if_open: bool = False) -> None:
    with locked(bookmark.job_id):
        if only_if_open and not gaps.growing().filter(bookmark=bookmark).exists():
            return
        # As it is now: a person may have moved it, or taken its source out of the brief.
        if current := Bookmark.objects.followed().filter(pk=bookmark.pk).select_related("follow").first():
            gaps.grow(current.follow, current, short.kind, short.trouble)
