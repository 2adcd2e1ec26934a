"""Freezing an edition, and giving up ones that were never sent."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from ledger import clock, entries, keys, runs
from ledger.models import Brief, Edition, Effect, Event, Run
from ledger.transactions import locked
from reconciliation import approvals, effects, reviews
from reconciliation.models import Review


@dataclass(frozen=True)
class Part:
    name: Effect.Part
    payload: dict[str, Any]
    rows: list[Any]
    entry_ids: Sequence[int]


def make_way(run: Run) -> bool:
    """Supersede what is unsent, since this run's edition will say it. False if the run is over."""
    with locked(run.brief_id):
        if not Run.objects.filter(pk=run.pk, state=Run.State.READING).exists():
            return False
        # A reply that still waits for its post shares that post's fate.
        unsent = Effect.objects.filter(brief=run.brief_id, state__in=effects.UNSENT)
        for effect in unsent.exclude(part=Effect.Part.REPLY, thread=""):
            effects.supersede(effect, "a newer edition is being made")
    return True


def replace(post: Effect, cause: str) -> None:
    """Have a fresh edition made in place of this unsent one. The caller holds the lock."""
    effects.supersede(post, cause)
    runs.reopen(post.edition.run)


def withdraw(effect: Effect, cause: str) -> None:
    """The effect may no longer be sent. An unsent one is made again or dropped. The caller holds the lock."""
    if effect.state not in effects.UNSENT:
        approvals.forbid_repost(effect, cause)
    elif effect.part == Effect.Part.REPLY or effect.brief.archived:
        effects.supersede(effect, cause)
    else:
        replace(effect, cause)
    end_stranded_rejections(effect.brief)


def end_stranded_rejections(brief: Brief) -> None:
    """A superseded post's review waits for the edition that takes its place. Close it if none is coming."""
    coming = brief.runs.filter(state=Run.State.READING)
    if brief.archived or not (coming.filter(slot=None) if brief.paused else coming).exists():
        reason = "the post was dropped, and its items are owed to a later edition"
        reviews.close(_superseded_rejections(brief), Review.Resolution.CAUSE_ENDED, reason)


def _superseded_rejections(brief: Brief) -> QuerySet[Review]:
    kind, state = Review.Kind.REJECTED_POST, Effect.State.SUPERSEDED
    return Review.objects.open().filter(brief=brief, kind=kind, effect__state=state)


def overrule(effect: Effect) -> None:
    """A person settled the effect, and an answer now proves that it was never applied. The caller holds the lock."""
    edition, was_folded = effect.edition, effect.state == Effect.State.FOLDED
    pins = {span["bookmark"]: datetime.fromisoformat(span["before"]) for span in edition.coverage if "before" in span}
    effects.take_back(effect, pins)
    is_latest = not effect.brief.editions.filter(pk__gt=edition.pk).exists()
    if is_latest and effect.part == Effect.Part.POST and not was_folded and not effect.brief.archived:
        runs.reopen(edition.run)


def freeze(run: Run, parts: Sequence[Part], coverage: list[dict[str, Any]]) -> Edition | None:
    """Record the edition and hold its entries; no parts means a quiet one. None if its draft is out of date."""
    with locked(run.brief_id):
        brief, now = Brief.objects.get(pk=run.brief_id), clock.now()
        same_run = Run.objects.filter(pk=run.pk, state=Run.State.READING, started_at=run.started_at)
        if brief.target != run.brief.target or not same_run.update(state=Run.State.DONE, due_at=None):
            return None
        state = Edition.State.PENDING if parts else Edition.State.QUIET
        edition = Edition.objects.create(
            brief=brief, run=run, created_at=now, state=state, rules=run.brief.rules, coverage=coverage
        )
        rejections = _superseded_rejections(brief)
        for part in parts:
            is_post = part.name == Effect.Part.POST
            effect = Effect.objects.create(
                brief=brief,
                edition=edition,
                part=part.name,
                key=keys.make(run, part.name),
                target=brief.target,
                address=brief.address,
                payload=part.payload,
                rows=part.rows,
                entry_count=len(part.entry_ids),
                due_at=now if is_post else None,
            )
            if not entries.hold(effect, part.entry_ids):
                transaction.set_rollback(True)
                return None
            if is_post:
                rejections.update(effect=effect)
        if not parts:
            reviews.close(rejections, Review.Resolution.CAUSE_ENDED, "nothing is left to send")
            effects.note_bookmarks(edition.pk, brief.pk)
        Event.record(brief.pk, edition, "frozen" if parts else "quiet")
    return edition
