"""Taking a stored effect one step on: send it, read it back, retry it, or keep watch for a second copy."""

from datetime import timedelta
from typing import Protocol

from ledger import clock
from ledger.backoff import backoff
from ledger.errors import Trouble
from ledger.models import Effect, Event
from ledger.transactions import locked
from reconciliation import approvals, attempts, effects, policy, reviews
from reconciliation.destination import AddressExpired, Destination
from reconciliation.models import Review

LONGEST_WAIT = timedelta(hours=1)

State = Effect.State


class Sender(Protocol):
    """What a job supplies in order to have its stored effects sent. Methods that ask a service raise `Trouble`."""

    def destination(self, effect: Effect) -> Destination: ...

    def objection(self, effect: Effect) -> str:
        """Why the effect may no longer be sent, or nothing. It is asked before each request."""

    def look(self, effect: Effect, *, before_sending: bool) -> None:
        """Search the destination, and record whatever is found there."""

    def withdraw(self, effect: Effect, cause: str) -> None:
        """Give up an effect that may no longer be sent. It is called under the job's lock."""


def deliver(effect_id: int, sender: Sender) -> None:
    """Safe to call at any time, from any number of workers."""
    effect = effects.load(effect_id)
    if effect.state == State.SENDING:
        attempts.expire(effect)
        effect = effects.load(effect_id)
    if effect.state == State.PENDING:
        _send(effect, sender)
        if (effect := effects.load(effect_id)).state != State.UNCERTAIN:
            return
    if effect.state in (State.UNCERTAIN, State.CONFIRMED, State.FOLDED, State.UNRECOVERABLE) and effect.due_at:
        _delete_extra_copies(effect, sender.destination(effect))
        _read_back(effect, sender)


def _send(effect: Effect, sender: Sender) -> None:
    destination, waits_for_parent = sender.destination(effect), effect.parent_id and not effect.parent_remote_id
    if waits_for_parent or policy.of(effect.job).is_on_hold(effect) or not _is_permitted(effect, sender):
        return
    try:
        sender.look(effect, before_sending=True)
    except AddressExpired as trouble:  # an effect cannot follow its parent to another address
        _withdraw(effect, trouble.cause, sender)
        return
    except Trouble as trouble:
        _hold_back(effect, trouble)
        return
    # These need no look of their own: nothing can be under an effect that was made just now.
    if attempts.attempt_once(effect, destination):
        for dependent in effects.dependents(effect.pk):
            if _is_permitted(dependent, sender):
                attempts.attempt_once(dependent, destination)


def _is_permitted(unsent: Effect, sender: Sender) -> bool:
    try:
        cause = sender.objection(unsent)
    except Trouble as trouble:
        _hold_back(unsent, trouble)
        return False
    if cause:
        _withdraw(unsent, cause, sender)
    return not cause


def _withdraw(seen: Effect, cause: str, sender: Sender) -> None:
    with locked(seen.job_id):
        if current := Effect.objects.filter(pk=seen.pk, state=seen.state).first():
            sender.withdraw(current, cause)


def _hold_back(seen: Effect, trouble: Trouble) -> None:
    with locked(seen.job_id):
        if current := Effect.objects.filter(pk=seen.pk, state=State.PENDING).first():
            attempts.hold_back(current, trouble)


def _read_back(effect: Effect, sender: Sender) -> None:
    retry, trouble = effect.state == State.UNCERTAIN and bool(approvals.approved_retry(effect)), None
    try:
        if retry and (cause := sender.objection(effect)):
            _withdraw(effect, cause, sender)
            retry = False
    except Trouble as unanswered:
        retry, trouble = False, unanswered
    try:
        sender.look(effect, before_sending=retry)
    except Trouble as failure:
        retry, trouble = False, failure
        if isinstance(failure, AddressExpired) and effect.state == State.UNCERTAIN:
            _withdraw(effect, failure.cause, sender)
    _plan_next_look(effect, trouble, sender.destination(effect).can_look)
    if retry:
        attempts.attempt_once(effect, sender.destination(effect))


def _plan_next_look(seen: Effect, trouble: Trouble | None, can_look: bool) -> None:
    """An uncertain effect stays due even where no look is possible, so that its requests are acted on and expire."""
    with locked(seen.job_id):
        effect, now = effects.load(seen.pk), clock.now()
        approvals.expire(effect)
        approvals.note_trouble(effect, trouble)
        if effect.state != seen.state or not effect.due_at:
            return
        if effect.state == State.UNCERTAIN and can_look:
            _note_look(effect, trouble)
        watched = effect.state == State.UNCERTAIN or (can_look and effect.watch_until and now < effect.watch_until)
        deleting = effect.copies.filter(delete_wanted=True, deleted_at__isnull=True).exists()
        wait = now + backoff(effect.tries, LONGEST_WAIT)
        effect.due_at = ((trouble and trouble.wait_until) or wait) if watched or deleting else None
        effect.looked_at, effect.tries = now if can_look and not trouble else effect.looked_at, effect.tries + 1
        effect.save()


def _note_look(effect: Effect, trouble: Trouble | None) -> None:
    """The first few fruitless looks go on the audit trail. After those, only one with a new result does."""
    words = policy.of(effect.job).words
    note = str(trouble or f"the {words.effect} was not found")
    if barred := effect.reviews.filter(closed_at=None).exclude(no_retry="").first():
        note += f"; it cannot be {words.retried}, because {barred.no_retry}"
    if effect.tries < 5 or note != effect.trouble:
        Event.record(effect.job_id, effect, "looked", reason=note)
    effect.trouble = note


def _delete_extra_copies(effect: Effect, destination: Destination) -> None:
    for copy in effect.copies.filter(delete_wanted=True, deleted_at__isnull=True):
        try:
            destination.delete(effect.address, copy.remote_id)
            copy.deleted_at, action, reason = clock.now(), "copy_deleted", ""
        except Trouble as trouble:
            if not trouble.lasting:
                return
            copy.delete_wanted, action, reason = False, "copy_not_deleted", str(trouble)
        with locked(effect.job_id):
            copy.save()
            Event.record(effect.job_id, effect, action, reason=reason, link=copy.link)
            if not copy.deleted_at:
                reviews.reopen(Review.Kind.DUPLICATE, effect, f"the extra copy was not deleted, because {reason}")
