"""One request for an effect: committed before it is made, and its outcome committed after."""

from datetime import timedelta
from typing import Any

from django.db.models import QuerySet

from ledger import clock, prepared, rows
from ledger.backoff import backoff
from ledger.errors import Trouble
from ledger.models import Attempt, Effect
from ledger.transactions import locked
from reconciliation import approvals, effects, policy, reviews
from reconciliation.destination import Destination, NotApplied, Outcome, Sent, Unknown
from reconciliation.models import RetryRequest, Review

DEADLINE = timedelta(seconds=60)
LAST_START = timedelta(seconds=20)  # after which a request might still be running at the deadline
LONGEST_RETRY = timedelta(minutes=5)

State = Effect.State


def attempt_once(effect: Effect, destination: Destination) -> bool:
    """Send the effect if it is pending or its retry is approved. True if this request is known to have made it."""
    if not (attempt := begin(effect)):
        return False
    [(state, address, parent, payload)] = _request(effect.pk)
    if state == State.SENDING and clock.now() < attempt.started_at + LAST_START:
        outcome = destination.send(address, parent or "", payload)
    else:
        outcome = NotApplied(Trouble("the worker was overtaken before it made the request"))
    finish(attempt, outcome)
    return isinstance(outcome, Sent)


@prepared.query
def _request(effect_id: int) -> QuerySet[Effect, tuple[str, str, str | None, Any]]:
    return Effect.objects.filter(pk=effect_id).values_list("state", "address", "parent__remote_id", "payload")


def begin(seen: Effect) -> Attempt | None:
    with locked(seen.job_id):
        effect = effects.load(seen.pk)
        approval = approvals.approved_retry(effect) if effect.state == State.UNCERTAIN else None
        if effect.state != seen.state or not (approval or effect.state == State.PENDING):
            return None
        return start(effect, DEADLINE, approval)


def start(effect: Effect, doubt_after: timedelta, approval: RetryRequest | None = None, name: str = "") -> Attempt:
    """The caller holds the lock, and commits before the request is made."""
    now = clock.now()
    attempt = rows.create(
        Attempt,
        effect_id=effect.pk,
        job_id=effect.job_id if name else None,
        name=name,
        is_retry=effect.state == State.UNCERTAIN,
        started_at=now,
        deadline=now + doubt_after,
    )
    if approval:
        approval.state, approval.attempt = RetryRequest.State.USED, attempt
        approval.save()
    attempt.effect, effect.due_at = effect, attempt.deadline
    effects.move(effect, State.SENDING)
    return attempt


def finish(attempt: Attempt, outcome: Outcome) -> None:
    """Record an answer, however late it comes."""
    with locked(attempt.effect.job_id):
        record(effects.load(attempt.effect_id), attempt, outcome)


def record(
    effect: Effect, attempt: Attempt, outcome: Outcome, evidence: Effect.Evidence = Effect.Evidence.RESPONSE
) -> None:
    """The caller holds the lock, and read the effect under it."""
    attempt.finished_at = clock.now()
    match outcome:
        case Sent(remote_id, link):
            _save(attempt, Attempt.Outcome.SUCCEEDED, remote_id)
            effects.saw_copy(effect, remote_id, link, evidence)
        case Unknown(detail):
            _save(attempt, Attempt.Outcome.UNKNOWN, detail)
            if _waits_on_nothing(effect):
                effects.doubt(effect, detail)
        case NotApplied(trouble):
            _save(attempt, Attempt.Outcome.REJECTED if trouble.lasting else Attempt.Outcome.NOT_APPLIED, trouble)
            if _waits_on_nothing(effect):
                _not_applied(effect, attempt, trouble)
            elif _disproves_a_word(effect):
                effects.take_back(effect)


def expire(effect: Effect) -> None:
    """An attempt that is silent at its deadline may have been applied."""
    sender = "job" if policy.of(effect.job).sends_itself else "worker"
    with locked(effect.job_id):
        for attempt in effect.attempts.filter(outcome=Attempt.Outcome.IN_FLIGHT, deadline__lte=clock.now()):
            finish(attempt, Unknown(f"the {sender} stopped before it recorded an answer"))


def presume(seen: Effect, cause: str) -> None:
    """A pending effect may have been sent by a request that the ledger has forgotten. Record that as its attempt."""
    with locked(seen.job_id):
        if attempt := begin(seen):
            finish(attempt, Unknown(cause))


def hold_back(effect: Effect, trouble: Trouble) -> None:
    """Nothing was sent, or what was sent was certainly not applied. The caller holds the lock."""
    if trouble.lasting:
        effects.reject(effect, str(trouble))
    else:
        _wait(effect, trouble)
        effects.move(effect, State.PENDING, reason=str(trouble))


def _not_applied(effect: Effect, attempt: Attempt, trouble: Trouble) -> None:
    if effect.attempts.filter(outcome=Attempt.Outcome.UNKNOWN).exists():
        approvals.give_back(attempt)
        approvals.note_trouble(effect, trouble)
        _wait(effect, trouble)
        effects.move(effect, State.UNCERTAIN, reason=str(trouble))
    else:
        doubts = effect.reviews.filter(kind=Review.Kind.UNCERTAIN)
        reviews.close(doubts, Review.Resolution.EVIDENCE, effects.disproof(effect))
        hold_back(effect, trouble)


def _wait(effect: Effect, trouble: Trouble) -> None:
    effect.due_at = trouble.wait_until or clock.now() + backoff(effect.tries, LONGEST_RETRY)
    effect.trouble, effect.tries = str(trouble), effect.tries + 1


def _waits_on_nothing(effect: Effect) -> bool:
    """Whether the attempts alone decide the effect's state: it has no evidence, decision or request in flight."""
    undecided = effect.state in (State.SENDING, State.UNCERTAIN)
    return undecided and not effect.attempts.filter(outcome=Attempt.Outcome.IN_FLIGHT).exists()


def _disproves_a_word(effect: Effect) -> bool:
    """Whether a person settled the effect, and every one of its requests is now known to have failed."""
    on_a_word = effect.state in (State.CONFIRMED, State.FOLDED, State.UNRECOVERABLE) and not effect.is_proven
    return on_a_word and not effect.attempts.exclude(outcome__in=Attempt.FAILED).exists()


def _save(attempt: Attempt, outcome: Attempt.Outcome, detail: object) -> None:
    attempt.outcome, attempt.detail = outcome, str(detail)
    rows.save(attempt, "outcome", "detail", "finished_at")
