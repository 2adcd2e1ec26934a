from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from briefs.rules import Rules
from daybook.web import permissions
from daybook.web.briefs import actions, descriptions
from daybook.web.overview.summaries import summaries
from ledger import access, clock
from ledger.errors import Refused
from ledger.models import Run

EDITIONS_SHOWN = 7


def brief_page(request: HttpRequest, slug: str) -> HttpResponse:
    brief, refusal = permissions.brief_or_404(request, slug), ""
    if request.method == "POST":
        permissions.require_member(request, brief)
        try:
            messages.success(request, actions.perform(brief, request.POST, permissions.actor(request)))
            return redirect("brief", slug)
        except Refused as error:
            refusal = str(error)
    [summary] = summaries([brief], EDITIONS_SHOWN)
    rules, today = Rules.load(brief.rules), clock.now().astimezone(brief.zone).date()
    is_running = brief.runs.filter(state=Run.State.READING).exists()
    context = {
        "brief": brief,
        "summary": summary,
        "editions": summary.editions,
        "is_running": is_running,
        "timetable": descriptions.timetable(brief.schedule, brief.zone),
        "rules": descriptions.rules(brief),
        "reader": rules.reader,
        "is_away": rules.is_away_on(today),
        "may_decide": access.may_decide(permissions.person(request), brief),
        "refusal": refusal,
        "tried": request.POST,
    }
    return render(request, "briefs/brief.html", context)
