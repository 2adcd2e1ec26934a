"""The three answers for each plain job. No query passes over settled effects, and only a job in doubt adds one."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, OuterRef, QuerySet, Subquery

from daybook.reports.status import Schedule, schedules_of
from ledger import cursors
from ledger.models import Attempt, Block, Cursor, Effect, Gap, Job, Run
from reconciliation import cursor_moves, holds
from reconciliation.models import Review

HELD = "It is held since a restore: it sends nothing without looking first, until a person releases it."
STOPPED = "Its sending has stopped, since three new attempts in a row ended uncertain. Settle one of them to go on."
RELEASED = "Released. From its next run, the job sends every key that the ledger does not know."

_NEVER_OF_A_JOB = (Effect.State.SUPERSEDED, Effect.State.FOLDED)
_AFTER_A_BLOCK = {Block.State.WHOLE.value: "covered", Block.State.READING.value: "reading"}  # else it is behind


@dataclass(frozen=True)
class CursorStatus:
    id: int
    name: str
    state: str  # reading, covered, behind or unreadable
    cursor: Any  # a position, as JSON values
    bookmark: Any
    seen: str  # the token for a move from exactly this bookmark
    error: str
    is_lost: bool  # it is behind only by a span that no read can bring back


@dataclass(frozen=True)
class JobStatus:
    job: Job
    schedule: Schedule
    last_run: Run | None
    sources: list[CursorStatus]
    last_effect: Effect | None  # the one that it last tried to send
    unsettled: dict[str, int]  # counts, by state
    reviews: int
    stops: list[str]  # sentences: why it sends less than it is offered

    @property
    def covered(self) -> int:
        return sum(source.state == "covered" for source in self.sources)

    @property
    def gaps(self) -> int:
        return sum(bool(source.error) for source in self.sources)

    @property
    def needs_attention(self) -> bool:
        waits = self.unsettled.keys() - {Effect.State.SENDING}
        return bool(self.reviews or waits or self.gaps or self.stops or self.schedule.fault)


def plain(jobs: QuerySet[Job]) -> QuerySet[Job]:
    return jobs.filter(kind=Job.PLAIN)


def job_statuses(jobs: Sequence[Job]) -> list[JobStatus]:
    if not (ids := [job.pk for job in jobs]):
        return []
    schedules, sources, stops = schedules_of(jobs), _sources(ids), stops_of(jobs)
    runs = {run.job_id: run for run in Run.objects.filter(pk__in=_latest(ids, Run.objects.exclude(name=""), "pk"))}
    tried = Effect.objects.filter(pk__in=_latest(ids, Attempt.objects.all(), "effect")).defer("payload")
    effects, unsettled = {effect.job_id: effect for effect in tried}, _counts(ids, Effect.UNSETTLED)
    reviews = dict(Review.objects.open().filter(job__in=ids).values_list("job").annotate(Count("pk")).order_by())
    return [
        JobStatus(
            job, schedules[pk], runs.get(pk), sources[pk], effects.get(pk), unsettled[pk], reviews.get(pk, 0), stops[pk]
        )
        for pk, job in zip(ids, jobs, strict=True)
    ]


def stops_of(jobs: Sequence[Job]) -> dict[int, list[str]]:
    """By id, why each job sends less than it is offered."""
    unsettled = _counts([job.pk for job in jobs], [Effect.State.UNCERTAIN, Effect.State.SENDING])
    suspects = [pk for pk, counts in unsettled.items() if sum(counts.values()) >= holds.DOUBTS_IN_A_ROW]
    stopped = set(filter(holds.is_stopped, suspects))
    return {job.pk: [HELD] * bool(job.held_since) + [STOPPED] * (job.pk in stopped) for job in jobs}


def effect_counts(job_ids: Sequence[int]) -> dict[int, dict[str, int]]:
    """Of every state. It passes over an index of all the effects, so no page asks for it."""
    states = [state for state in Effect.State.values if state not in _NEVER_OF_A_JOB]
    found = _counts(job_ids, states)
    return {pk: dict.fromkeys(states, 0) | found[pk] for pk in job_ids}


def _latest(job_ids: Sequence[int], rows: QuerySet[Any], field: str) -> QuerySet[Any, Any]:
    newest = rows.filter(job=OuterRef("pk")).order_by("-pk").values(field)[:1]
    return Job.objects.filter(pk__in=job_ids).values(latest=Subquery(newest))


def _counts(job_ids: Sequence[int], states: Sequence[str]) -> dict[int, dict[str, int]]:
    rows = Effect.objects.filter(state__in=states, job__in=job_ids).values_list("state", "job")
    found: dict[int, dict[str, int]] = defaultdict(dict)
    for state, job_id, count in rows.annotate(count=Count("*")).order_by("state"):
        found[job_id][state] = count
    return found


def _sources(job_ids: Sequence[int]) -> dict[int, list[CursorStatus]]:
    gaps: dict[int | None, Gap] = {}
    for one in Gap.objects.filter(job__in=job_ids, state=Gap.State.OPEN):
        if one.cursor_id not in gaps or one.kind != Gap.Kind.LOST:  # what goes on matters more than what is over
            gaps[one.cursor_id] = one
    found, loaded = defaultdict(list), list(Cursor.objects.filter(job__in=job_ids).select_related("block"))
    bookmarks = cursors.bookmarks(loaded)
    for cursor in loaded:
        state, gap = _AFTER_A_BLOCK.get(cursor.block.state if cursor.block else "", "behind"), gaps.get(cursor.pk)
        is_lost = gap is not None and gap.kind == Gap.Kind.LOST
        if gap:
            state = "behind" if is_lost else "unreadable"
        position, bookmark = json.loads(cursor.position), json.loads(bookmarks[cursor.pk])
        seen, error = cursor_moves.token(cursor, bookmarks[cursor.pk]), gap.cause if gap else ""
        status = CursorStatus(cursor.pk, cursor.name, state, position, bookmark, seen, error, is_lost)
        found[cursor.job_id].append(status)
    return found
