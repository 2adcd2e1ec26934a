"""What every page shows. Each value is worked out only if the page asks for it."""

from functools import cache

from django.conf import settings
from django.http import HttpRequest

from briefs.operations import health
from briefs.web import walls
from reconciliation.models import Review


def site(request: HttpRequest) -> dict[str, object]:
    @cache
    def open_count() -> int:
        return Review.objects.open().filter(brief__in=walls.briefs(request)).count()

    return {
        "open_count": open_count,
        "is_stalled": health.is_stalled,
        "section": request.path.split("/")[1],
        "is_demo": getattr(settings, "DAYBOOK_IS_DEMO", False),
    }
