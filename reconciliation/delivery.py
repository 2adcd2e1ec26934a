"""Takes an effect one step on: send it, read it back, repost it or keep watch for a second copy."""

from collections.abc import Callable
from datetime import datetime, timedelta

from ledger import clock
from ledger.backoff import backoff
from ledger.errors import Trouble
from ledger.models import Brief, Effect, Event
from ledger.transactions import locked
from reconciliation import approvals, attempts, editions, effects, lookup, reviews
from reconciliation.destination import AddressExpired, Destination, Destinations, find_at
from reconciliation.models import Review

STALE = timedelta(minutes=30)
MARGIN = timedelta(hours=1)
LONGEST_WAIT = timedelta(hours=1)

State = Effect.State
_LARGE = ("payload", "rows", "edition__coverage", "edition__rules")

# Asked before each request: why this effect may no longer be sent, or nothing. It raises `Trouble` if it cannot tell.
Objection = Callable[[Effect], str]


def deliver(effect_id: int, destinations: Destinations, objection: Objection) -> None:
    """Safe to call at any time, from any number of workers."""
    effect = _load(effect_id)
    destination = destinations(effect.target)
    if effect.state == State.SENDING:
        attempts.expire(effect)
        effect = _load(effect_id)
    if effect.state == State.PENDING:
        _send(effect, destination, objection)
        if not Effect.objects.filter(pk=effect_id, state=State.UNCERTAIN).exists():
            return
        effect = _load(effect_id)
    if effect.state in (State.UNCERTAIN, State.CONFIRMED, State.FOLDED, State.UNRECOVERABLE) and effect.due_at:
        _delete_extra_copies(effect, destination)
        _read_back(effect, destination, objection)


def _load(effect_id: int) -> Effect:
    return Effect.objects.select_related("brief", "edition__run").defer(*_LARGE).get(pk=effect_id)


def _send(effect: Effect, destination: Destination, objection: Objection) -> None:
    if not _is_ready(effect) or not _is_permitted(effect, objection):
        return
    try:
        _look(effect, destination, _look_first_since(effect), before_sending=True)
    except AddressExpired as trouble:  # a reply cannot follow its post to another address
        _withdraw(effect, trouble.cause)
        return
    except Trouble as trouble:
        _hold_back(effect, trouble)
        return
    # The look that a reply needs is for posts that a restore forgot, and a post made just now can have none.
    if attempts.attempt_once(effect, destination) and effect.part == Effect.Part.POST:
        for reply in Effect.objects.filter(edition=effect.edition_id, state=State.PENDING).defer("payload", "rows"):
            if _is_permitted(reply, objection):
                attempts.attempt_once(reply, destination)


def _is_ready(effect: Effect) -> bool:
    if effect.part == Effect.Part.REPLY:
        return bool(effect.thread)
    if effect.waits_for_resume:
        return False
    if is_stale := clock.now() - effect.edition.created_at > STALE:
        _withdraw(effect, "it was over 30 minutes old")
    return not is_stale


def _is_permitted(unsent: Effect, objection: Objection) -> bool:
    try:
        cause = objection(unsent)
    except Trouble as trouble:
        _hold_back(unsent, trouble)
        return False
    if cause:
        _withdraw(unsent, cause)
    return not cause


def _withdraw(seen: Effect, cause: str) -> None:
    with locked(seen.brief_id):
        if current := Effect.objects.filter(pk=seen.pk, state=seen.state).first():
            editions.withdraw(current, cause)


def _hold_back(seen: Effect, trouble: Trouble) -> None:
    with locked(seen.brief_id):
        if current := Effect.objects.filter(pk=seen.pk, state=State.PENDING).first():
            attempts.hold_back(current, trouble)


def _look_first_since(effect: Effect) -> datetime:
    """Far enough back to meet any post that a restored database has forgotten."""
    confirmed = effect.brief.editions.filter(state=State.CONFIRMED, is_foreign=False).select_related("run")
    last = confirmed.only("run").order_by("pk").last()
    return min(last.run.moment if last else effect.brief.created_at, effect.edition.run.moment) - MARGIN


def _look(effect: Effect, destination: Destination, since: datetime, *, before_sending: bool) -> None:
    known, share_outside = effect.address, effect.brief.share_outside
    if effect.state == State.PENDING and effect.part == Effect.Part.POST:
        effect.address, found = find_at(destination, effect.target, known, share_outside, since)
    else:
        if before_sending:
            destination.resolve(effect.target, known, share_outside)
        found = destination.find(known, effect.thread, since)
    if effect.address == known and not found:
        return
    with locked(effect.brief_id):
        if effect.address != known:
            Effect.objects.filter(pk=effect.pk, address=known, state=State.PENDING).update(address=effect.address)
            Brief.objects.filter(pk=effect.brief_id, target=effect.target).update(address=effect.address)
        lookup.record(effect, found)


def _read_back(effect: Effect, destination: Destination, objection: Objection) -> None:
    repost = effect.state == State.UNCERTAIN and bool(approvals.approved_repost(effect))
    first, trouble = effect.attempts.first(), None
    since = (first.started_at if first else effect.edition.created_at) - MARGIN
    try:
        if repost and (cause := objection(effect)):
            _withdraw(effect, cause)
            repost = False
    except Trouble as unanswered:
        repost, trouble = False, unanswered
    try:
        _look(effect, destination, since, before_sending=repost)
    except Trouble as failure:
        repost, trouble = False, failure
        if isinstance(failure, AddressExpired) and effect.state == State.UNCERTAIN:
            _withdraw(effect, failure.cause)
    _plan_next_look(effect, trouble)
    if repost:
        attempts.attempt_once(effect, destination)


def _plan_next_look(seen: Effect, trouble: Trouble | None) -> None:
    with locked(seen.brief_id):
        effect, now = effects.load(seen.pk), clock.now()
        approvals.expire(effect)
        approvals.note_trouble(effect, trouble)
        if effect.state != seen.state or not effect.due_at:
            return
        if effect.state == State.UNCERTAIN:
            # The first few looks tell the story; after that only a change does.
            note = str(trouble or "the post was not found")
            if barred := effect.reviews.filter(closed_at=None).exclude(no_repost="").first():
                note += f"; it cannot be reposted, because {barred.no_repost}"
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
            if not copy.deleted_at:
                reviews.reopen(Review.Kind.DUPLICATE_POST, effect, f"the extra copy was not deleted, because {reason}")
