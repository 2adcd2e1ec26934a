"""One brief's fault stops no other. It is recorded, so that `status`, the site and an alert can show it."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.db import DataError, IntegrityError
from django.db import Error as DatabaseError
from django.db.models import QuerySet

from briefs.connectors import installed, kind_of, missing_connector
from briefs.models import Brief, Fault
from ledger import prepared
from ledger.errors import Refused, Trouble
from ledger.models import Follow
from ledger.transactions import writing

logger = logging.getLogger(__name__)

Step = Fault.Step


@contextmanager
def isolated(brief_id: int, step: Step) -> Iterator[None]:
    """Record an exception as this brief's fault, and go on. A database outage affects every brief, and is raised."""
    try:
        yield
    except Exception as error:
        if isinstance(error, DatabaseError) and not isinstance(error, DataError | IntegrityError):
            raise
        record(brief_id, step, error)


def record(brief_id: int, step: Step, error: Exception) -> None:
    is_expected = isinstance(error, Refused | Trouble)
    # An unexpected error's message may quote a source, so only its type is kept.
    cause = str(error) if is_expected else f"an unexpected {type(error).__name__}: please report this, with the log"
    has_traceback = not is_expected and not isinstance(error, DatabaseError)  # PostgreSQL's details quote the row
    logger.error("brief_id=%s %s failed: %s", brief_id, step, cause, exc_info=has_traceback)
    with writing():
        Fault.objects.update_or_create(job_id=brief_id, step=step, defaults={"cause": cause})


def clear(brief_id: int, *steps: Step) -> None:
    if mended := _recorded(brief_id, steps):
        with writing():
            Fault.objects.filter(pk__in=mended).delete()


@prepared.query
def _recorded(brief_id: int, steps: Sequence[Step]) -> QuerySet[Fault, int]:
    return Fault.objects.filter(job=brief_id, step__in=steps).values_list("pk", flat=True)


def of(briefs: Sequence[Brief]) -> dict[int, str]:
    """By id, a sentence for each brief that cannot do its work. It loads no connector."""
    live = {brief.pk: brief for brief in briefs if not brief.archived}
    found = {fault.job_id: str(fault) for fault in Fault.objects.filter(job__in=live).order_by("pk")}
    unknown = Follow.objects.filter(job__in=live, active=True)
    for kind in installed():
        unknown = unknown.exclude(target__startswith=f"{kind}:")
    for pk, target in [*unknown.values_list("job", "target"), *((pk, brief.target) for pk, brief in live.items())]:
        if kind_of(target) not in installed():
            found[pk] = f"It cannot run, because {missing_connector(kind_of(target))}."
    return found | {pk: brief.zone_trouble for pk, brief in live.items() if brief.zone_trouble}
