from datetime import date
from http import HTTPStatus

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from briefs import snoozes
from briefs.audience import Clearance
from briefs.models import Edition
from daybook.reports import offline
from daybook.web import history, permissions
from daybook.web.editions import record
from daybook.web.editions.listing import HistoryFilters, lines
from daybook.web.paging import are_few, ids, paged
from ledger import access
from ledger.errors import Refused
from ledger.models import Entry
from reconciliation.models import Review


@require_safe
def editions(request: HttpRequest) -> HttpResponse:
    filters = HistoryFilters(request.GET, permissions.briefs(request))
    page = paged(request, filters.runs())
    context = {"filters": filters, "page": page, "lines": lines(page.rows, filters.cleaned_data.get("state", ""))}
    return render(request, "editions/editions.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def edition(request: HttpRequest, pk: int) -> HttpResponse:
    visible = Edition.objects.filter(brief__in=permissions.briefs(request))
    shown, refusal = get_object_or_404(visible.select_related("brief", "run"), pk=pk), None
    if request.method == "POST":
        permissions.require_member(request, shown.brief)
        try:
            messages.success(request, _snooze(request, shown))
            return redirect("edition", pk)
        except Refused as refused:
            refusal = refused

    effects = list(shown.posts.select_related("decided_by").order_by("part"))
    reviews = list(Review.objects.filter(effect__in=effects).select_related("job"))
    siblings = Edition.objects.filter(brief=shown.brief_id).values_list("pk", flat=True)
    left_out = record.left_out(shown, effects)
    page = paged(request, left_out, size=20, newest_first=False, is_short=are_few(shown.run.entries.all()))
    clearance = Clearance(permissions.person(request), shown.brief)
    posts = [(effect, clearance.rows_of(effect)) for effect in effects]
    consultations = list(shown.run.consultations.order_by("pk")) if shown.rules.get("guidance") else []
    context = {
        "edition": shown,
        "effects": effects,
        "posts": posts,
        "destination_url": offline.destination_url(effects[0]) if effects else "",
        "reviews": reviews,
        "steps": history.steps(effects, [review.pk for review in reviews]),
        "spans": record.spans([shown])[shown.pk],
        "carried": record.carried(row for _, rows in posts for row in rows),
        "consultations": consultations,
        "choices": record.choices((row for _, rows in posts for row in rows), clearance) if consultations else [],
        "may_decide": access.may_decide(permissions.person(request), shown.brief),
        "page": page,
        "left_out": record.described(page.rows, clearance),
        "earlier_id": siblings.filter(pk__lt=pk).last(),
        "later_id": siblings.filter(pk__gt=pk).first(),
        "refusal": refusal,
    }
    status = HTTPStatus.UNPROCESSABLE_ENTITY if refusal else HTTPStatus.OK
    return render(request, "editions/edition.html", context, status=status)


def _snooze(request: HttpRequest, shown: Edition) -> str:
    typed, named = request.POST.get("until", "").strip(), ids(request.POST.getlist("entry"))
    if not (entry := Entry.objects.filter(bookmark__job=shown.brief_id, pk__in=named).first()):
        raise Refused("That line has been replaced since this edition. Snooze it from the next one.")
    try:
        until = date.fromisoformat(typed) if typed else None
    except ValueError as error:
        raise Refused(f"{typed} is not a date. Write it as year-month-day, such as 2027-06-30.") from error
    if snoozes.latest_entry(entry).snoozed and not request.POST.get("change"):
        raise Refused("It is snoozed already.")
    return snoozes.snooze(entry, until, permissions.actor(request))
