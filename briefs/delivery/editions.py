"""Freezing an edition, and giving up ones that were never sent."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from briefs.delivery import keys
from briefs.models import Brief, EarlyLook, Edition, Post
from ledger import bookmarks, clock, entries, prepared, runs
from ledger.models import WAITS_FOR_PARENT, Effect, Event, Job, Run
from ledger.transactions import locked, writing
from reconciliation import approvals, effects, reviews
from reconciliation.models import Review

OWN_SEND = timedelta(seconds=30)


@dataclass(frozen=True)
class Part:
    name: Post.Part
    payload: dict[str, Any]
    rows: list[Any]
    entry_ids: Sequence[int]


def make_way(run: Run) -> bool:
    """Supersede what is unsent, since this run's edition will say it. False if the run is over."""
    with locked(run.job_id):
        if not Run.objects.filter(pk=run.pk, state=Run.State.READING).exists():
            return False
        for effect in _unsent(run.job_id):
            effects.supersede(effect, "a newer edition is being made")
    return True


@prepared.query
def _unsent(brief_id: int) -> QuerySet[Effect]:
    """A reply that still waits for its post is kept or superseded with that post."""
    return Effect.objects.filter(job=brief_id, state__in=effects.UNSENT).exclude(WAITS_FOR_PARENT)


def replace(post: Post, cause: str) -> None:
    """Have a fresh edition made in place of this unsent one. The caller holds the lock."""
    effects.supersede(post, cause)
    runs.reopen(post.edition.run)


def withdraw(effect: Post, cause: str) -> None:
    """The effect may no longer be sent. An unsent one is made again or dropped. The caller holds the lock."""
    if effect.state not in effects.UNSENT:
        approvals.forbid_retry(effect, cause)
    elif effect.part == Post.Part.REPLY or effect.job.archived:
        effects.supersede(effect, cause)
    else:
        replace(effect, cause)
    end_stranded_rejections(effect.job)


def end_stranded_rejections(brief: Job) -> None:
    """A superseded post's review waits for the edition that takes its place. Close it if none is coming."""
    coming = brief.runs.filter(state=Run.State.READING)
    if brief.archived or not (coming.filter(slot=None) if brief.paused else coming).exists():
        reason = "the post was dropped, and its items are owed to a later edition"
        reviews.close(_superseded_rejections(brief.pk), Review.Resolution.CAUSE_ENDED, reason)


def _superseded_rejections(brief_id: int) -> QuerySet[Review]:
    kind, state = Review.Kind.REJECTED, Effect.State.SUPERSEDED
    return Review.objects.open().filter(job=brief_id, kind=kind, effect__state=state)


@prepared.update
def _pass_rejections_on(brief_id: int, post_id: int) -> prepared.Update:
    return _superseded_rejections(brief_id), {"effect": post_id}


def freeze(run: Run, drafted_for: Brief, parts: Sequence[Part], coverage: list[dict[str, Any]]) -> Edition | None:
    """Record the edition and hold its entries. The post is the first part, and no parts means a quiet edition.

    Returns None if the draft is out of date.
    """
    with locked(run.job_id):
        brief, now = Brief.objects.get(pk=run.job_id), clock.now()
        same_run = Run.objects.filter(pk=run.pk, state=Run.State.READING, started_at=run.started_at)
        if brief.target != drafted_for.target or not same_run.update(state=Run.State.DONE, due_at=None):
            return None
        state = Edition.State.PENDING if parts else Edition.State.QUIET
        edition = Edition.objects.create(
            brief=brief, run=run, created_at=now, state=state, rules=drafted_for.rules, coverage=coverage
        )
        # The run sends its own post. In a crowded slot, a worker that raced it would spend the allowance twice.
        due_at = now + OWN_SEND if EarlyLook.objects.filter(brief=brief).exists() else now
        post = None
        for part in parts:
            effect = Post.objects.create(
                job=brief,
                edition=edition,
                part=part.name,
                parent=post,
                key=keys.make(run, part.name),
                target=brief.target,
                address=brief.address,
                payload=part.payload,
                rows=part.rows,
                entry_count=len(part.entry_ids),
                due_at=None if post else due_at,
            )
            if not entries.hold(effect, part.entry_ids):
                transaction.set_rollback(True)
                return None
            post = post or effect
        if post:
            _pass_rejections_on(brief.pk, post.pk)
        else:
            reviews.close(_superseded_rejections(brief.pk), Review.Resolution.CAUSE_ENDED, "nothing is left to send")
            note_bookmarks(Edition.objects.filter(pk=edition.pk), brief.pk)
        Event.record(brief.pk, edition, "frozen" if parts else "quiet")
    return edition


def note_bookmarks(edition: QuerySet[Edition], brief_id: int) -> None:
    """Keep with a settled edition where it left the bookmarks."""
    edition.update(bookmarks_after={str(pk): time.isoformat() for pk, time in bookmarks.times(brief_id).items()})


def erase_unposted() -> None:
    """Editions keep what was posted, or may have been. A superseded one certainly was not."""
    if (unposted := Post.objects.filter(state=Effect.State.SUPERSEDED).exclude(rows=[])).exists():
        with writing():
            unposted.update(payload={}, rows=[])
