from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from briefs.job.preview import Preview
from briefs.operations import requests
from briefs.web import walls
from briefs.web.briefs import waiting


def preview(request: HttpRequest, slug: str, request_id: UUID | None = None) -> HttpResponse:
    brief = walls.brief_or_404(request, slug)
    walls.require_member(request, brief)
    if request.method == "POST":
        return redirect("brief_previewed", slug, requests.submit("preview", brief, walls.person(request)))
    context = waiting.outcome(request, request_id, "preview", brief)
    if "result" in context:
        # Asked again, since a source may have been unshared after the result was stored.
        context["result"] = Preview.load(context["result"]).shown_to(walls.person(request), brief)
        context["shown"] = len(context["result"].left_out)
    return render(request, "briefs/preview.html", context | {"brief": brief})
