import json
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from django.core.management.base import CommandParser
from django.db.models import Q

from briefs.models import Brief
from daybook.management import status_text
from daybook.management.base import NEEDS_ATTENTION, DaybookCommand
from daybook.reports.sources import SourceStatus
from daybook.reports.status import BriefStatus, statuses
from daybook.reports.times import local
from reconciliation.models import Review
from reconciliation.seen import bookmark_token


class Command(DaybookCommand):
    help = "Show the schedule, coverage and delivery of each brief, and the open reviews. It uses no network."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="print JSON, with the latest 20 editions of each brief")

    def handle(self, *args: Any, **options: Any) -> None:
        briefs = Brief.objects.filter(Q(archived=False) | Q(pk__in=Review.objects.open().values("job")))
        found = statuses(briefs, editions=20 if options["json"] else 1)
        if options["json"]:
            self.stdout.write(json.dumps(_document(found), default=_iso))
        else:
            self.say("\n\n".join(map(_in_words, found)) or status_text.NO_BRIEFS)
        if any(status.needs_attention for status in found):
            raise SystemExit(NEEDS_ATTENTION)


def _in_words(status: BriefStatus) -> str:
    brief, zone = status.brief, status.brief.shown_zone
    width = max((len(source.name) for source in status.sources), default=0)
    lines = [
        f"{brief}, to {brief.destination}",
        f"  Schedule  {status_text.schedule(status)}",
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
    for review in status.reviews:
        lines += [f"  ! {status_text.review(review)}", f"    {status_text.subject(review, zone)}  --seen {review.seen}"]
    return "\n".join(lines)


def _token(source: SourceStatus) -> str | None:
    return bookmark_token(source.bookmark_id, source.bookmark) if source.bookmark_id and source.bookmark else None


def _document(found: list[BriefStatus]) -> dict[str, Any]:
    reviews = sorted((review for status in found for review in status.reviews), key=lambda review: review.id)
    return {
        "briefs": [_brief(status) for status in found],
        "reviews": [asdict(review) | {"source": review.source or None} for review in reviews],
    }


def _brief(status: BriefStatus) -> dict[str, Any]:
    plan = status.schedule
    return {
        "slug": status.brief.slug,
        "paused": status.brief.paused,
        "archived": status.brief.archived,
        "schedule": {
            "last_slot": plan.last_slot,
            "late_seconds": int(plan.late_by.total_seconds()) if plan.late_by else 0,
            "next_slot": plan.next_slot,
            "overdue": plan.is_overdue,
            "missed": plan.missed,
            "error": plan.fault or None,
        },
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
