"""What the workers run."""

import logging

from django.contrib.sessions.models import Session
from django.db import Error as DatabaseError
from django.db import connection
from django.utils.module_loading import import_string
from django_q.models import Task

from briefs.network import calls
from daybook.monitoring import health
from daybook.workers import housekeeping, watchdog
from ledger import clock

logger = logging.getLogger(__name__)


def run(function: str, *args: object) -> None:
    """Every task. A failure is logged, not left to django-q2, which would store its text in the database."""
    try:
        import_string(function)(*args)
        calls.record()
    except DatabaseError as error:
        connection.close()
        # Only the first line: PostgreSQL's details quote the row.
        logger.warning("%s%s will be taken up again: %s", function, args, str(error).partition("\n")[0])
    except Exception:
        logger.exception("%s%s failed, and will be taken up again", function, args)


def beat(node: str) -> None:
    watchdog.CLUSTER.touch()
    health.beat(node)


def keep_house() -> None:
    housekeeping.run(check_tokens=True)
    for spent in (Session.objects.filter(expire_date__lt=clock.now()), Task.objects.all()):
        if spent.exists():
            spent.delete()
