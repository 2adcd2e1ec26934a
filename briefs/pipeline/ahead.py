"""Asking for work before a slot: the reads of slow sources, and all that a crowded slot cannot fit in at its time."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet

from briefs.compose.sections import Section
from briefs.connectors import Connectors
from briefs.delivery import early_looks
from briefs.models import EarlyLook
from briefs.pipeline import between_runs, coverage, faults, planning, reading, resolving, slots
from briefs.pipeline.candidates import Changes
from briefs.pipeline.judging import JudgingPass
from briefs.pipeline.reading import Want
from briefs.verdicts import Occasion
from ledger import clock
from ledger.models import Bookmark, Entry, Follow, Read, Run, Source
from ledger.transactions import locked, writing


def ask_for_crowded_slots(now: datetime, within: timedelta = timedelta()) -> list[planning.Plan]:
    """Make due the work that must start now, or `within` this long. Returns the crowded slots that are near."""
    plans = planning.coming_plans(now)
    for plan in plans:
        if plan.looks_from <= now + within:
            early_looks.ask_for([demand.brief.pk for demand in plan.load.demands if demand.look], plan.slot)
        if plan.reads_from <= now + within:
            sources = Source.objects.filter(pk__in=[pk for pk in plan.load.sources if isinstance(pk, int)])
            if (unasked := sources.exclude(ahead_of__gte=plan.slot)).exists():
                with writing():
                    unasked.update(ahead_of=plan.slot, due_at=now)
    return plans


def ask_for_slow_sources(now: datetime) -> None:
    soon = Bookmark.objects.followed().filter(
        source=OuterRef("pk"), job__paused=False, job__archived=False, job__next_slot__lte=now + reading.AHEAD
    )
    rested = Q(read_at__lt=now - reading.AHEAD) & (Q(failed_at=None) | Q(failed_at__lt=now - reading.AHEAD))
    busy = Source.objects.filter(rested, Exists(soon), is_busy=True, due_at=None)
    if busy.exists():
        with writing():
            busy.update(due_at=now)


def most_important_first(wants: Mapping[int, Want], now: datetime) -> dict[int, Want]:
    """Reads that an edition cannot do without, and then top-ups: those behind urgent lines, or the most lines."""
    ahead = was_asked_for(now).filter(pk__in=wants)
    if not (topped_up := {one.pk for one in ahead if wants[one.pk].missing(one, now) == Read.Purpose.TOP_UP}):
        return dict(sorted(wants.items()))
    marks = list(Bookmark.objects.followed().filter(source__in=topped_up).values_list("pk", flat=True))
    owed = Entry.objects.filter(bookmark__in=marks, state=Entry.State.OWED).values_list("bookmark__source")
    counts = owed.annotate(urgent=Count("pk", filter=Q(section=Section.URGENT)), lines=Count("pk"))
    ranks = {pk: (-urgent, -lines) for pk, urgent, lines in counts}
    return {pk: wants[pk] for pk in sorted(wants, key=lambda pk: (pk in topped_up, ranks.get(pk, (0, 0)), pk))}


def was_asked_for(now: datetime) -> QuerySet[Source]:
    """The sources that may have been read ahead of a run that is under way."""
    return Source.objects.filter(Q(is_busy=True) | Q(ahead_of__gt=now - reading.FRESH_ENOUGH))


def read_and_judge(source_ids: Sequence[int], connectors: Connectors) -> None:
    """Refresh these sources. Those of a crowded slot are judged at once, which at the slot would delay it."""
    between_runs.refresh(source_ids, connectors)
    read = Source.objects.filter(pk__in=source_ids, ahead_of__gt=clock.now(), due_at=None, failed_at=None)
    marks = Bookmark.objects.followed().filter(source__in=read, job__next_slot=F("source__ahead_of"))
    changes, read_ids = Changes(), set(read.values_list("pk", flat=True))
    for brief in planning.scheduled().filter(pk__in=marks.values("job")):
        with faults.isolated(brief.pk, faults.Step.RUN):
            if (now := clock.now()) < brief.next_slot and not brief.zone_trouble and slots.will_run(brief):
                own = [mark for mark in coverage.followed(brief) if mark.source_id in read_ids]
                JudgingPass(Occasion(brief, now), None, connectors).make(own, changes)


def adopt_entries(run: Run) -> None:
    """What was judged ahead belongs to the run of that slot."""
    early = Entry.objects.filter(run=None, bookmark__job=run.job_id)
    with locked(run.job_id):
        early.filter(created_at__gte=run.started_at - reading.FRESH_ENOUGH).update(run=run)


def prepare(look_ids: Sequence[int], connectors: Connectors) -> None:
    """Make these early looks, and find the sources of new briefs so that those can be read ahead too."""
    briefs = EarlyLook.objects.filter(pk__in=look_ids).values("brief")
    new = list(Follow.objects.filter(job__in=briefs, active=True, source=None, resolved_at=None))
    resolved, found = resolving.find(new, connectors), defaultdict(list)
    for follow in new:
        if isinstance(resolved.get(follow.target), list):  # the run reports any trouble
            found[follow.job_id].append(follow)
    for brief_id, follows in found.items():
        with faults.isolated(brief_id, faults.Step.RUN):
            resolving.settle(brief_id, follows, resolved)
    early_looks.make(look_ids, connectors)
