"""A plain job's pages: its runs, one of its effects, and setting a bookmark."""

from http import HTTPStatus

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from daybook.reports import positions
from daybook.reports.jobs import RELEASED, job_statuses, plain
from daybook.web import history, permissions
from daybook.web.briefs import descriptions
from daybook.web.paging import paged
from ledger import access, cursors
from ledger.errors import Refused
from ledger.items import storable
from ledger.models import Attempt, Effect, Job
from reconciliation import cursor_moves, holds

ROWS_SHOWN = 10


@require_http_methods(["GET", "HEAD", "POST"])
def job_page(request: HttpRequest, slug: str) -> HttpResponse:
    job, refusal, key = _job_or_404(request, slug), None, storable(request.GET.get("key", ""))
    if request.method == "POST":
        permissions.require_member(request, job)
        try:
            holds.release(job, permissions.actor(request), _reason(request))
            messages.success(request, RELEASED)
            return redirect("job", slug)
        except Refused as refused:
            refusal = refused
    if key and (effect_id := _find(job, key)):
        return redirect("job_effect", slug, effect_id)
    context = {
        "job": job,
        "status": job_statuses([job])[0],
        "timetable": job.schedule and descriptions.timetable(job.schedule, job.shown_zone),
        "page": paged(request, job.runs.all(), size=ROWS_SHOWN),
        "effects": _of_note(job),
        "key": key,
        "may_decide": access.may_decide(permissions.person(request), job),
        "refusal": refusal,
    }
    return render(request, "jobs/job.html", context, status=_status(refusal))


@require_safe
def effect_page(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    job = _job_or_404(request, slug)
    effect = get_object_or_404(job.effects, pk=pk)
    reviews = list(effect.reviews.all())
    steps = history.steps([effect], [review.pk for review in reviews])
    context = {"job": job, "effect": effect, "copies": list(effect.copies.all()), "reviews": reviews, "steps": steps}
    return render(request, "jobs/effect.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def bookmark_page(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    job, form, plan, refusal = _job_or_404(request, slug), request.POST, None, None
    permissions.require_admin(request)
    cursor = get_object_or_404(job.cursors, pk=pk)
    if request.method == "POST":
        try:
            plan = cursor_moves.preview(cursor, positions.typed(form.get("to", ""), cursor))
            if form.get("action") == "move":
                if plan.to != form.get("shown_to"):
                    raise Refused("That is not the position that was previewed. Here is its preview.")
                cursor_moves.move(cursor, plan.to, form.get("seen", ""), permissions.actor(request), _reason(request))
                messages.success(request, f"The bookmark in {cursor} is now {positions.shown(plan.to)}.")
                return redirect("job", slug)
        except Refused as refused:
            refusal = refused
    context = {
        "job": job,
        "cursor": cursor,
        "bookmark": cursors.bookmark(cursor),
        "plan": plan,
        "consequences": plan and positions.consequences(plan),
        "refusal": refusal,
    }
    return render(request, "jobs/bookmark.html", context, status=_status(refusal))


def _job_or_404(request: HttpRequest, slug: str) -> Job:
    return get_object_or_404(plain(permissions.jobs(request)).select_related("team"), slug=slug)


def _find(job: Job, key: str) -> int | None:
    """As it was typed, or else without the spaces that pasting adds."""
    # With the job in the filter, SQLite might go through all of its effects.
    rows = Effect.objects.filter(key__in=[key, key.strip()]).values_list("job", "key", "pk")
    found = {stored: pk for job_id, stored, pk in rows if job_id == job.pk}
    return found.get(key) or found.get(key.strip())


def _of_note(job: Job) -> list[Effect]:
    """Some of each unsettled state, and then the latest that were tried. Each list is the end of an index."""
    ids = list(Attempt.objects.filter(job=job).order_by("-pk").values_list("effect", flat=True)[:ROWS_SHOWN])
    for state in Effect.UNSETTLED:
        ids += job.effects.filter(state=state).values_list("pk", flat=True)[:ROWS_SHOWN]
    found = Effect.objects.filter(pk__in=ids).defer("payload")
    return sorted(found, key=lambda effect: (effect.state not in Effect.UNSETTLED, -effect.pk))


def _reason(request: HttpRequest) -> str:
    return storable(request.POST.get("reason", "")).strip()


def _status(refusal: Refused | None) -> HTTPStatus:
    return HTTPStatus.UNPROCESSABLE_ENTITY if refusal else HTTPStatus.OK
