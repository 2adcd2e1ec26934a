from datetime import timedelta

from django.core.paginator import Paginator
from django.db.models import Count, Min, TextField
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

from briefs.models import Brief
from daybook.reports import allowance, write_offs
from daybook.reports.jobs import job_statuses, plain
from daybook.web import permissions
from daybook.web.overview.strips import DAYS
from daybook.web.overview.summaries import attention_first, summaries
from daybook.web.reviews.queue import awaiting_approval
from ledger import clock
from reconciliation.models import Review

MOST_CAUSES = 20
MOST_WRITE_OFFS = 10
ROWS_A_PAGE = 25


@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    visible = permissions.jobs(request)
    live = [*permissions.briefs(request).filter(archived=False).defer("rules"), *plain(visible).filter(archived=False)]
    page = Paginator(attention_first(live), ROWS_A_PAGE).get_page(request.GET.get("page"))
    rows = summaries([job for job in page if isinstance(job, Brief)])
    jobs = job_statuses([job for job in page if not isinstance(job, Brief)])
    archived = list(visible.filter(archived=True).only("slug", "kind"))
    if not live and not archived and permissions.person(request).is_superuser:
        return redirect("setup")
    waiting = Review.objects.open().filter(job__in=visible)
    causes = waiting.values("kind", "job__kind", "cause").annotate(
        count=Count("pk"),
        first=Min("pk"),
        since=Min("opened_at"),
        briefs=Count("job", distinct=True),
        slug=Min("job__slug"),
        source=Coalesce(Min("gap__bookmark__source__name"), Min("gap__cursor__name"), output_field=TextField()),
        asked=Count("pk", filter=awaiting_approval()),
    )
    shown = list(causes.order_by("first")[:MOST_CAUSES])
    written_off = write_offs.latest(visible, clock.now() - timedelta(DAYS), MOST_WRITE_OFFS + 1)
    context = {
        "page": page,
        "rows": rows,
        "jobs": jobs,
        "archived": archived,
        "crowded": allowance.checks({job.pk for job in live}, allowance.MOST_NAMED),
        "causes": shown,
        "other_reviews": waiting.count() - sum(cause["count"] for cause in shown),
        "write_offs": written_off[:MOST_WRITE_OFFS],
        "has_more_write_offs": len(written_off) > MOST_WRITE_OFFS,
    }
    return render(request, "overview/overview.html", context)


@require_safe
@vary_on_headers("HX-Request")
def sources(request: HttpRequest, slug: str) -> HttpResponse:
    template = "coverage" if request.headers.get("HX-Request") else "sources"
    return render(request, f"overview/{template}.html", {"brief": permissions.brief_or_404(request, slug)})
