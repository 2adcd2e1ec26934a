"""What a look at the destination proves. Found proves posted; not found proves nothing."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import QuerySet, Subquery

from briefs.connectors import Connectors
from briefs.delivery import early_looks, editions, keys, restores
from briefs.models import Brief, Edition, Post
from ledger import clock, entries, prepared, runs
from ledger.models import Effect, Entry, Event, Run
from ledger.transactions import locked
from reconciliation import bookmark_moves, effects
from reconciliation.destination import FoundCopy, find_at

State = Effect.State


def look(post: Post, connectors: Connectors, *, before_sending: bool) -> None:
    """Search the destination for the brief's posts, and record them. Before sending, also check that it may be used."""
    brief, known, destination = post.edition.brief, post.address, connectors.destination(post.target)
    if before_sending and early_looks.spend(post, connectors):
        destination.resolve(post.target, known, brief.share_outside)
        return
    if post.state == State.PENDING:
        since = early_looks.last_sure_of_the_destination(brief, post.edition.run.moment)
    else:
        since = _first_attempt(post) - early_looks.MARGIN
    if post.state == State.PENDING and not post.parent_id:
        post.address, found = find_at(destination, post.target, known, brief.share_outside, since)
    else:
        if before_sending:
            destination.resolve(post.target, known, brief.share_outside)
        found = destination.find(known, post.parent_remote_id, since)
    if post.address != known or found:
        with locked(brief.pk):
            if post.address != known:
                Effect.objects.filter(pk=post.pk, address=known, state=State.PENDING).update(address=post.address)
                Brief.objects.filter(pk=brief.pk, target=post.target).update(address=post.address)
            record(post, found)
    if post.state == State.PENDING and not destination.can_look:
        restores.doubt_if_forgotten(post)


def _first_attempt(post: Post) -> datetime:
    first = post.attempts.first()
    return first.started_at if first else post.edition.created_at


def record(looker: Post, copies: Sequence[FoundCopy]) -> None:
    """Take in the brief's posts that a look for this effect came across. The caller holds the lock."""
    brief, foreign = looker.edition.brief, []
    for copy in sorted(copies, key=lambda copy: copy.at):
        key = keys.parse(copy.key)
        if not key or key.slug != brief.slug:
            continue
        effect = brief.posts.exclude(state=State.SUPERSEDED).filter(key=copy.key).first()
        if effect and effect.address not in ("", looker.address):
            continue  # that key's effect went elsewhere, after a change of destination
        if effect and effect.state in effects.UNSENT:
            foreign.append(copy.at)
            effect = _take_place_of(effect, looker, copy, key)
        elif not effect and key.part == Post.Part.POST:
            foreign.append(copy.at)
            effect = _adopt(looker, copy, key)
        if effect:
            effects.saw_copy(effect, copy.remote_id, copy.link, Effect.Evidence.READ_BACK)
    if foreign:
        bookmark_moves.start_no_later_than(brief, min(foreign) - runs.FIRST_LOOKBACK)
        _mark_possibly_sent(brief, max(foreign))


def forgotten_until(brief_id: int) -> datetime | None:
    """When the latest post that the ledger forgot was made, or may have been. What is older may have been in it."""
    [moments] = _restore_and_latest_foreign_post(brief_id)
    return max(filter(None, moments), default=None)


@prepared.query
def _restore_and_latest_foreign_post(brief_id: int) -> QuerySet[Brief, tuple[datetime | None, datetime | None]]:
    foreign = Edition.objects.filter(brief=brief_id, state=State.CONFIRMED, is_foreign=True)
    latest = Subquery(foreign.order_by("-created_at").values("created_at")[:1])
    return Brief.objects.filter(pk=brief_id).values_list("restored_at", latest)


def _take_place_of(effect: Post, looker: Post, copy: FoundCopy, key: keys.Key) -> Post:
    """The key of an unsent post is at the destination. That copy's text is unknown, so nothing counts as reported."""
    if effect.part == Post.Part.REPLY:
        entries.release(effect)
        effect.entries.update(effect=None)
        return effect
    effects.supersede(effect, "its slot had been posted already")
    return _adopt(looker, copy, key)


def _adopt(looker: Post, copy: FoundCopy, key: keys.Key) -> Post:
    """A post that the ledger does not know: the database was restored. Its slot must not be posted again."""
    brief, now = looker.edition.brief, clock.now()
    done = {"state": Run.State.DONE, "started_at": now}
    if key.is_extra:
        run, _ = Run.objects.get_or_create(job=brief, slot=None, created_at=key.moment, defaults=done)
    else:
        run, _ = Run.objects.get_or_create(job=brief, slot=key.moment, defaults=done | {"created_at": now})
    Run.objects.filter(pk=run.pk).update(state=Run.State.DONE, due_at=None, note="")
    run.editions.filter(state=Edition.State.QUIET).update(state=State.SUPERSEDED)
    edition = Edition.objects.create(brief=brief, run=run, created_at=copy.at, state=State.PENDING, is_foreign=True)
    Event.record(brief.pk, edition, "adopted", reason="the destination holds a post that the ledger did not know")
    return Post.objects.create(
        job=brief, edition=edition, part=key.part, key=copy.key, target=looker.target, address=looker.address
    )


def _mark_possibly_sent(brief: Brief, posted_at: datetime) -> None:
    # Editions frozen before this was known do not carry the warning.
    for post in brief.posts.filter(part=Post.Part.POST, state__in=effects.UNSENT):
        editions.replace(post, "the database was restored since it was last sure what had been posted")
    owed = Entry.objects.filter(bookmark__job=brief, state=Entry.State.OWED, carried=0)
    owed.filter(since__lte=posted_at).update(possibly_sent=True)
