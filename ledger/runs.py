"""The record of slots: tried, missed or skipped."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from ledger import clock, rows, schedule
from ledger.errors import Refused
from ledger.models import Actor, Event, Job, Run
from ledger.transactions import locked, writing

FIRST_LOOKBACK = timedelta(hours=24)  # a source is owed from this long before it was saved
ABANDONED = timedelta(minutes=10)
GRACE = timedelta(minutes=15)  # for a job that starts itself to begin a slot's run
EARLY = timedelta(seconds=30)  # a job's own clock may be this far ahead


def record_slots(job: Job, slots: Sequence[tuple[datetime, str]], next_slot: datetime) -> None:
    """Open a run for the last of these slots; the others were missed. A slot with a note is skipped for that cause."""
    with locked(job.pk):
        unedited = Job.objects.filter(pk=job.pk, next_slot=job.next_slot, schedule=job.schedule)
        if not unedited.update(next_slot=next_slot):
            return
        now, (latest, latest_note) = clock.now(), slots[-1]
        runs = [Run(job=job, slot=slot, created_at=now, started_at=now, note=note) for slot, note in slots]
        for run in runs:
            run.state = Run.State.SKIPPED if run.note else Run.State.MISSED
        if not latest_note:
            runs[-1].state, runs[-1].due_at = Run.State.READING, now
            job.runs.filter(state=Run.State.READING, slot__lt=latest).update(state=Run.State.MISSED, due_at=None)
        # A slot may have a run already: one found at the destination after a restore.
        Run.objects.bulk_create(runs, batch_size=500, ignore_conflicts=True)
        if missed := sum(run.state == Run.State.MISSED for run in runs):
            Event.record(job.pk, job, "slots_missed", count=missed, first=slots[0][0].isoformat())


def record_missed() -> None:
    """For the jobs that start themselves: a slot is missed once its grace is over, or the next slot has come."""
    now = clock.now()
    for job in Job.objects.filter(kind=Job.PLAIN, archived=False, next_slot__lte=now):
        if job.zone_trouble or not job.next_slot:  # a job with an unknown zone stays overdue, and an alert says why
            continue
        over, upcoming = [], job.next_slot
        for later in schedule.slots_after(job.schedule, job.zone, job.next_slot):
            if min(upcoming + GRACE, later) > now:
                break
            over.append(upcoming)
            upcoming = later
        if over:
            _miss(job, over, upcoming)


def _miss(job: Job, slots: Sequence[datetime], next_slot: datetime) -> None:
    with locked(job.pk):
        unedited = Job.objects.filter(pk=job.pk, next_slot=job.next_slot, schedule=job.schedule)
        if not unedited.update(next_slot=next_slot):
            return
        now, taken = clock.now(), set(job.runs.filter(slot__gte=slots[0]).values_list("slot", flat=True))
        if missed := [slot for slot in slots if slot not in taken]:
            runs = (Run(job=job, slot=slot, state=Run.State.MISSED, created_at=now, started_at=now) for slot in missed)
            Run.objects.bulk_create(runs, batch_size=500)
            Event.record(job.pk, job, "slots_missed", count=len(missed), first=missed[0].isoformat())


def refuse_archived(job: Job) -> None:
    if job.archived:
        raise Refused(f"{job} is archived. Apply it again to bring it back.")


def open_extra(job: Job, by: Actor) -> Run:
    """A run outside the schedule. Asking again while one is under way gives the same one."""
    refuse_archived(job)
    if job.zone_trouble:
        raise Refused(job.zone_trouble)
    with locked(job.pk):
        now = clock.now()
        run, is_new = job.runs.get_or_create(
            slot=None, state=Run.State.READING, defaults={"created_at": now, "started_at": now, "due_at": now}
        )
        if is_new:
            Event.record(job.pk, run, "requested", by)
    return run


def under_way(run_ids: Sequence[int]) -> list[Run]:
    """The runs that are still reading. A run that was left for long, or that lies in the future, starts afresh."""
    runs, now = Run.objects.filter(pk__in=run_ids, state=Run.State.READING), clock.now()
    if (stale := runs.exclude(started_at__range=(now - ABANDONED, now))).exists():
        with writing():
            stale.update(started_at=now)
    return list(runs.select_related("job").order_by("pk"))


def reopen(run: Run) -> None:
    """Have the run done again, since its effects were superseded, unless a later run will cover it."""
    if not Run.objects.filter(job=run.job_id, state=Run.State.READING).exists():
        now = clock.now()
        Run.objects.filter(pk=run.pk).update(state=Run.State.READING, started_at=now, due_at=now)


def start(job: Job, name: str) -> None:
    """A job that starts itself takes the latest slot, if that has no run. The caller holds the lock."""
    if _named(job, name):
        return
    now = clock.now()
    slot = schedule.latest_slot(job.schedule, job.zone, now + EARLY) if job.schedule and not job.zone_trouble else None
    if slot and (slot < job.created_at or job.runs.filter(slot=slot).exists()):
        slot = None
    job.runs.create(name=name, slot=slot, state=Run.State.RUNNING, created_at=now, started_at=now)


def find(job: Job, name: str) -> Run:
    if run := _named(job, name):
        return run
    raise Refused(f"{job} has no run called {name}. Start the run first.")


def end(run: Run, error: str) -> None:
    if not run.finished_at:
        run.state, run.note, run.finished_at = Run.State.FAILED if error else Run.State.DONE, error, clock.now()
        run.save()


def _named(job: Job, name: str) -> Run | None:
    return rows.first(Run, "job_id = %s AND name = %s AND name > ''", job.pk, name)
