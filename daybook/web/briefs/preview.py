from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from briefs.pipeline.preview import Preview
from daybook.web import permissions
from daybook.web.briefs import waiting
from daybook.workers import page_tasks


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
