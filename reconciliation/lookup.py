"""What a look at the destination proves. Found proves posted; not found proves nothing."""

from collections.abc import Sequence
from datetime import datetime

from ledger import clock, entries, keys, runs
from ledger.models import Brief, Edition, Effect, Entry, Event, Run
from reconciliation import editions, effects, moves
from reconciliation.destination import Sighting

State = Effect.State


def record(looker: Effect, sightings: Sequence[Sighting]) -> None:
    """Take in the brief's posts that a look for this effect came across. The caller holds the lock."""
    brief, foreign = looker.brief, []
    for sighting in sorted(sightings, key=lambda sighting: sighting.at):
        key = keys.parse(sighting.key)
        if not key or key.slug != brief.slug:
            continue
        effect = Effect.objects.exclude(state=State.SUPERSEDED).filter(key=sighting.key).first()
        if effect and effect.address not in ("", looker.address):
            continue  # that key's effect went elsewhere, after a change of destination
        if effect and effect.state in effects.UNSENT:
            foreign.append(sighting.at)
            effect = _take_place_of(effect, looker, sighting, key)
        elif not effect and key.part == Effect.Part.POST:
            foreign.append(sighting.at)
            effect = _adopt(looker, sighting, key)
        if effect:
            effects.saw_copy(effect, sighting.remote_id, sighting.link, Effect.Evidence.READ_BACK)
    if foreign:
        moves.start_no_later_than(brief, min(foreign) - runs.FIRST_LOOKBACK)
        _mark_possibly_sent(brief, max(foreign))


def forgotten_until(brief_id: int) -> datetime | None:
    """When the latest post that the ledger did not know was made. What is older may have been in it."""
    foreign = Edition.objects.filter(brief=brief_id, state=State.CONFIRMED, is_foreign=True)
    return foreign.order_by("-created_at").values_list("created_at", flat=True).first()


def _take_place_of(effect: Effect, looker: Effect, sighting: Sighting, key: keys.Key) -> Effect:
    """Its key is there though it was never sent. What that post says is not known, so nothing counts as reported."""
    if effect.part == Effect.Part.REPLY:
        entries.release(effect)
        effect.entries.update(effect=None)
        return effect
    effects.supersede(effect, "its slot had been posted already")
    return _adopt(looker, sighting, key)


def _adopt(looker: Effect, sighting: Sighting, key: keys.Key) -> Effect:
    """A post that the ledger does not know: the database was restored. Its slot must not be posted again."""
    brief, now = looker.brief, clock.now()
    done = {"state": Run.State.DONE, "started_at": now}
    if key.is_extra:
        run, _ = Run.objects.get_or_create(brief=brief, slot=None, created_at=key.moment, defaults=done)
    else:
        run, _ = Run.objects.get_or_create(brief=brief, slot=key.moment, defaults=done | {"created_at": now})
    Run.objects.filter(pk=run.pk).update(state=Run.State.DONE, due_at=None, note="")
    run.editions.filter(state=State.QUIET).update(state=State.SUPERSEDED)
    edition = Edition.objects.create(brief=brief, run=run, created_at=sighting.at, state=State.PENDING, is_foreign=True)
    Event.record(brief.pk, edition, "adopted", reason="the destination holds a post that the ledger did not know")
    return Effect.objects.create(
        brief=brief, edition=edition, part=key.part, key=sighting.key, target=looker.target, address=looker.address
    )


def _mark_possibly_sent(brief: Brief, posted_at: datetime) -> None:
    # Editions frozen before this was known do not carry the warning.
    for post in brief.effects.filter(part=Effect.Part.POST, state__in=effects.UNSENT):
        editions.replace(post, "the database was restored since it was last sure what had been posted")
    owed = Entry.objects.filter(bookmark__brief=brief, state=Entry.State.OWED, carried=0)
    owed.filter(since__lte=posted_at).update(possibly_sent=True)
