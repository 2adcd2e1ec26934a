"""Everything that is open for a brief. The counts in its posts link here."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from briefs import still_open
from briefs.audience import PRIVATE_TEXT, Clearance, discreet_reason
from daybook.reports import offline
from daybook.web import permissions
from daybook.web.paging import paged
from ledger import clock
from ledger.models import Entry


@require_safe
def open_items(request: HttpRequest, slug: str) -> HttpResponse:
    brief = permissions.brief_or_404(request, slug)
    marks = list(brief.bookmarks.followed().values_list("pk", flat=True))
    entries = still_open.entries(marks, clock.now()).prefetch_related("item__source")
    page = paged(request, entries, newest_first=False, by="since")
    clearance = Clearance(permissions.person(request), brief)
    rows = [_row(entry, clearance) for entry in page.rows]
    return render(request, "briefs/open.html", {"brief": brief, "page": page, "rows": rows})


def _row(entry: Entry, clearance: Clearance) -> dict[str, object]:
    (text, url), reason = offline.caption(entry.item, entry.item.source), entry.reason
    if not clearance.may_read(entry.item):
        text, reason = PRIVATE_TEXT, discreet_reason(entry)
    return {"entry": entry, "text": text, "url": url, "reason": reason, "standing": still_open.standing(entry)}
