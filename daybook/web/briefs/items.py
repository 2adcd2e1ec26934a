"""The pages about a brief's items: what is still open, what is snoozed, and why something is missing."""

from http import HTTPStatus

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from briefs import snoozes, still_open
from briefs.audience import PRIVATE_TEXT, Clearance, discreet_reason
from briefs.models import Brief
from daybook.reports import offline
from daybook.reports.explain import explain
from daybook.web import permissions
from daybook.web.editions import record
from daybook.web.paging import ids, paged
from ledger import access, clock
from ledger.errors import Refused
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


@require_http_methods(["GET", "HEAD", "POST"])
def snoozed_lines(request: HttpRequest, slug: str) -> HttpResponse:
    brief, person, refusal = permissions.brief_or_404(request, slug), permissions.person(request), ""
    if request.method == "POST":
        permissions.require_member(request, brief)
        try:
            messages.success(request, snoozes.end(_named_entry(request, brief), permissions.actor(request)))
            return redirect("brief_snoozes", slug)
        except Refused as error:
            refusal = str(error)
    page = paged(request, snoozes.lines_asleep(brief).select_related("item__source"), size=20)
    context = {
        "brief": brief,
        "page": page,
        "lines": list(zip(page.rows, record.described(page.rows, Clearance(person, brief)), strict=True)),
        "may_decide": access.may_decide(person, brief),
        "refusal": refusal,
    }
    status = HTTPStatus.UNPROCESSABLE_ENTITY if refusal else HTTPStatus.OK
    return render(request, "briefs/snoozes.html", context, status=status)


def _named_entry(request: HttpRequest, brief: Brief) -> Entry:
    if not (entry := Entry.objects.filter(bookmark__job=brief, pk__in=ids(request.POST.getlist("entry"))).first()):
        raise Refused("This brief has no such snooze. Choose one from the list.")
    return entry


def why(request: HttpRequest, slug: str | None = None) -> HttpResponse:
    choices = [permissions.brief_or_404(request, slug)] if slug else list(permissions.briefs(request))
    named = slug or request.GET.get("brief") or (choices[0].slug if len(choices) == 1 else "")
    brief, link = next((one for one in choices if one.slug == named), None), request.GET.get("link", "")
    context: dict[str, object] = {"brief": brief, "choices": choices, "is_fixed": bool(slug), "link": link}
    if "link" in request.GET and not brief:
        context["brief_error"] = "Choose one of your briefs."
    elif "link" in request.GET and brief:
        try:
            context["story"] = explain(brief, link, permissions.person(request))
        except Refused as refusal:
            context["link_error"] = str(refusal)
    return render(request, "briefs/why.html", context)
