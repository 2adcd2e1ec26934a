"""Takes an effect one step on: send it, read it back, repost it or keep watch for a second copy."""

from datetime import datetime, timedelta

from ledger import clock
from ledger.backoff import backoff
from ledger.errors import Trouble
from ledger.models import Brief, Effect, Event
from ledger.transactions import locked
from reconciliation import approvals, attempts, editions, effects, sightings
from reconciliation.destination import Destination, Destinations

STALE = timedelta(minutes=30)
MARGIN = timedelta(hours=1)
LONGEST_WAIT = timedelta(hours=1)

State = Effect.State
_LARGE = ("payload", "rows", "edition__coverage", "edition__rules")


def deliver(effect_id: int, destinations: Destinations) -> None:
    """Safe to call at any time, from any number of workers."""
    effect = _load(effect_id)
    destination = destinations(effect.target)
    if effect.state == State.SENDING:
        attempts.expire(effect)
        effect = _load(effect_id)
    if effect.state == State.PENDING:
        _send(effect, destination)
        if not Effect.objects.filter(pk=effect_id, state=State.UNCERTAIN).exists():
            return
        effect = _load(effect_id)
    if effect.state in (State.UNCERTAIN, State.CONFIRMED, State.FOLDED, State.UNRECOVERABLE) and effect.due_at:
        _delete_extra_copies(effect, destination)
        _read_back(effect, destination)


def _load(effect_id: int) -> Effect:
    return Effect.objects.select_related("brief", "edition__run").defer(*_LARGE).get(pk=effect_id)


def _send(effect: Effect, destination: Destination) -> None:
    if not _may_go(effect):
        return
    try:
        _look(effect, destination, _look_first_since(effect), before_sending=True)
    except Trouble as trouble:
        with locked(effect.brief_id):
            if current := Effect.objects.filter(pk=effect.pk, state=State.PENDING).first():
                attempts.hold_back(current, trouble)
        return
    # The look that a reply needs is for posts that a restore forgot, and a post made just now can have none.
    if attempts.attempt_once(effect, destination) and effect.part == Effect.Part.POST:
        for reply in Effect.objects.filter(edition=effect.edition_id, state=State.PENDING).only("brief", "state"):
            attempts.attempt_once(reply, destination)


def _may_go(effect: Effect) -> bool:
    if effect.part == Effect.Part.REPLY:
        return bool(effect.thread)
    if effect.brief.archived or (effect.brief.paused and effect.edition.run.slot):
        return False
    if effect.target != effect.brief.target:
        cause = "the destination changed"
    elif clock.now() - effect.edition.created_at > STALE:
        cause = "it was over 30 minutes old"
    else:
        return True
    with locked(effect.brief_id):
        if current := Effect.objects.filter(pk=effect.pk, state=State.PENDING).first():
            editions.replace(current, cause)
    return False


def _look_first_since(effect: Effect) -> datetime:
    """Far enough back to meet any post that a restored database has forgotten."""
    confirmed = effect.brief.editions.filter(state=State.CONFIRMED, is_foreign=False).select_related("run")
    last = confirmed.only("run").order_by("pk").last()
    return min(last.run.moment if last else effect.brief.created_at, effect.edition.run.moment) - MARGIN


def _look(effect: Effect, destination: Destination, since: datetime, *, before_sending: bool) -> None:
    known = effect.address
    if before_sending:
        effect.address = destination.resolve(effect.target, known, effect.brief.share_outside)
    found = destination.find(effect.address, effect.thread, since)
    if known and not found:
        return
    with locked(effect.brief_id):
        if not known:
            Effect.objects.filter(pk=effect.pk, address="").update(address=effect.address)
            Brief.objects.filter(pk=effect.brief_id, target=effect.target).update(address=effect.address)
        sightings.record(effect, found)


def _read_back(effect: Effect, destination: Destination) -> None:
    repost = effect.state == State.UNCERTAIN and approvals.approved_repost(effect)
    first = effect.attempts.first()
    since = (first.started_at if first else effect.edition.created_at) - MARGIN
    try:
        _look(effect, destination, since, before_sending=bool(repost))
    except Trouble as trouble:
        _plan_next_look(effect, trouble)
        return
    _plan_next_look(effect, None)
    if repost:
        attempts.attempt_once(effect, destination)


def _plan_next_look(seen: Effect, trouble: Trouble | None) -> None:
    with locked(seen.brief_id):
        effect, now = effects.load(seen.pk), clock.now()
        approvals.expire(effect)
        if effect.state != seen.state or not effect.due_at:
            return
        if effect.state == State.UNCERTAIN:
            # The first few looks tell the story; after that only a change does.
            note = str(trouble or "the post was not found")
            if effect.tries < 5 or note != effect.trouble:
                Event.record(effect.brief_id, effect, "looked", reason=note)
            effect.trouble = note
        watched = effect.state == State.UNCERTAIN or (effect.watch_until and now < effect.watch_until)
        deleting = effect.copies.filter(delete_wanted=True, deleted_at__isnull=True).exists()
        wait = now + backoff(effect.tries, LONGEST_WAIT)
        effect.due_at = ((trouble and trouble.wait_until) or wait) if watched or deleting else None
        effect.looked_at, effect.tries = effect.looked_at if trouble else now, effect.tries + 1
        effect.save()


def _delete_extra_copies(effect: Effect, destination: Destination) -> None:
    for copy in effect.copies.filter(delete_wanted=True, deleted_at__isnull=True):
        try:
            destination.delete(effect.address, copy.remote_id)
            copy.deleted_at, action, reason = clock.now(), "copy_deleted", ""
        except Trouble as trouble:
            if not trouble.lasting:
                return
            copy.delete_wanted, action, reason = False, "copy_not_deleted", str(trouble)
        with locked(effect.brief_id):
            copy.save()
            Event.record(effect.brief_id, effect, action, reason=reason, link=copy.link)
