"""Effects that a job offers and sends itself. Daybook only says whether to send, and records what came of it.

The states and the attempts are those of every other effect. Callers that change anything hold the job's lock.
"""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Exists, OuterRef, QuerySet

from ledger import clock, cursors, rows
from ledger.errors import Refused
from ledger.models import Attempt, Block, Effect, Event, Job
from reconciliation import approvals, attempts, effects, holds, reviews
from reconciliation.destination import Outcome, Unknown
from reconciliation.models import Review

PATIENCE = timedelta(days=1)  # how long an effect may be pending before a person is asked
LOOKS_ON_RECORD = 5

State = Effect.State


@dataclass(frozen=True)
class Look:
    """What `find` gave, after the key had had this many attempts."""

    attempts: int
    remote_id: str
    error: str
    is_word: bool  # an agent says that it saw the effect


@dataclass(frozen=True)
class Offer:
    key: str
    attempt: str  # the name for an attempt. Without one, nothing may be sent
    payload: object
    digest: str
    doubt_after: timedelta
    idempotent_for: timedelta | None
    can_look: bool
    look: Look | None


def find(job: Job, key: str) -> Effect | None:
    effect = rows.first(Effect, "job_id = %s AND key = %s AND NOT (state = 'superseded')", job.pk, key)
    if effect:
        effect.job = job
    return effect


def find_attempt(job: Job, name: str) -> Attempt | None:
    attempt = rows.first(Attempt, "job_id = %s AND name = %s", job.pk, name, along="effect")
    if attempt:
        attempt.effect.job = job
    return attempt


def count_attempts(effect: Effect | None) -> int:
    return rows.select("SELECT COUNT(*) FROM ledger_attempt WHERE effect_id = %s", effect.pk)[0][0] if effect else 0


def is_settled(effect: Effect) -> bool:
    """Whether no offer can change it. A skipped key holds no bookmark, but an offer overrides the skip."""
    return effect.state in (State.CONFIRMED, State.UNRECOVERABLE)


def needs_look(effect: Effect | None, offer: Offer) -> bool:
    """A look that found nothing says nothing about an attempt that was made after it."""
    if not offer.can_look or (effect and effect.state not in (State.PENDING, State.SKIPPED, State.UNCERTAIN)):
        return False
    look = offer.look
    return not look or not (look.remote_id or look.error or look.attempts == count_attempts(effect))


def take(job: Job, block: Block | None, effect: Effect | None, offer: Offer) -> tuple[Effect, bool]:
    """Record the offer of an unsettled key. True means that an attempt has begun, and that the caller must make it."""
    effect = effect or _create(job, offer.key, offer.payload, offer.digest)
    if offer.look and offer.look.remote_id:
        if effect.state in (State.PENDING, State.SKIPPED) and offer.digest != effect.digest:
            _replace_payload(effect, offer)  # the earlier one was never sent
        evidence = Effect.Evidence.REPORTED if offer.look.is_word else Effect.Evidence.READ_BACK
        effects.saw_copy(effect, offer.look.remote_id, "", evidence)
        return effect, False
    if block:
        cursors.pin(effect, block)
    if effect.state == State.SENDING:
        return effect, False
    if offer.digest != effect.digest or effect.erased_at:
        _replace_payload(effect, offer)
    if effect.state == State.UNCERTAIN:
        return effect, _send_again(effect, offer)
    return effect, effect.state != State.REJECTED and _send_first(effect, offer)


def _create(job: Job, key: str, payload: object, digest: str) -> Effect:
    stored = {} if payload is None else payload
    effect = rows.create(Effect, job_id=job.pk, key=key, payload=stored, digest=digest, offered_at=clock.now())
    effect.job = job
    return effect


def _replace_payload(effect: Effect, offer: Offer) -> None:
    """Reviewers must see what would be sent, and an approval covers only the payload that it was given for."""
    has_changed, effect.digest = offer.digest != effect.digest, offer.digest
    stored = {} if offer.payload is None else offer.payload
    Effect.objects.filter(pk=effect.pk).update(
        payload=stored, digest=offer.digest, offered_at=clock.now(), erased_at=None
    )
    if has_changed and effect.state == State.UNCERTAIN:
        Event.record(effect.job_id, effect, "payload_changed")
        approvals.stop_retry(effect, "the job has offered a different payload")


def _send_first(effect: Effect, offer: Offer) -> bool:
    now = clock.now()
    if effect.state == State.SKIPPED:
        effect.review_at = None
    if holds.is_stopped(effect.job_id):
        obstacle = holds.STOPPED  # a stopped job has three reviews already, so this effect gets none
    else:
        obstacle, effect.review_at = _obstacle(effect.job, offer), effect.review_at or now + PATIENCE
    if obstacle:
        effect.trouble = obstacle
        effects.move(effect, State.PENDING, reason=obstacle)
        return False
    # No earlier attempt is in doubt, so this is the one that may fix the window.
    effect.idempotent_until = now + offer.idempotent_for - offer.doubt_after if offer.idempotent_for else None
    attempts.start(effect, offer.doubt_after, name=offer.attempt)
    return True


def _send_again(effect: Effect, offer: Offer) -> bool:
    if offer.look:
        _note_look(effect, offer.look)
    approval = approvals.approved_retry(effect)
    if not offer.attempt or not (approval or _is_honoured(effect, offer)):
        return False
    obstacle = _obstacle(effect.job, offer)
    approvals.note_trouble(effect, obstacle)
    if not obstacle:
        attempts.start(effect, offer.doubt_after, approval, offer.attempt)
    return not obstacle


def _obstacle(job: Job, offer: Offer) -> str:
    if offer.look and offer.look.error:
        return f"looking for it failed: {offer.look.error}"
    if job.held_since and not offer.look:
        return holds.RESTORED
    if job.paused:
        return "the job is paused"
    return "" if offer.attempt else "it was offered with no attempt to send it"


def _is_honoured(effect: Effect, offer: Offer) -> bool:
    """Whether the destination will know the key until a request made now is over. A later offer only narrows that."""
    if not (effect.idempotent_until and offer.idempotent_for):
        return False
    doubtful = effect.attempts.filter(is_retry=False).latest("pk")
    promised = effect.idempotent_until + (doubtful.deadline - doubtful.started_at)
    forgotten_at = min(promised, doubtful.started_at + offer.idempotent_for)
    return clock.now() < min(effect.idempotent_until, forgotten_at - offer.doubt_after)


def _note_look(effect: Effect, look: Look) -> None:
    if effect.tries < LOOKS_ON_RECORD:
        note = f"looking for it failed: {look.error}" if look.error else "the effect was not found"
        Event.record(effect.job_id, effect, "looked", reason=note)
    effect.looked_at, effect.tries = effect.looked_at if look.error else clock.now(), effect.tries + 1
    rows.save(effect, "looked_at", "tries")


def may_still_send(attempt: Attempt, key: str) -> bool:
    """For an offer that is repeated because its answer was lost."""
    if attempt.effect.key != key:
        raise Refused(f"The attempt {attempt.name} was for another key. Give each attempt a new name.")
    is_awaited = attempt.outcome == Attempt.Outcome.IN_FLIGHT and attempt.effect.state == State.SENDING
    return is_awaited and clock.now() < attempt.deadline


def report(attempt: Attempt, outcome: Outcome, is_word: bool) -> None:
    """An attempt's first definite outcome stands, so a repeated report changes nothing."""
    if attempt.outcome == Attempt.Outcome.UNKNOWN and outcome == Unknown(attempt.detail):
        return
    if attempt.outcome in (Attempt.Outcome.IN_FLIGHT, Attempt.Outcome.UNKNOWN):
        evidence = Effect.Evidence.REPORTED if is_word else Effect.Evidence.RESPONSE
        attempts.record(attempt.effect, attempt, outcome, evidence)


def skip(job: Job, block: Block | None, key: str, reason: str) -> Effect:
    effect = find(job, key) or _create(job, key, None, "")
    if effect.state == State.PENDING:
        effects.skip(effect, reason)
    elif block and effect.state in Effect.UNSETTLED:
        cursors.pin(effect, block)
    return effect


def unasked(pending: QuerySet[Effect]) -> QuerySet[Effect]:
    """The effects that wait with no review, but for those that were only held back after three doubts in a row."""
    has_review = Exists(Review.objects.open().filter(effect=OuterRef("pk")))
    return pending.filter(~has_review, state=State.PENDING, review_at__isnull=False)


def ask_about(pending: QuerySet[Effect], cause: str) -> None:
    """Open a review for each. It stays pending, so it is still sent if it is offered."""
    for effect in unasked(pending).select_related("job").defer("payload"):
        reviews.open_for_effect(Review.Kind.REJECTED, effect, f"{cause} ({effect.trouble})")
