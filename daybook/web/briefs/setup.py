"""From a new installation to a first preview."""

from uuid import UUID

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from briefs.models import Brief
from daybook.reports import offline
from daybook.web import permissions
from daybook.web.briefs import waiting
from daybook.workers import page_tasks


def setup(request: HttpRequest, request_id: UUID | None = None) -> HttpResponse:
    permissions.require_admin(request)
    if request.method == "POST":
        return redirect("setup_checks", page_tasks.submit("doctor", None, permissions.person(request)))
    context = waiting.outcome(request, request_id, "doctor", None)
    if found := context.get("result"):
        checks = [*found["services"], *found["sources"], *found["destinations"], *found["slots"]]
        context["checks"] = sorted(checks, key=lambda check: not check["trouble"])
        context["failed"] = sum(bool(check["trouble"]) for check in checks)
    connectors = sorted(offline.connectors().all().values(), key=lambda connector: not connector.app)
    context |= {
        "connectors": connectors,
        "has_apps": all(connector.is_set_up() for connector in connectors if connector.app),
        "examples": [f"{one.name}={one.example}" for each in connectors for one in each.settings if one.example],
        "env_file": settings.DAYBOOK_HOME / ".env",
        "brief": Brief.objects.filter(archived=False).order_by("pk").last(),
    }
    return render(request, "briefs/setup.html", context)
