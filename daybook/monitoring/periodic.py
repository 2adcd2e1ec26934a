"""Periodic tasks, each run on one node only. A task that fails, or whose process dies, is tried again."""

import logging
from collections.abc import Callable, Collection
from datetime import timedelta

from daybook.models import PeriodicTask
from ledger import clock
from ledger.errors import Trouble
from ledger.transactions import writing

logger = logging.getLogger(__name__)

RETRY = timedelta(minutes=4)
NEVER_AGAIN = timedelta(days=36_500)


def do_if_due(name: str, work: Callable[[], dict[str, object] | None], again_after: timedelta) -> None:
    """What `work` returns is kept as the task's notes."""
    if not _claim(name, again_after):
        return
    try:
        notes = work()
    except Trouble as trouble:
        logger.warning("%s will be tried again: %s", name, trouble)
    else:
        with writing():
            PeriodicTask.objects.filter(name=name).update(due_at=clock.now() + again_after, notes=notes or {})


def due(names: Collection[str]) -> list[str]:
    """Which of these tasks are due, in one query."""
    resting = set(PeriodicTask.objects.filter(name__in=names, due_at__gt=clock.now()).values_list("name", flat=True))
    return [name for name in names if name not in resting]


def keep_only(prefix: str, names: Collection[str]) -> None:
    if ended := set(PeriodicTask.objects.filter(name__startswith=prefix).values_list("name", flat=True)) - set(names):
        with writing():
            PeriodicTask.objects.filter(name__in=ended).delete()


def _claim(name: str, again_after: timedelta) -> bool:
    task = PeriodicTask.objects.filter(name=name)
    due_at, now = task.values_list("due_at", flat=True).first(), clock.now()
    # A time further off than any that is set here was written before the clock was set back.
    if due_at and now < due_at <= now + max(again_after, RETRY) + RETRY:
        return False
    with writing():
        if due_at:
            return bool(task.filter(due_at=due_at).update(due_at=now + RETRY))
        return PeriodicTask.objects.get_or_create(name=name, defaults={"due_at": now + RETRY})[1]
