"""A team's permission to send an uncertain effect again. Callers that change anything hold the job's lock."""

import json
from datetime import timedelta
from hashlib import sha256

from django.contrib.auth.models import User
from django.db.models import QuerySet

from ledger import access, clock
from ledger.errors import Refused, Trouble
from ledger.models import Actor, Attempt, Effect, Event
from reconciliation import effects, policy, reviews
from reconciliation.models import RetryRequest, Review

LIFETIME = timedelta(days=1)

State = RetryRequest.State


def live_request(effect: Effect) -> RetryRequest | None:
    return RetryRequest.objects.live().filter(effect=effect, digest=_digest(effect)).first()


def approvers(request: RetryRequest) -> QuerySet[User]:
    """Everyone whose approval would count."""
    return access.deciders(request.effect.job).exclude(pk=request.requested_by_id)


def approvals_missing(request: RetryRequest) -> int:
    """Votes are counted afresh each time, so that the vote of someone who has since left no longer counts."""
    given = request.votes.filter(approves=True, user__in=approvers(request)).count()
    return max(request.approvals_needed - given, 0)


def approved_retry(effect: Effect) -> RetryRequest | None:
    request = live_request(effect)
    return request if request and not request.fold and not approvals_missing(request) else None


def ask(review: Review, effect: Effect, by: Actor, reason: str, fold: bool) -> RetryRequest:
    assert by.user
    words = review.words
    if review.no_retry and not fold:
        raise Refused(f"It cannot be {words.retried}, because {review.no_retry}. It can still be folded.")
    expire(effect)
    if earlier := live_request(effect):
        raise Refused(f"{earlier.requested_by} has already asked for a {'fold' if earlier.fold else words.retry}.")
    now = clock.now()
    request = RetryRequest.objects.create(
        review=review,
        effect=effect,
        fold=fold,
        requested_by=by.user,
        reason=reason,
        digest=_digest(effect),
        approvals_needed=review.job.retry_approvals,
        created_at=now,
        expires_at=now + LIFETIME,
    )
    Event.record(review.job_id, review, f"{'fold' if fold else words.retry}_requested", by, reason)
    _act_if_approved(request, by, reason)
    return request


def vote(request: RetryRequest, by: Actor, reason: str, approves: bool) -> None:
    """One decline ends a request. Its requester may decline it, to withdraw it, but never approve it."""
    assert by.user
    if approves and by.user.pk == request.requested_by_id:
        raise Refused(f"{by} asked for this, so someone else must approve it.")
    if approves and request.votes.filter(user=by.user).exists():
        raise Refused(f"{by} has already approved this.")
    request.votes.update_or_create(user=by.user, defaults={"approves": approves, "reason": reason, "at": clock.now()})
    action = "approved" if approves else "withdrawn" if by.user.pk == request.requested_by_id else "declined"
    Event.record(request.effect.job_id, request.review, action, by, reason)
    if approves:
        _act_if_approved(request, by, reason)
    else:
        request.state = State.DECLINED
        request.save()


def _act_if_approved(request: RetryRequest, by: Actor, reason: str) -> None:
    if approvals_missing(request):
        return
    if request.fold:
        request.state = State.USED
        request.save()
        effects.fold(request.effect, by, reason)
        reviews.close(Review.objects.filter(pk=request.review_id), Review.Resolution.FOLDED, reason, by)
    elif policy.of(request.effect.job).sends_itself:
        request.expires_at = None  # the next offer may be a month away
        request.save()
    else:
        Effect.objects.filter(pk=request.effect_id).update(due_at=clock.now(), tries=0)


def note_trouble(effect: Effect, trouble: Trouble | str | None) -> None:
    """Record what keeps an approved retry from going, or that nothing does."""
    effect.retry_requests.filter(state=State.LIVE).update(trouble=str(trouble or ""))


def forbid_retry(effect: Effect, cause: str) -> None:
    """End any request for a retry, and refuse new ones. A fold is still allowed."""
    effect.reviews.filter(kind=Review.Kind.UNCERTAIN, closed_at=None).update(no_retry=cause)
    stop_retry(effect, cause)


def stop_retry(effect: Effect, cause: str) -> None:
    """End any request for a retry. People may ask again."""
    for request in effect.retry_requests.filter(state=State.LIVE, fold=False):
        request.state = State.VOID
        request.save()
        Event.record(effect.job_id, request.review, f"{request.review.words.retry}_stopped", reason=cause)


def give_back(attempt: Attempt) -> None:
    """A retry that was certainly not applied does not use its approval up, unless the payload has changed since."""
    if not attempt.effect.retry_requests.filter(state=State.LIVE).exists():
        RetryRequest.objects.filter(attempt=attempt, digest=_digest(effects.load(attempt.effect_id))).update(
            state=State.LIVE
        )


def expire(effect: Effect) -> None:
    for request in effect.retry_requests.filter(state=State.LIVE, expires_at__lte=clock.now()):
        request.state = State.VOID
        request.save()
        Event.record(effect.job_id, request.review, "request_expired")


def _digest(effect: Effect) -> str:
    return sha256(
        json.dumps([effect.address, effect.parent_remote_id, effect.payload], sort_keys=True).encode()
    ).hexdigest()
