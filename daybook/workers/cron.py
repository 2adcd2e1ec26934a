"""All due work, once, in this process: what `daybook run` does."""

import time
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from django.db.models import Min, Q, QuerySet

from briefs.connectors import Connectors
from briefs.delivery import sending
from briefs.models import Brief, Post
from briefs.pipeline import ahead, between_runs, running, slots
from daybook.workers import agenda
from ledger import clock, runs, throttles
from ledger.models import Actor, Effect, Gap, Source
from ledger.transactions import one_commit

SHORT_PAUSE = timedelta(seconds=30)
CROWD, CROWD_PAUSE = 10, timedelta(seconds=65)  # so many briefs may use up a minute's allowance by themselves
SENDING_ROUNDS = 3  # in a row that send nothing
INTERVAL = timedelta(minutes=5)  # between runs, as the manual advises
AHEAD = ("refresh", "look")
LAST_STEP = timedelta(seconds=15)


def run_once(
    briefs: Sequence[Brief], *, extra_by: Actor | None = None, on_pause: Callable[[datetime], None] = lambda until: None
) -> None:
    """With `extra_by`, the edition is an extra one. `on_pause` hears of each wait for a service or another reader."""
    connectors, began = Connectors(), clock.now()
    # An archived brief cannot be named, but its doubtful posts are still looked for, and extra copies deleted.
    effects = agenda.live_effects().filter(Q(job__in=briefs) | Q(job__archived=True))
    # Whoever runs this wants an answer now, so backoffs are cut short. A service's own pauses are kept.
    sending.deliver(list(effects.values_list("pk", flat=True)), connectors)
    sources = between_runs.followed_sources().filter(bookmarks__job__in=briefs)
    between_runs.sweep(
        list(sources.filter(sweep_due_at__lte=began).values_list("pk", flat=True).distinct()), connectors
    )

    with one_commit():
        for brief in briefs:
            if extra_by:
                runs.open_extra(brief, extra_by)
            else:
                slots.open_due(brief, first_at_once=True)
        agenda.claim_unstarted(briefs)
    waiting = agenda.live_runs().filter(job__in=briefs)
    while ids := list(waiting.values_list("pk", flat=True)):
        if failed := running.advance(ids, connectors):
            waiting = waiting.exclude(pk__in=failed)
        _pause(waiting.aggregate(due=Min("due_at"))["due"], on_pause)

    _send_throttled(effects, CROWD_PAUSE if len(briefs) >= CROWD else SHORT_PAUSE, connectors, on_pause)

    untried = Gap.objects.filter(follow__job__in=briefs, due_at__isnull=False, end__lt=began)
    if ids := list(untried.values_list("pk", flat=True)):
        between_runs.retry_gaps(ids, connectors)
    asked = Source.objects.filter(bookmarks__job__in=briefs, due_at__isnull=False)
    if ids := list(asked.values_list("pk", flat=True).distinct()):
        between_runs.refresh(ids, connectors)
    if not extra_by:
        _work_ahead(briefs, began + INTERVAL, on_pause)


def _send_throttled(
    effects: QuerySet[Post], longest: timedelta, connectors: Connectors, on_pause: Callable[[datetime], None]
) -> None:
    throttled, fruitless = effects.filter(state=Effect.State.PENDING, trouble=throttles.CAUSE), 0
    while fruitless < SENDING_ROUNDS:
        if not (due := dict(throttled.filter(due_at__lte=clock.now() + longest).values_list("pk", "due_at"))):
            break
        _pause(max(filter(None, due.values())), on_pause)
        sending.deliver(list(due), connectors)
        fruitless = fruitless + 1 if throttled.count() >= len(due) else 0


def _work_ahead(briefs: Sequence[Brief], next_run: datetime, on_pause: Callable[[datetime], None]) -> None:
    """What a crowded slot cannot leave to the next run. It ends before that run, and before the slot."""
    while True:
        now = clock.now()
        plans = ahead.ask_for_crowded_slots(now, within=max(next_run - LAST_STEP - now, timedelta()))
        own = [plan.slot for plan in plans if not set(briefs).isdisjoint(one.brief for one in plan.load.demands)]
        if not (due := own and agenda.next_due(AHEAD)) or max(due, now) > min(next_run, *own) - LAST_STEP:
            return
        _pause(due, on_pause)
        for name, ids in agenda.claim(AHEAD, max(due, clock.now())):
            agenda.perform(name, ids)


def _pause(until: datetime | None, on_pause: Callable[[datetime], None]) -> None:
    if until and (seconds := (until - clock.now()).total_seconds()) > 0:
        on_pause(until)
        time.sleep(seconds)
