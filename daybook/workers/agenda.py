"""What is due, by the ledger alone. A task is only a wake-up for it, so a lost or repeated one is harmless."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime, timedelta
from functools import cache
from typing import Any

from django.db import connection
from django.db.models import Exists, F, Min, Q, QuerySet

from briefs.connectors import Connectors
from briefs.delivery import sending
from briefs.models import Brief, EarlyLook, Post
from briefs.pipeline import ahead, between_runs, planning, running, slots
from ledger import clock
from ledger.models import Effect, Gap, Run, Source
from ledger.transactions import one_commit, writing

CLAIM = timedelta(seconds=90)  # after which work that nobody has finished is handed out again
MOST_AT_ONCE = 200

WORK: dict[str, Callable[[Sequence[int], Connectors], object]] = {
    "deliver": sending.deliver,
    "start": running.advance,
    "advance": running.advance,
    "retry_gaps": between_runs.retry_gaps,
    "refresh": ahead.read_and_judge,
    "look": ahead.prepare,
    "sweep": between_runs.sweep,
}


def claim_due(names: Collection[str] = WORK.keys()) -> list[tuple[str, list[int]]]:
    """Open the slots that have come, and claim due work: by kind of work, the ids to `perform` it on."""
    if due := list(planning.scheduled().filter(next_slot__lte=clock.now())):
        with one_commit():
            for brief in due:
                slots.open_due(brief)
    now = clock.now()
    ahead.ask_for_slow_sources(now)
    ahead.ask_for_crowded_slots(now)
    return claim(names, now)


def next_due(names: Collection[str]) -> datetime | None:
    times = (rows.aggregate(due=Min(field))["due"] for name, (rows, field) in _waiting().items() if name in names)
    return min(filter(None, times), default=None)


def claim(names: Collection[str], now: datetime) -> list[tuple[str, list[int]]]:
    claims = [(name, _claim(rows, field, now)) for name, (rows, field) in _waiting().items() if name in names]
    return [(name, ids) for name, ids in claims if ids]


def claim_unstarted(briefs: Sequence[Brief]) -> None:
    """For a process that will take these briefs' runs up itself. A worker beside it would judge every item again."""
    unstarted, field = _waiting()["start"]
    _claim(unstarted.filter(job__in=briefs), field, clock.now())


def is_pressing(names: frozenset[str]) -> bool:
    """Whether a slot or any of this work is due. It leaves out what can wait some seconds: sweeps, reading ahead."""
    sql, params = _due_times(names - {"sweep"})
    now = connection.ops.adapt_datetimefield_value(clock.now())
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT 1 FROM ({sql}) AS times WHERE due <= %s LIMIT 1", [*params, now])
        return cursor.fetchone() is not None


def perform(name: str, ids: Sequence[int]) -> None:
    WORK[name](ids, Connectors())


def live_effects() -> QuerySet[Post]:
    """Those with something left to do. A pause stops scheduled posts, but not the search for doubtful ones."""
    stopped = Q(job__paused=True, job__archived=False, edition__run__slot__isnull=False)
    unsent_post = Q(state=Effect.State.PENDING, part=Post.Part.POST)
    return Post.objects.filter(due_at__isnull=False).exclude(stopped & unsent_post)


def live_runs() -> QuerySet[Run]:
    return Run.objects.filter(Q(job__paused=False) | Q(slot=None), due_at__isnull=False, job__archived=False)


@cache
def _due_times(names: frozenset[str]) -> tuple[str, Sequence[Any]]:
    """Compiled once: an idle clock asks several times a second, and building the query costs more than running it."""
    work = [rows.order_by().values(due=F(field)) for name, (rows, field) in _waiting().items() if name in names]
    slots = planning.scheduled().order_by().values(due=F("next_slot"))
    return slots.union(*work, all=True).order_by().query.sql_with_params()


def _waiting() -> dict[str, tuple[QuerySet[Any], str]]:
    followed_gaps = Gap.objects.filter(follow__active=True, follow__job__archived=False)
    is_ahead = Exists(EarlyLook.objects.filter(due_at__isnull=False))
    return {
        "deliver": (live_effects(), "due_at"),
        "start": (live_runs().filter(due_at=F("started_at")), "due_at"),
        "advance": (live_runs().exclude(due_at=F("started_at")), "due_at"),
        "retry_gaps": (followed_gaps.filter(due_at__isnull=False), "due_at"),
        "refresh": (Source.objects.filter(due_at__isnull=False), "due_at"),
        "look": (EarlyLook.objects.filter(due_at__isnull=False), "due_at"),
        # Runs, and the work ahead of them, have first call on a service's rate limit.
        "sweep": (between_runs.followed_sources().exclude(Exists(live_runs()) | is_ahead), "sweep_due_at"),
    }


def _claim(rows: QuerySet[Any], field: str, now: datetime) -> list[int]:
    is_due = Q(**{f"{field}__lte": now})
    if not (ids := list(rows.filter(is_due).order_by(field).values_list("pk", flat=True)[:MOST_AT_ONCE])):
        return []
    with writing():
        table = rows.model.objects
        return [pk for pk in ids if table.filter(is_due, pk=pk).update(**{field: now + CLAIM})]
