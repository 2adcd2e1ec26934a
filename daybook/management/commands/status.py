import json
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from django.core.management.base import CommandParser
from django.db.models import Q

from briefs.models import Brief
from daybook.management import status_text
from daybook.management.base import NEEDS_ATTENTION, DaybookCommand
from daybook.reports import offline
from daybook.reports.jobs import JobStatus, effect_counts, job_statuses, plain
from daybook.reports.positions import position_text
from daybook.reports.sources import SourceStatus
from daybook.reports.status import BriefStatus, OpenReview, Schedule, open_reviews, statuses
from daybook.reports.times import local
from ledger.models import Job
from reconciliation.models import Review
from reconciliation.seen import bookmark_token


class Command(DaybookCommand):
    help = "Show the schedule, coverage and delivery of each brief and job, and open reviews. It uses no network."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="print JSON, with the latest 20 editions of each brief")

    def handle(self, *args: Any, **options: Any) -> None:
        is_shown = Q(archived=False) | Q(pk__in=Review.objects.open().values("job"))
        briefs = statuses(Brief.objects.filter(is_shown), editions=20 if options["json"] else 1)
        jobs = job_statuses(list(plain(Job.objects.filter(is_shown))))
        ids = [status.job.pk for status in jobs]
        counts, asking = effect_counts(ids), open_reviews(ids)
        if options["json"]:
            reviews = [review for own in [*(status.reviews for status in briefs), *asking.values()] for review in own]
            document = {
                "briefs": [_brief(status) for status in briefs],
                "jobs": [_job(status, counts[status.job.pk]) for status in jobs],
                "reviews": [_review(review) for review in sorted(reviews, key=lambda review: review.id)],
            }
            self.stdout.write(json.dumps(document, default=_iso))
        else:
            told = [_job_in_words(status, counts[status.job.pk], asking[status.job.slug]) for status in jobs]
            names = offline.destination_names(Brief.objects.all())
            self.say("\n\n".join([*(_in_words(status, names) for status in briefs), *told]) or status_text.NO_JOBS)
        if any(status.needs_attention for status in briefs) or any(status.needs_attention for status in jobs):
            raise SystemExit(NEEDS_ATTENTION)


def _in_words(status: BriefStatus, names: dict[str, str]) -> str:
    brief, zone = status.brief, status.brief.shown_zone
    width = max((len(source.name) for source in status.sources), default=0)
    lines = [
        f"{brief}, to {status_text.one_line(offline.destination(brief, names))}",
        f"  Schedule  {status_text.schedule(status.schedule, brief)}",
        f"  Coverage  {status_text.coverage(status)}",
        *(
            f"    {source.name:{width}}  {source.state:10}  bookmark {local(source.bookmark, zone)}"
            f", cursor {local(source.cursor, zone)}{', archived' * source.is_archived}"
            + (f"  --seen {token}" if (token := _token(source)) else "")
            for source in status.sources
        ),
        f"  Delivery  {status_text.edition(status.editions[0], zone) if status.editions else 'no edition yet'}",
        *(f"  ! {line}" for line in status_text.troubles(status)),
    ]
    return "\n".join(lines + _reviews_in_words(status.reviews, brief))


def _job_in_words(status: JobStatus, counts: dict[str, int], reviews: list[OpenReview]) -> str:
    job, run = status.job, status.last_run
    ran = f"last run {local(run.started_at, job.shown_zone)} ({run.state})" if run else "no run yet"
    tally = ", ".join(f"{count:,} {state}" for state, count in counts.items() if count)
    width = max((len(source.name) for source in status.sources), default=0)
    lines = [
        f"{job}, a job",
        f"  Schedule  {status_text.schedule(status.schedule, job)}; {ran}",
        f"  Coverage  {status_text.coverage(status)}",
        *(
            f"    {source.name:{width}}  {source.state:10}  bookmark {position_text(source.bookmark)}"
            f", cursor {position_text(source.cursor)}  --seen {source.seen}"
            for source in status.sources
        ),
        f"  Delivery  {f'effects: {tally}' if tally else 'no effect yet'}",
        *(f"  ! {line}" for line in status_text.job_troubles(status)),
    ]
    return "\n".join(map(status_text.one_line, lines + _reviews_in_words(reviews, job)))


def _reviews_in_words(reviews: list[OpenReview], job: Job) -> list[str]:
    lines = []
    for review in reviews:
        subject = status_text.subject(review, job.shown_zone)
        lines += [f"  ! {status_text.review(review)}", f"    {subject}  --seen {review.seen}"]
    return lines


def _token(source: SourceStatus) -> str | None:
    return bookmark_token(source.bookmark_id, source.bookmark) if source.bookmark_id and source.bookmark else None


def _review(review: OpenReview) -> dict[str, Any]:
    return asdict(review) | {"source": review.source or None}


def _schedule(plan: Schedule) -> dict[str, Any]:
    return {
        "last_slot": plan.last_slot,
        "late_seconds": int(plan.late_by.total_seconds()) if plan.late_by else 0,
        "next_slot": plan.next_slot,
        "overdue": plan.is_overdue,
        "missed": plan.missed,
        "error": plan.fault or None,
    }


def _job(status: JobStatus, counts: dict[str, int]) -> dict[str, Any]:
    run = status.last_run
    return {
        "slug": status.job.slug,
        "archived": status.job.archived,
        "held": bool(status.job.held_since),
        "stops": status.stops,
        "schedule": _schedule(status.schedule),
        "last_run": run and {"started_at": run.started_at, "state": run.state, "error": run.note or None},
        "sources": [
            {
                "name": source.name,
                "state": source.state,
                "cursor": source.cursor,
                "bookmark": source.bookmark,
                "seen": source.seen,
                "error": source.error or None,
            }
            for source in status.sources
        ],
        "effects": counts,
    }


def _brief(status: BriefStatus) -> dict[str, Any]:
    return {
        "slug": status.brief.slug,
        "paused": status.brief.paused,
        "archived": status.brief.archived,
        "schedule": _schedule(status.schedule),
        "sources": [
            {
                "from": source.spelling,
                "name": source.name,
                "state": source.state,
                "archived": source.is_archived,
                "cursor": source.cursor,
                "bookmark": source.bookmark,
                "seen": _token(source),
                "error": ": ".join(filter(None, [source.error, source.advice])) or None,
            }
            for source in status.sources
        ],
        "editions": [
            vars(edition) | {"evidence": edition.evidence or None, "link": edition.link or None}
            for edition in status.editions
        ],
    }


def _iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")
