from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse

from daybook.web import permissions
from daybook.web.audit.export import as_csv
from daybook.web.audit.filters import EventFilters
from daybook.web.audit.sentences import tell
from daybook.web.paging import paged


def timeline(request: HttpRequest) -> HttpResponse:
    filters = EventFilters(request.GET, permissions.person(request))
    events = filters.events().prefetch_related("job")
    page = paged(request, events, by=filters.order, is_short=filters.is_short)
    return render(request, "audit/timeline.html", {"filters": filters, "page": page, "told": tell(page.rows)})


def export(request: HttpRequest) -> HttpResponseBase:
    filters = EventFilters(request.GET, permissions.person(request))
    if not filters.is_valid():  # an empty file would say that nothing happened
        return redirect(f"{reverse('audit')}?{request.GET.urlencode()}")
    headers = {"Content-Disposition": 'attachment; filename="daybook-audit.csv"'}
    lines = as_csv(filters.events(), filters.order)
    return StreamingHttpResponse(lines, "text/csv; charset=utf-8", headers=headers)
