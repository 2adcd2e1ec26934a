"""A brief's page, its buttons and its preview."""

from collections.abc import Mapping
from datetime import date
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from briefs.config import editing, values
from briefs.models import Brief
from briefs.pipeline import slots
from briefs.pipeline.preview import Preview
from briefs.proposals import proposing
from briefs.proposals.proposing import Proposal
from briefs.proposals.told import Line
from briefs.rules import Rules
from daybook.reports import offline
from daybook.web import permissions
from daybook.web.briefs import descriptions, waiting
from daybook.web.overview.summaries import summaries
from daybook.workers import page_tasks
from ledger import access, clock, runs
from ledger.errors import Refused
from ledger.models import Actor, Run

EDITIONS_SHOWN = 7
REMOVED_SHOWN = 10


def brief_page(request: HttpRequest, slug: str) -> HttpResponse:
    brief, refusal = permissions.brief_or_404(request, slug), ""
    if request.method == "POST":
        permissions.require_member(request, brief)
        try:
            messages.success(request, _perform(brief, request.POST, permissions.actor(request)))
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
        "may_edit": editing.may_edit(permissions.person(request), brief),
        "proposals": [_with_lines(one) for one in proposing.for_editor(brief, permissions.person(request))],
        "refusal": refusal,
        "tried": request.POST,
    }
    return render(request, "briefs/brief.html", context)


def _with_lines(proposal: Proposal) -> tuple[Proposal, list[tuple[Line, str, str]], int]:
    """Some of the lines that it would have removed, with their text and link, and how many more there are.

    Those that people would miss come first.
    """
    lines = sorted(proposal.removed, key=lambda line: (not line.was_useful, line.was_put_away))[:REMOVED_SHOWN]
    shown = [(line, *offline.caption(line.first, line.bookmark.source)) for line in lines]
    return proposal, shown, len(proposal.removed) - len(shown)


def _perform(brief: Brief, typed: Mapping[str, object], by: Actor) -> str:
    """Returns what to tell the person. Each button names the state it wants, so a second click is harmless."""
    match action := typed.get("action"):
        case "run":
            runs.open_extra(brief, by)
            return "An extra edition is on its way. It appears below once its sources are read."
        case "pause" | "resume":
            editing.set_paused(brief, action == "pause", by)
            if brief.paused:
                return "Paused. Its bookmarks keep their place."
            return f"Resumed. It catches up {'now' if slots.is_edition_due(brief) else 'with its next edition'}."
        case "archive" | "unarchive":
            editing.set_archived(brief, action == "archive", by)
            return "Archived. Its history is kept." if brief.archived else "It is back from the archive."
        case "away":
            until = _day(typed.get("until", ""))
            editing.set_away(brief, until, by)
            return f"There will be no edition before {until:%A} {until.day} {until:%B %Y}."
        case "back":
            editing.set_away(brief, None, by)
            return "Editions start again at the next slot."
        case "accept":
            change = proposing.accept(brief, str(typed.get("proposal")), by).change
            return f"Accepted: {change}. It holds from the next edition, and Edit can take it back."
        case "dismiss":
            proposing.dismiss(brief, str(typed.get("proposal")), by)
            return "Dismissed. The rules are as they were, and that is not proposed again."
    raise Refused("That is not something this page does. Reload it and try again.")


def _day(typed: object) -> date:
    try:
        return date.fromisoformat(values.day(typed))
    except ValueError as error:
        raise Refused("Give the first day back, as a date such as 2027-02-01.") from error


def preview(request: HttpRequest, slug: str, request_id: UUID | None = None) -> HttpResponse:
    brief = permissions.brief_or_404(request, slug)
    permissions.require_member(request, brief)
    if request.method == "POST":
        return redirect("brief_previewed", slug, page_tasks.submit("preview", brief, permissions.person(request)))
    context = waiting.outcome(request, request_id, "preview", brief)
    if "result" in context:
        # Asked again, since a source may have been unshared after the result was stored.
        context["result"] = Preview.load(context["result"]).shown_to(permissions.person(request), brief)
        context["shown"] = len(context["result"].left_out)
    return render(request, "briefs/preview.html", context | {"brief": brief})
