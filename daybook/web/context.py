"""What every page shows. Each value is worked out only if the page asks for it."""

from functools import cache

from django.conf import settings
from django.http import HttpRequest

from daybook.monitoring import health
from daybook.reports import offline
from daybook.web import permissions
from ledger.models import Job
from reconciliation.models import Review


def site(request: HttpRequest) -> dict[str, object]:
    @cache
    def open_count() -> int:
        return Review.objects.open().filter(job__in=permissions.jobs(request)).count()

    @cache
    def has_only_jobs() -> bool:
        return set(permissions.jobs(request).values_list("kind", flat=True).order_by().distinct()) == {Job.PLAIN}

    @cache
    def destination_names() -> dict[str, str]:
        return offline.destination_names(permissions.briefs(request))

    return {
        "open_count": open_count,
        "has_only_jobs": has_only_jobs,
        "destination_names": destination_names,
        "is_stalled": health.is_stalled,
        "section": request.path.split("/")[1],
        "is_demo": getattr(settings, "DAYBOOK_IS_DEMO", False),
    }
