"""Three separate answers for each brief or job: schedule, coverage and delivery. The number of queries is fixed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.db.models import Count, Exists, F, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from briefs.models import Brief, Edition, Post
from briefs.pipeline import faults
from daybook.reports.sources import SourceStatus, source_statuses
from ledger import clock, schedule
from ledger.models import WAITS_FOR_PARENT, Bookmark, Effect, Entry, Gap, Job, Run
from reconciliation import seen
from reconciliation.models import RetryRequest, Review

LATE = timedelta(minutes=5)
RUN_TOO_LONG = timedelta(minutes=10)  # twice as long as a run waits for its sources
MISSED_WITHIN = timedelta(days=30)
OWED_TOO_LONG = timedelta(days=1)
BACKLOG = (
    "Lines have waited over a day for room in an edition, and hold their bookmarks. "
    "Post an extra edition, or narrow what earns a line."
)
EVIDENCE = {
    "response": "the destination’s response",
    "read_back": "a read-back",
    "attested": "a person’s word",
    "reported": "an agent’s word",
}


@dataclass(frozen=True)
class Schedule:
    last_slot: datetime | None
    last_state: str  # its run's
    last_note: str  # why it was skipped
    late_by: timedelta | None  # how long after that slot its run began, if that was late
    next_slot: datetime | None  # None while paused or archived, and without a schedule
    is_due: bool  # the next slot has passed, and nothing has taken it up
    missed: int  # in the last 30 days
    stuck_since: datetime | None  # when a run began that should have made its edition long ago
    fault: str = ""  # why the brief cannot do its work

    @property
    def is_overdue(self) -> bool:
        return self.is_due or bool(self.stuck_since)

    @property
    def state(self) -> str:
        if self.fault:
            return "failing"
        if not self.next_slot:
            return "paused"
        if self.is_overdue:
            return "overdue"
        if self.last_state in ("missed", "skipped"):
            return self.last_state
        return "late" if self.late_by else "on_time" if self.last_slot else "scheduled"


@dataclass(frozen=True)
class EditionStatus:
    id: int
    slot: datetime | None  # None for an extra one
    created_at: datetime
    state: str
    evidence: str
    link: str


@dataclass(frozen=True)
class Unsettled:
    """A post or reply that is not known to have arrived."""

    edition_id: int
    part: str
    state: str
    trouble: str


@dataclass(frozen=True)
class Asked:
    """A live request for a retry or a fold."""

    by: str
    kind: str
    reason: str


@dataclass(frozen=True)
class OpenReview:
    id: int
    kind: str
    brief: str | None  # one of these two is a slug
    job: str | None
    source: str  # for a gap
    cause: str
    opened_at: datetime
    seen: str  # the token for a decision about exactly this
    request: Asked | None
    key: str | None  # for a job's effect
    start: datetime | None  # for a gap
    end: datetime | None
    edition: int | None  # for a post
    part: str | None
    slot: datetime | None  # or when an extra edition was asked for


@dataclass(frozen=True)
class BriefStatus:
    brief: Brief
    schedule: Schedule
    sources: list[SourceStatus]
    editions: list[EditionStatus]  # newest first
    unsettled: list[Unsettled]
    reviews: list[OpenReview]
    is_backlogged: bool

    @property
    def uncovered(self) -> list[SourceStatus]:
        return [source for source in self.sources if source.state in ("behind", "unreadable")]

    @property
    def needs_attention(self) -> bool:
        cannot_run = self.schedule.fault or self.schedule.stuck_since
        return bool(self.reviews or self.unsettled or self.uncovered or cannot_run)


def statuses(briefs: QuerySet[Brief], editions: int = 20) -> list[BriefStatus]:
    """Each with so many of its latest editions."""
    loaded = list(briefs.select_related("team"))
    ids = [brief.pk for brief in loaded]
    schedules, sources, latest = schedules_of(loaded), source_statuses(ids), latest_editions(ids, editions)
    unsettled, reviews, backlogs = unsettled_of(ids), open_reviews(ids), backlogged(ids)
    return [
        BriefStatus(brief, schedules[pk], sources[pk], latest[pk], unsettled[pk], reviews[brief.slug], pk in backlogs)
        for pk, brief in zip(ids, loaded, strict=True)
    ]


def open_reviews(job_ids: Sequence[int]) -> dict[str | None, list[OpenReview]]:
    """By slug."""
    found = defaultdict(list)
    for review in describe(Review.objects.open().filter(job__in=job_ids)):
        found[review.brief or review.job].append(review)
    return found


def backlogged(brief_ids: Sequence[int]) -> set[int]:
    """Those with news that editions have had no room for. Where a gap holds the bookmark too, that has a review."""
    left_out = Entry.objects.filter(
        bookmark=OuterRef("pk"),
        state=Entry.State.OWED,
        pin__isnull=False,
        effect=None,
        run__state=Run.State.DONE,
        created_at__lt=clock.now() - OWED_TOO_LONG,
    )
    has_gap = Exists(Gap.objects.filter(bookmark=OuterRef("pk"), state=Gap.State.OPEN))
    running = Bookmark.objects.followed().filter(job__in=brief_ids, job__paused=False, job__archived=False)
    return set(running.filter(Exists(left_out), ~has_gap).values_list("job", flat=True))


def faults_of(jobs: Sequence[Job]) -> dict[int, str]:
    """By id, why each of these cannot do its work, or cannot have its slots recorded."""
    zoneless = {job.pk: job.zone_trouble for job in jobs if job.zone_trouble and not job.archived}
    return zoneless | faults.of([job for job in jobs if isinstance(job, Brief)])


def schedules_of(jobs: Sequence[Job]) -> dict[int, Schedule]:
    now, ids = clock.now(), [job.pk for job in jobs]
    newest = Run.objects.filter(job=OuterRef("pk"), slot__isnull=False).order_by("-slot").values("pk")[:1]
    last_ids = Job.objects.filter(pk__in=ids).values(run=Subquery(newest))
    last_runs = {run.job_id: run for run in Run.objects.filter(pk__in=last_ids)}
    missed = Run.objects.filter(job__in=ids, state=Run.State.MISSED, slot__gte=now - MISSED_WITHIN)
    counts = dict(missed.values_list("job").annotate(Count("pk")))
    stuck, failing = stuck_runs(now), faults_of(jobs)
    plans = {
        job.pk: _schedule(job, last_runs.get(job.pk), counts.get(job.pk, 0), stuck.get(job.pk), now) for job in jobs
    }
    return plans | {pk: replace(plans[pk], fault=fault) for pk, fault in failing.items()}


def is_due(job: Job, now: datetime) -> bool:
    return not (job.paused or job.archived) and job.next_slot is not None and now - job.next_slot > LATE


def stuck_runs(now: datetime) -> dict[int, datetime]:
    """By brief id, when its oldest such run was opened. A run that has an edition is judged by its delivery."""
    long_ago = now - RUN_TOO_LONG
    old = Run.objects.filter(due_at__isnull=False, created_at__lt=long_ago, job__archived=False, job__paused=False)
    stuck = old.exclude(job__resumed_at__gt=long_ago).exclude(Exists(Edition.objects.filter(run=OuterRef("pk"))))
    return dict(sorted(stuck.values_list("job", "created_at").order_by(), reverse=True))


def _schedule(job: Job, last: Run | None, missed: int, stuck_since: datetime | None, now: datetime) -> Schedule:
    upcoming = None if job.paused or job.archived else job.next_slot
    if upcoming and last and last.moment >= upcoming and job.kind == Job.PLAIN:  # only housekeeping moves its next slot
        upcoming = next(schedule.slots_after(job.schedule, job.shown_zone, last.moment))
    due = upcoming is not None and now - upcoming > LATE
    if not last:
        return Schedule(None, "", "", None, upcoming, due, missed, stuck_since)
    delay = last.created_at - last.moment
    if job.kind == Job.PLAIN and last.state == Run.State.MISSED:  # it was recorded late, and never began
        delay = timedelta()
    was_late = delay > LATE and last.moment > job.created_at and not last.note
    return Schedule(last.slot, last.state, last.note, delay if was_late else None, upcoming, due, missed, stuck_since)


def latest_editions(brief_ids: Sequence[int], count: int) -> dict[int, list[EditionStatus]]:
    # Finding the oldest to show walks a few steps of an index, where a window function would read every edition.
    newest = Edition.objects.filter(brief=OuterRef("pk")).order_by("-pk").values("pk")
    oldest = Coalesce(Subquery(newest[count - 1 : count]), 0)
    shown = Brief.objects.filter(pk__in=brief_ids, editions__pk__gte=oldest)
    ids = list(shown.order_by().values_list("editions", flat=True))
    posts = Post.objects.filter(edition__in=ids, part=Post.Part.POST).values_list("edition", "evidence", "link")
    proofs = {pk: (evidence, link) for pk, evidence, link in posts}
    rows = Edition.objects.filter(pk__in=ids).order_by("-pk")
    found = defaultdict(list)
    for brief_id, pk, slot, created_at, state in rows.values_list("brief", "pk", "run__slot", "created_at", "state"):
        found[brief_id].append(EditionStatus(pk, slot, created_at, state, *proofs.get(pk, ("", ""))))
    return found


def unsettled_of(brief_ids: Sequence[int]) -> dict[int, list[Unsettled]]:
    rows = Post.objects.filter(job__in=brief_ids, state__in=Effect.UNSETTLED).order_by("pk")
    found = defaultdict(list)
    for row in rows.exclude(WAITS_FOR_PARENT).values_list("job", "edition", "part", "state", "trouble"):
        found[row[0]].append(Unsettled(*row[1:]))
    return found


def describe(reviews: QuerySet[Review]) -> list[OpenReview]:
    rows = reviews.select_related("job", "gap__follow", "gap__bookmark__source", "gap__cursor").annotate(
        key=F("effect__key"),
        edition=F("effect__post__edition"),
        part=F("effect__post__part"),
        slot=Coalesce("effect__post__edition__run__slot", "effect__post__edition__run__created_at"),
    )
    tokens = seen.of_reviews(rows)
    live = RetryRequest.objects.live().filter(review__in=tokens).select_related("requested_by")
    retry = {row.pk: row.words.retry for row in rows}
    asked = {
        one.review_id: Asked(one.requested_by.username, "fold" if one.fold else retry[one.review_id], one.reason)
        for one in live
    }
    return [
        OpenReview(
            id=row.pk,
            kind=row.shown_kind,
            brief=row.job.slug if row.job.kind != Job.PLAIN else None,
            job=row.job.slug if row.job.kind == Job.PLAIN else None,
            key=row.key if row.job.kind == Job.PLAIN else None,
            source=_source_of(row.gap) if row.gap else "",
            cause=row.cause,
            opened_at=row.opened_at,
            seen=tokens[row.pk].token,
            request=asked.get(row.pk),
            start=row.gap.start if row.gap else None,
            end=row.gap.end if row.gap else None,
            edition=row.edition,
            part=row.part,
            slot=row.slot,
        )
        for row in rows
    ]


def _source_of(gap: Gap) -> str:
    return gap.follow.spelling if gap.follow and not gap.bookmark else gap.source_name
