"""Every change of an effect's state. Callers hold the job's lock, and pass an effect that they read under it.

From                 To              When
pending              sending         an attempt is committed
sending              pending         nothing was applied, for a passing cause
pending              skipped         its job decides to do nothing, until it offers the key again
skipped              as pending      its job offers the key again
pending, sending     rejected        nothing was applied, for a lasting cause
rejected             pending         a person retries it
pending, rejected    superseded      its job gives it up, and its entries are owed again
sending              uncertain       no answer settles the attempt
uncertain            sending         the team approved a retry, or the destination still honours the key
uncertain            folded          the team approved that its entries are owed again
uncertain, rejected  unrecoverable   a person writes it off, as they may a pending one that has a review
uncertain            confirmed       a person vouches for it
any                  confirmed       the destination answered, or a look found it
a person's verdict   pending         a late answer shows that no attempt was applied (or superseded, by policy)
"""

from datetime import datetime, timedelta

from django.db.models import QuerySet

from ledger import clock, cursors, entries, prepared, rows
from ledger.models import MACHINE, Actor, Attempt, Copy, Effect, Entry, Event
from reconciliation import policy, reviews
from reconciliation.models import RetryRequest, Review

State = Effect.State
WATCH = timedelta(days=7)
UNSENT = (State.PENDING, State.REJECTED)
_STANDING = (  # the columns that change along with the state
    *("state", "address", "trouble", "evidence", "remote_id", "link", "confirmed_at", "decided_by_id"),
    *("due_at", "tries", "looked_at", "watch_until", "review_at", "idempotent_until"),
)


def load(effect_id: int) -> Effect:
    """Without its payload, which is large, and which `move` must not write again."""
    if not (effect := rows.first(Effect, "id = %s", effect_id, along="job")):
        raise Effect.DoesNotExist(f"There is no effect {effect_id}.")
    return effect


def move(effect: Effect, state: str, by: Actor = MACHINE, reason: str = "") -> None:
    """Save the effect in this state."""
    changed, effect.state = effect.state != state, state
    kind = policy.of(effect.job)
    if kind.sends_itself:
        effect.due_at = None  # no worker takes it up
    rows.save(effect, *_STANDING)
    if not changed:
        return
    kind.moved(effect)
    if state != State.SENDING:  # the attempt records this move
        Event.record(effect.job_id, effect, state, by, reason)
    if state not in (State.UNCERTAIN, State.SENDING) and effect.watch_until:
        effect.retry_requests.filter(state=RetryRequest.State.LIVE).update(state=RetryRequest.State.VOID)


def doubt(effect: Effect, cause: str) -> None:
    """A request may have been applied. From here on only evidence or a person ends that."""
    effect.trouble, effect.tries, effect.due_at = cause, 0, clock.now()
    _watch(effect)
    move(effect, State.UNCERTAIN, reason=cause)
    reviews.open_for_effect(Review.Kind.UNCERTAIN, effect, cause)
    _end_rejection(effect, "a later try was not rejected")


def reject(effect: Effect, cause: str) -> None:
    effect.trouble, effect.due_at = cause, None
    move(effect, State.REJECTED, reason=cause)
    reviews.open_for_effect(Review.Kind.REJECTED, effect, cause)


def skip(effect: Effect, reason: str) -> None:
    if effect.review_at:
        _end_rejection(effect, f"the job skipped it: {reason}")
    effect.trouble = reason
    move(effect, State.SKIPPED, reason=reason)
    cursors.unpin(effect)


def saw_copy(effect: Effect, remote_id: str, link: str, evidence: Effect.Evidence) -> None:
    """The destination holds the effect, which beats anyone's word. The id is empty where the destination gives none."""
    if not effect.is_proven:
        effect.remote_id, effect.link = remote_id, link
        if not policy.of(effect.job).sends_itself:  # a plain job gets Copy rows only once there are two
            _keep_copy(effect, remote_id, link)
        _confirm(effect, evidence)
    elif _is_another_copy(effect, remote_id):
        _keep_copy(effect, effect.remote_id, effect.link)
        _keep_copy(effect, remote_id, link)
        reviews.open_for_effect(Review.Kind.DUPLICATE, effect, "the destination holds it more than once")


def _keep_copy(effect: Effect, remote_id: str, link: str) -> None:
    if remote_id:
        copy = Copy(effect=effect, remote_id=remote_id, link=link, seen_at=clock.now())
        Copy.objects.bulk_create([copy], ignore_conflicts=True)


def _is_another_copy(effect: Effect, remote_id: str) -> bool:
    if remote_id and (remote_id == effect.remote_id or effect.copies.filter(remote_id=remote_id).exists()):
        return False
    if not policy.of(effect.job).sends_itself:
        return True
    # A job's `send` and `find` may name one thing in two ways, or not at all, so the attempts must bear a copy out.
    if remote_id and effect.remote_id:
        return effect.attempts.exclude(outcome__in=Attempt.FAILED).count() > 1
    was_approved = effect.retry_requests.filter(state=RetryRequest.State.USED).exists()
    return was_approved and effect.attempts.filter(outcome=Attempt.Outcome.SUCCEEDED).count() > 1


def _confirm(effect: Effect, evidence: Effect.Evidence) -> None:
    was, was_in_doubt, now, kind = effect.state, bool(effect.watch_until), clock.now(), policy.of(effect.job)
    may_have_rejection = bool(effect.trouble) or not kind.sends_itself  # or its effects share one review
    if evidence == Effect.Evidence.REPORTED:
        found = f"the agent said that it was {kind.words.sent}"
    elif evidence == Effect.Evidence.READ_BACK:
        found = f"the {kind.words.effect} was found"
    else:
        found = "the destination answered with its id" if effect.remote_id else "the destination accepted it"
    effect.evidence, effect.confirmed_at, effect.decided_by, effect.trouble = evidence, now, None, ""
    if was_in_doubt and effect.attempts.filter(is_retry=True).exists():
        _watch(effect)
        effect.due_at, effect.tries = now + timedelta(minutes=1), 4
    else:
        effect.due_at = None  # one request cannot have made a second copy
    if was == State.CONFIRMED:
        Event.record(effect.job_id, effect, "found", reason=found)
    move(effect, State.CONFIRMED, reason=found)
    reported = 0 if kind.sends_itself else entries.report(effect)
    if was == State.FOLDED and reported < effect.entry_count and kind.may_have_repeated(effect):
        cause = f"it was {kind.words.sent} after all, and its items had been folded into a later {kind.words.batch}"
        reviews.open_for_effect(Review.Kind.DUPLICATE, effect, cause)
    if was_in_doubt:
        reviews.close(effect.reviews.filter(kind=Review.Kind.UNCERTAIN), Review.Resolution.EVIDENCE, found)
    if may_have_rejection:
        _end_rejection(effect, f"the {kind.words.effect} got through")
    if kind.sends_itself:
        cursors.unpin(effect)  # a person's word leaves its pins in place, since a late answer may take it back
    elif not effect.remote_id:
        _end_without_id(effect)
    elif not _release_dependents(effect.pk, effect.address, now):
        kind.settled(effect)


def attest(effect: Effect, by: Actor, reason: str) -> None:
    effect.evidence, effect.confirmed_at = Effect.Evidence.ATTESTED, clock.now()
    entries.report(effect)
    _end_on_a_word(effect, State.CONFIRMED, by, reason)


def fold(effect: Effect, by: Actor, reason: str) -> None:
    entries.release(effect)
    _end_on_a_word(effect, State.FOLDED, by, reason)


def write_off(effect: Effect, by: Actor, reason: str) -> None:
    assert by.user
    entries.write_off(effect.entries.filter(state=Entry.State.HELD), by.user)
    _end_on_a_word(effect, State.UNRECOVERABLE, by, reason)


def _end_on_a_word(effect: Effect, state: str, by: Actor, reason: str) -> None:
    if effect.state == State.UNCERTAIN:
        _watch(effect)
    else:
        effect.due_at = None
    effect.decided_by = by.user
    move(effect, state, by, reason)
    _end_without_id(effect)


def _end_without_id(effect: Effect) -> None:
    """What depends on the effect needed its id, so it can never be sent."""
    kind = policy.of(effect.job)
    for dependent in dependents(effect.pk):
        supersede(dependent, f"its {kind.words.effect} ended without an id")
    kind.settled(effect)


def take_back(effect: Effect) -> None:
    """Undo a person's word, since every attempt is now known to have failed."""
    was, kind = effect.state, policy.of(effect.job)
    settled = effect.entries.filter(state__in=[Entry.State.REPORTED, Entry.State.WRITTEN_OFF])
    for bookmark_id, pin in kind.pins_before(effect).items():
        settled.filter(bookmark=bookmark_id, carried=0).update(state=Entry.State.HELD, pin=pin, decided_by=None)
    settled.update(state=Entry.State.HELD, decided_by=None)
    effect.evidence, effect.confirmed_at, effect.decided_by = "", None, None
    if kind.remakes_effects:
        effect.state = State.PENDING
        supersede(effect, disproof(effect))
    else:
        effect.trouble = disproof(effect)
        move(effect, State.PENDING, reason=effect.trouble)
    kind.disproved(effect, was)


def disproof(effect: Effect) -> str:
    return f"a late answer showed that nothing was {policy.of(effect.job).words.sent}"


def supersede(effect: Effect, cause: str) -> None:
    """Give up an effect that was certainly never applied. Its entries are owed again."""
    assert effect.state in UNSENT
    effect.due_at = None
    move(effect, State.SUPERSEDED, reason=cause)
    entries.release(effect)
    if effect.parent_id:  # nothing takes its place by itself, so nothing would close its review
        later = f"its items go into a later {policy.of(effect.job).words.batch}"
        reviews.close(effect.reviews.all(), Review.Resolution.CAUSE_ENDED, later)
    for dependent in dependents(effect.pk):
        supersede(dependent, cause)


def _watch(effect: Effect) -> None:
    effect.watch_until = clock.now() + WATCH


def _waiting_for(effect_id: int) -> QuerySet[Effect]:
    return Effect.objects.filter(parent=effect_id, state=State.PENDING)


@prepared.query
def dependents(effect_id: int) -> QuerySet[Effect]:
    """The effects that wait for this one's id."""
    return _waiting_for(effect_id).defer("payload")


@prepared.update
def _release_dependents(effect_id: int, address: str, now: datetime) -> prepared.Update:
    return _waiting_for(effect_id), {"address": address, "due_at": now}


def _end_rejection(effect: Effect, reason: str) -> None:
    kind = Review.Kind.REJECTED
    subject = reviews.subject_of(kind, effect)
    if rows.first(Review, "kind = %s AND subject = %s AND closed_at IS NULL", kind.value, subject):
        rejections = Review.objects.filter(kind=kind, subject=subject, effect__lte=effect.pk)
        reviews.close(rejections, Review.Resolution.CAUSE_ENDED, reason)
