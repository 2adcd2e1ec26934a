from http import HTTPStatus

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from daybook.web import permissions
from daybook.web.paging import SIZE, ids, paged
from daybook.web.reviews import deciding
from daybook.web.reviews.case import case
from daybook.web.reviews.choices import for_all
from daybook.web.reviews.queue import QueueFilters, awaiting_approval, by_cause, decidable_teams, listed, to_tick
from ledger.errors import Refused
from reconciliation import seen
from reconciliation.models import Review

MOST_TOGETHER = 100


@require_safe
def queue(request: HttpRequest) -> HttpResponse:
    filters = QueueFilters(request.GET, permissions.jobs(request))
    is_closed = filters.shows_closed
    page = paged(request, filters.reviews(), size=SIZE if is_closed else MOST_TOGETHER, newest_first=is_closed)
    asked = set(Review.objects.open().filter(awaiting_approval()).values_list("pk", flat=True))
    groups = by_cause(page.rows)
    teams = decidable_teams(permissions.person(request))
    for group in groups:
        group.together.extend(review.pk for review in group.reviews if review.job.team_id in teams)
    context = {"filters": filters, "page": page, "groups": groups, "asked": asked}
    return render(request, "reviews/queue.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def review(request: HttpRequest, pk: int) -> HttpResponse:
    visible, refusal = listed().defer(None).filter(job__in=permissions.jobs(request)), None
    shown = get_object_or_404(visible, pk=pk)
    if request.method == "POST":
        permissions.require_member(request, shown.job)
        try:
            outcome = deciding.decide(shown, permissions.actor(request), request.POST, request.POST.get("seen"))
            messages.success(request, outcome)
            return redirect("review", pk)
        except Refused as refused:
            refusal, shown = refused, visible.get(pk=pk)
    token = seen.token_of(shown)  # first, so that it names nothing newer than the page shows
    context = case(shown, permissions.person(request))
    offered = [*context["choices"], *(context["approval"].choices if context["approval"] else [])]
    waiting = visible.filter(closed_at=None).values_list("pk", flat=True)
    context |= {
        "refusal": refusal,
        "seen": token,
        "is_still_offered": any(choice.action == request.POST.get("action") for choice in offered),
        "next_id": waiting.filter(pk__gt=pk).first() or waiting.exclude(pk=pk).first(),
    }
    return render(request, "reviews/review.html", context, status=_status(refusal))


@require_http_methods(["GET", "HEAD", "POST"])
def together(request: HttpRequest) -> HttpResponse:
    """The URL lists the reviews, so that a review which opened later is not closed unseen."""
    named = listed().filter(job__in=permissions.jobs(request), pk__in=ids(request.GET.getlist("id"))[:MOST_TOGETHER])
    groups = by_cause(list(named))
    if len({(group.kind, group.job_kind) for group in groups}) != 1:
        raise Http404
    ticked, refusal = ids(request.POST.getlist("review")), None
    if request.method == "POST":
        chosen = list(named.filter(pk__in=ticked))
        for job in {review.job for review in chosen}:
            permissions.require_member(request, job)
        try:
            messages.success(request, deciding.decide_together(chosen, permissions.actor(request), request.POST))
            return redirect("reviews")
        except Refused as refused:
            refusal = refused
    rows = to_tick(list(named.all()), permissions.person(request), ticked if refusal else None)
    context = {
        "group": groups[0],
        "rows": rows,
        "may_decide": any(row.may_decide for row in rows),
        "choices": for_all(groups[0].kind, groups[0].job_kind),
        "refusal": refusal,
    }
    return render(request, "reviews/together.html", context, status=_status(refusal))


def _status(refusal: Refused | None) -> HTTPStatus:
    return HTTPStatus.UNPROCESSABLE_ENTITY if refusal else HTTPStatus.OK
