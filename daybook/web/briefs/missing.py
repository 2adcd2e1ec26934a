"""Why is something missing?"""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from daybook.reports.explain import explain
from daybook.web import permissions
from ledger.errors import Refused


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
