"""Every change to a brief, and the description from which it could be made again."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from typing import Any
from zoneinfo import ZoneInfo

from django.contrib.auth.models import User

from briefs.config.spec import SourceSpec, Spec
from briefs.delivery import editions, permission
from briefs.models import Brief
from ledger import bookmarks, clock, runs, schedule
from ledger.errors import Refused
from ledger.models import Actor, Event, Follow, Job, Team
from ledger.transactions import locked, writing
from reconciliation import gaps

_COLUMNS = ("title", "schedule", "timezone", "destination", "target", "rules")
_OPTIONS = ("repost_approvals", "share_outside", "paused", "archived")
_SOURCE_OPTIONS = ("include", "retention_days", "share_private")


def describe(brief: Brief) -> dict[str, Any]:
    """The brief in the file's shape, with dates as ISO text and without the keys that are at their default."""
    return {
        "slug": brief.slug,
        "title": brief.title,
        **({"team": brief.team.slug} if brief.team else {}),
        "schedule": brief.schedule,
        "timezone": brief.timezone,
        "destination": brief.destination,
        "sources": [_describe_source(follow) for follow in brief.follows.all() if follow.active],
        **_unusual(brief, Spec, _OPTIONS),
        **dict(sorted(brief.rules.items())),
    }


def _describe_source(follow: Follow) -> str | dict[str, Any]:
    options = _unusual(follow, SourceSpec, _SOURCE_OPTIONS) | dict(sorted(follow.options.items()))
    return {"from": follow.spelling, **options} if options else follow.spelling


def _unusual(row: Brief | Follow, defaults: type, names: Sequence[str]) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names if getattr(row, name) != getattr(defaults, name)}


def changed_keys(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    return [key for key in before | after if before.get(key) != after.get(key)]


def may_edit(user: User, brief: Brief) -> bool:
    """A person's own brief is for them alone to edit, and any other is for admins."""
    return brief.owner_id == user.pk if brief.owner_id else user.is_superuser


def require_kind(slug: str, kind: str) -> None:
    """A slug names one history for good, so it stays with its kind even when that is archived."""
    if other := Job.objects.filter(slug=slug).exclude(kind=kind).first():
        raise Refused(f"There is already a {other.kind} called {slug}, so this {kind} needs another slug.")


def save(spec: Spec, by: Actor, owner: User | None = None) -> Brief:
    """Create the brief, or make the one with this slug match. An owner takes the place of its team."""
    columns = {name: getattr(spec, name) for name in (*_COLUMNS, *_OPTIONS)}
    with writing():
        require_kind(spec.slug, Brief.KIND)
        now, team = clock.now(), None if owner else Team.objects.get_or_create(slug=spec.team)[0]
        at_birth = {"kind": Brief.KIND, "team": team, "created_at": now, "next_slot": _next_slot(spec, now)}
        brief, is_new = Brief.objects.get_or_create(slug=spec.slug, defaults=columns | at_birth | {"owner": owner})
        if is_new:
            _follow(brief, spec.sources)
            Event.record(brief.pk, brief, "created", by)
            return brief
        with _editing(brief, "edited", by):
            brief.team = team
            for name, value in columns.items():
                setattr(brief, name, value)
            _follow(brief, spec.sources)
    return brief


def set_paused(brief: Brief, paused: bool, by: Actor) -> None:
    with _editing(brief, "paused" if paused else "resumed", by):
        brief.paused = paused


def set_archived(brief: Brief, archived: bool, by: Actor) -> None:
    if brief.owner_id and not archived:  # what its owner may follow must be checked anew
        raise Refused("Only its owner can start it again, under My brief.")
    with _editing(brief, "archived" if archived else "unarchived", by):
        brief.archived = archived


def drop_sources(brief: Brief, targets: Collection[str], by: Actor) -> None:
    """A brief that is left with no source is archived."""
    with _editing(brief, "edited", by):
        brief.follows.filter(target__in=targets).update(active=False)
        bookmarks.match_to_follows(brief.pk)
        brief.archived |= not brief.follows.filter(active=True).exists()


def set_away(brief: Brief, until: date | None, by: Actor) -> None:
    """`until` is the reader's first day back. None ends the absence."""
    with _editing(brief, "away" if until else "back", by):
        if not (reader := brief.rules.get("reader")):
            raise Refused(f"{brief} has no reader who could be away. Pause it instead.")
        if until and until <= clock.now().astimezone(brief.zone).date():
            raise Refused("Choose a date after today.")
        reader = {key: value for key, value in reader.items() if key != "away_until"}
        brief.rules = brief.rules | {"reader": reader | ({"away_until": until.isoformat()} if until else {})}


@contextmanager
def _editing(brief: Brief, action: str, by: Actor) -> Iterator[None]:
    """Refresh the brief under its lock; afterwards save what the block changed, and do what follows from that."""
    with locked(brief.pk):
        brief.refresh_from_db()
        before, old_target, restricted = describe(brief), brief.target, permission.restricted(brief)
        yield
        changed, now = changed_keys(before, describe(brief)), clock.now()
        if not changed:
            return
        if "archived" in changed and not brief.archived:
            brief.next_slot = _next_slot(brief, now)
        elif "schedule" in changed or "timezone" in changed:
            brief.next_slot = _owed_slot(brief, now) if before.get("paused") else _next_slot(brief, now)
        if "paused" in changed and not brief.paused:
            brief.resumed_at = now
        if brief.target != old_target:
            brief.address = ""
        brief.save()
        if not {"sources", "destination", "archived"}.isdisjoint(changed):
            permission.withdraw_after_edit(brief, restricted)
        editions.end_stranded_rejections(brief)
        gaps.match_reviews_to_follows(brief.pk)
        Event.record(brief.pk, brief, action, by, changed=changed)


def _next_slot(brief: Brief | Spec, now: datetime) -> datetime:
    return next(schedule.slots_after(brief.schedule, ZoneInfo(brief.timezone), now))


def _owed_slot(brief: Brief, now: datetime) -> datetime:
    """The next slot of a paused brief with a new schedule. If one has passed, resuming must still catch up."""
    if brief.next_slot > now:
        return _next_slot(brief, now)
    return max(brief.next_slot, schedule.latest_slot(brief.schedule, brief.zone, now) or brief.next_slot)


def _follow(brief: Brief, sources: Sequence[SourceSpec]) -> None:
    """A follow that is taken out is kept, with its bookmarks, so that it catches up if it is put back."""
    start = clock.now() - runs.FIRST_LOOKBACK  # only a new follow gets this start
    follows = [Follow(job=brief, position=n, start=start, **source.columns) for n, source in enumerate(sources)]
    brief.follows.update(active=False)
    unshared = brief.follows.filter(share_private=False).exclude(options__has_key="share_with_model")
    unshared.update(shared_source=None)  # sharing one of these is a decision about the source that it means now
    Follow.objects.bulk_create(
        follows,
        update_conflicts=True,
        unique_fields=["job", "target"],
        update_fields=["spelling", "position", "active", "options", *_SOURCE_OPTIONS],
    )
    bookmarks.match_to_follows(brief.pk)
