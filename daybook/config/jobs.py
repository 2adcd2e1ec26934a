"""A `[[job]]` table: its keys, every change to the job, and the description from which it could be made again."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from briefs.config import schema, values
from briefs.config.editing import changed_keys, require_kind
from briefs.config.values import Flag, Slug
from ledger import clock, schedule
from ledger.models import Actor, Event, Job, Team
from ledger.transactions import locked, writing

# What a job takes from `[defaults]`. The briefs' schedule would make it alert about slots that it never had.
INHERITED = ("team", "timezone")
_COLUMNS = ("schedule", "timezone", "retry_approvals", "archived")


@dataclass(frozen=True, kw_only=True)
class JobSpec:
    slug: Slug
    team: Slug = ""  # `parse` makes it the slug
    schedule: Annotated[str, values.cron] = ""
    timezone: Annotated[str, values.timezone] = "UTC"
    retry_approvals: Annotated[int, values.number(0, 10)] = 1
    archived: Flag = False


def parse(raw: dict[str, Any]) -> JobSpec:
    """Raises `Invalid`, with every mistake."""
    given = schema.check(raw, JobSpec)
    return JobSpec(**({"team": given["slug"]} | given))


def describe(job: Job) -> dict[str, Any]:
    """The job in the file's shape, without the keys that are at their default."""
    unusual = {name: getattr(job, name) for name in _COLUMNS if getattr(job, name) != getattr(JobSpec, name)}
    return {"slug": job.slug, "team": str(job.team), **unusual}


def save(spec: JobSpec, by: Actor) -> Job:
    """Create the job, or make the one with this slug match."""
    with writing():
        require_kind(spec.slug, Job.PLAIN)
        columns = {name: getattr(spec, name) for name in _COLUMNS}
        columns["team"] = Team.objects.get_or_create(slug=spec.team)[0]
        at_birth = {"created_at": clock.now(), "next_slot": _next_slot(Job(**columns))}
        job, is_new = Job.objects.get_or_create(slug=spec.slug, defaults=columns | at_birth)
        if is_new:
            Event.record(job.pk, job, "created", by)
            return job
        with _editing(job, "edited", by):
            for name, value in columns.items():
                setattr(job, name, value)
    return job


def set_archived(job: Job, archived: bool, by: Actor) -> None:
    with _editing(job, "archived" if archived else "unarchived", by):
        job.archived = archived


@contextmanager
def _editing(job: Job, action: str, by: Actor) -> Iterator[None]:
    """Refresh the job under its lock, and afterwards save what the block changed."""
    with locked(job.pk):
        job.refresh_from_db()
        before = describe(job)
        yield
        if not (changed := changed_keys(before, describe(job))):
            return
        if not {"schedule", "timezone", "archived"}.isdisjoint(changed):
            job.next_slot = _next_slot(job)
        job.save()
        Event.record(job.pk, job, action, by, changed=changed)


def _next_slot(job: Job) -> datetime | None:
    return next(schedule.slots_after(job.schedule, job.zone, clock.now())) if job.schedule else None
