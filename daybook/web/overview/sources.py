"""One brief's sources, each with its month."""

from dataclasses import dataclass

from briefs.models import Brief
from daybook.reports.sources import SourceStatus, source_statuses
from daybook.web.overview.strips import Month, Strip
from ledger import clock
from reconciliation.models import Review


@dataclass(frozen=True)
class SourceRow:
    status: SourceStatus
    strip: Strip
    review_id: int | None


def source_rows(brief: Brief) -> list[SourceRow]:
    """Those that are not covered come first."""
    month, rows = Month(clock.now()), []
    troubles, starts = month.troubles([brief.pk], by_source=True), dict(brief.bookmarks.values_list("pk", "start"))
    asking = Review.objects.open().filter(job=brief, kind=Review.Kind.COVERAGE_GAP)
    places = asking.values_list("pk", "gap__bookmark", "gap__follow__spelling")
    reviews = {bookmark_id or spelling: pk for pk, bookmark_id, spelling in places}
    for source in source_statuses([brief.pk])[brief.pk]:
        if source.bookmark_id:
            strip = month.strip(starts.get(source.bookmark_id), source.bookmark, troubles[source.bookmark_id])
        else:
            unread = [("gap", source.bookmark, month.now)] if source.error and source.bookmark else []
            strip = month.strip(source.bookmark, source.bookmark, unread)
        rows.append(SourceRow(source, strip, reviews.get(source.bookmark_id or source.spelling)))
    return sorted(rows, key=lambda row: not row.status.error)
