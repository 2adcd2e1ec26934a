"""Every change of an effect's state. Callers hold the brief's lock, and pass an effect read under it."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from django.db.models import QuerySet

from ledger import bookmarks, clock, entries
from ledger.models import MACHINE, Actor, Copy, Edition, Effect, Entry, Event
from reconciliation import reviews
from reconciliation.models import RepostRequest, Review

State = Effect.State
WATCH = timedelta(days=7)
UNSENT = (State.PENDING, State.REJECTED)


def load(effect_id: int) -> Effect:
    """Without its frozen text, which is large, and which `move` must not write again."""
    return Effect.objects.defer("payload", "rows").get(pk=effect_id)


def move(effect: Effect, state: str, by: Actor = MACHINE, reason: str = "") -> None:
    """Save the effect in this state."""
    changed, effect.state = effect.state != state, state
    effect.save()
    if not changed:
        return
    if effect.part == Effect.Part.POST:
        Edition.objects.filter(pk=effect.edition_id).update(state=state)
    if state != State.SENDING:  # its attempt is the record of that
        Event.record(effect.brief_id, effect, state, by, reason)
    if state not in (State.UNCERTAIN, State.SENDING) and effect.watch_until:
        effect.repost_requests.filter(state=RepostRequest.State.LIVE).update(state=RepostRequest.State.VOID)


def doubt(effect: Effect, cause: str) -> None:
    """A request may have been applied. From here on only evidence or a person ends that."""
    effect.trouble, effect.tries, effect.due_at = cause, 0, clock.now()
    _watch(effect)
    move(effect, State.UNCERTAIN, reason=cause)
    reviews.open_for_effect(Review.Kind.UNCERTAIN_POST, effect, cause)
    _end_rejection(effect, "a later try was not rejected")


def reject(effect: Effect, cause: str) -> None:
    effect.trouble, effect.due_at = cause, None
    move(effect, State.REJECTED, reason=cause)
    reviews.open_for_effect(Review.Kind.REJECTED_POST, effect, cause)


def saw_copy(effect: Effect, remote_id: str, link: str, evidence: Effect.Evidence) -> None:
    """The destination holds this post. That beats anyone's word."""
    if is_new := not (effect.remote_id and effect.copies.filter(remote_id=remote_id).exists()):
        Copy.objects.create(effect=effect, remote_id=remote_id, link=link, seen_at=clock.now())
    if not effect.remote_id:
        effect.remote_id, effect.link = remote_id, link
        _confirm(effect, evidence)
    elif is_new:
        reviews.open_for_effect(Review.Kind.DUPLICATE_POST, effect, "the destination holds it more than once")


def _confirm(effect: Effect, evidence: Effect.Evidence) -> None:
    was, was_in_doubt, now = effect.state, bool(effect.watch_until), clock.now()
    found = "the destination answered with its id" if evidence == Effect.Evidence.RESPONSE else "the post was found"
    effect.evidence, effect.confirmed_at, effect.decided_by, effect.trouble = evidence, now, None, ""
    if was_in_doubt and effect.attempts.filter(is_repost=True).exists():
        _watch(effect)
        effect.due_at, effect.tries = now + timedelta(minutes=1), 4
    else:
        effect.due_at = None  # one request cannot have made a second copy
    if was == State.CONFIRMED:
        Event.record(effect.brief_id, effect, "found", reason=found)
    move(effect, State.CONFIRMED, reason=found)
    reported = entries.report(effect)
    later = Edition.objects.filter(brief=effect.brief_id, pk__gt=effect.edition_id)
    if was == State.FOLDED and reported < effect.entry_count and later.exists():
        cause = "it was posted after all, and its items had been folded into a later edition"
        reviews.open_for_effect(Review.Kind.DUPLICATE_POST, effect, cause)
    if was_in_doubt:
        reviews.close(effect.reviews.filter(kind=Review.Kind.UNCERTAIN_POST), Review.Resolution.EVIDENCE, found)
    _end_rejection(effect, "an edition got through")
    if not _replies(effect).update(address=effect.address, thread=effect.remote_id, due_at=now):
        note_bookmarks(effect.edition_id, effect.brief_id)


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
    for reply in _replies(effect):
        supersede(reply, "its post ended without an id")
    note_bookmarks(effect.edition_id, effect.brief_id)


def take_back(effect: Effect, pins: Mapping[int, datetime]) -> None:
    """Undo a person's word, since nothing was posted. `pins` says, by id, where each bookmark must wait again."""
    settled = effect.entries.filter(state__in=[Entry.State.REPORTED, Entry.State.WRITTEN_OFF])
    for bookmark_id, pin in pins.items():
        settled.filter(bookmark=bookmark_id, carried=0).update(state=Entry.State.HELD, pin=pin, decided_by=None)
    settled.update(state=Entry.State.HELD, decided_by=None)
    effect.state, effect.evidence, effect.confirmed_at, effect.decided_by = State.PENDING, "", None, None
    supersede(effect, "a late answer showed that nothing was posted")


def supersede(effect: Effect, cause: str) -> None:
    """Give up an effect that was certainly never applied. Its entries are owed again."""
    assert effect.state in UNSENT
    effect.due_at = None
    move(effect, State.SUPERSEDED, reason=cause)
    entries.release(effect)
    if effect.part == Effect.Part.REPLY:
        reviews.close(effect.reviews.all(), Review.Resolution.CAUSE_ENDED, "its lines go into a later edition")
    for reply in _replies(effect):
        supersede(reply, cause)


def note_bookmarks(edition_id: int, brief_id: int) -> None:
    after = {str(pk): time.isoformat() for pk, time in bookmarks.times(brief_id).items()}
    Edition.objects.filter(pk=edition_id).update(bookmarks_after=after)


def _watch(effect: Effect) -> None:
    effect.watch_until = clock.now() + WATCH


def _replies(effect: Effect) -> QuerySet[Effect]:
    """The reply that waits for this post."""
    if effect.part != Effect.Part.POST:
        return Effect.objects.none()
    return Effect.objects.filter(edition=effect.edition_id, part=Effect.Part.REPLY, state=State.PENDING, thread="")


def _end_rejection(effect: Effect, reason: str) -> None:
    kind = Review.Kind.REJECTED_POST
    rejections = Review.objects.filter(kind=kind, subject=reviews.subject_of(kind, effect), effect__lte=effect.pk)
    reviews.close(rejections, Review.Resolution.CAUSE_ENDED, reason)
