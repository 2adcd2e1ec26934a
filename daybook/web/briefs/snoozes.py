"""A brief's snoozed lines, and ending a snooze."""

from http import HTTPStatus

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from briefs import snoozes
from briefs.audience import Clearance
from briefs.models import Brief
from daybook.web import permissions
from daybook.web.editions import record
from daybook.web.paging import ids, paged
from ledger import access
from ledger.errors import Refused
from ledger.models import Entry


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
