"""What every page shows. Each value is worked out only if the page asks for it."""

from functools import cache

from django.conf import settings
from django.db.models import Value
from django.db.models.functions import StrIndex, Substr
from django.http import HttpRequest

from briefs.connectors import installed
from daybook.monitoring import health
from daybook.web import permissions
from ledger.models import Job, Name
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
        """By target, the names that connectors have learnt for the briefs' destinations."""
        ids = permissions.briefs(request).values(remote_id=Substr("target", StrIndex("target", Value(":")) + 1))
        names = Name.objects.filter(kind__in=list(installed()), remote_id__in=ids.order_by())
        return {f"{kind}:{remote_id}": name for kind, remote_id, name in names.values_list("kind", "remote_id", "name")}

    return {
        "open_count": open_count,
        "has_only_jobs": has_only_jobs,
        "destination_names": destination_names,
        "is_stalled": health.is_stalled,
        "section": request.path.split("/")[1],
        "is_demo": getattr(settings, "DAYBOOK_IS_DEMO", False),
    }
