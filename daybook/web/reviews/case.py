"""All that a review's page shows."""

from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Count, Min

from daybook.reports import offline
from daybook.web import history
from daybook.web.reviews import choices
from ledger import access
from ledger.models import Bookmark, Effect, Entry, Event, Job
from reconciliation import approvals, policy
from reconciliation.models import RetryRequest, Review


@dataclass(frozen=True)
class Approval:
    request: RetryRequest
    missing: int
    given: list[str]  # the names of those whose approval counts
    others: list[str]  # and of those who could still give one
    choices: list[choices.Choice]

    @property
    def is_out_of_reach(self) -> bool:
        return len(self.others) < self.missing


@dataclass(frozen=True)
class Progress:
    """What became of a decision, or why one is not offered."""

    sentence: str
    tone: str = "bad"
    badge: str = ""  # in place of "Needs a person"


def case(review: Review, user: User) -> dict[str, Any]:
    effect, is_open = review.effect, not review.closed_at
    deciders = list(access.deciders(review.job).values_list("pk", flat=True))
    is_plain, may_decide = review.job.kind == Job.PLAIN, user.pk in deciders
    can_look = not is_plain and (not effect or policy.of(review.job).can_look(effect))
    has_doubt = review.kind in (Review.Kind.UNCERTAIN, Review.Kind.COVERAGE_GAP)
    shown: dict[str, Any] = {
        "review": review,
        "is_plain": is_plain,
        "may_decide": may_decide,
        "can_look": can_look,
        "may_check": may_decide and is_open and has_doubt and can_look,
        "steps": history.steps([effect] if effect else [], [review.pk]),
    }
    approval, copies = None, []
    if effect:
        approval = _approval(effect, user) if is_open and review.kind == Review.Kind.UNCERTAIN else None
        copies = list(effect.copies.all())
        shown |= _offered(review, effect) if is_plain else _post(review, effect)
        shown["lacks_approvers"] = len(deciders) <= review.job.retry_approvals
    elif review.gap:
        marks = Bookmark.objects.with_time().select_related("source")
        shown |= {"gap": review.gap, "bookmark": marks.filter(pk=review.gap.bookmark_id or 0).first()}
    has_extra_copy = sum(not copy.deleted_at for copy in copies) > 1
    offered = choices.for_review(review, has_request=bool(approval), has_extra_copy=has_extra_copy) if is_open else []
    return shown | {"approval": approval, "copies": copies, "choices": offered}


def _post(review: Review, effect: Effect) -> dict[str, Any]:
    held = effect.entries.filter(state=Entry.State.HELD).values("bookmark__source__name")
    return {
        "effect": effect.post,
        "progress": _progress(review, effect),
        "destination_url": offline.destination_url(effect),
        "held": held.annotate(count=Count("pk"), pin=Min("pin")).order_by("bookmark__source__name"),
    }


def _offered(review: Review, effect: Effect) -> dict[str, Any]:
    """An effect that a plain job sends for itself."""
    progress = None
    if effect.state == Effect.State.SENDING and not review.closed_at:
        progress = Progress("The job is sending it. This page will show the outcome.", "busy", "Being sent")
    elif effect.state == Effect.State.PENDING and not review.closed_at:
        progress = Progress("It is pending. It is sent when the job next offers this key, however far off.", "busy")
    return {"effect": effect, "progress": progress}


def _progress(review: Review, effect: Effect) -> Progress | None:
    if review.closed_at:
        if review.closed_by_id and effect.state == Effect.State.SUPERSEDED:
            return Progress("A late answer overruled this decision: nothing was posted, so its items were owed again.")
        return None
    if review.no_retry:
        return Progress(f"It cannot be reposted, because {review.no_retry}. It can still be folded.")
    if review.kind != Review.Kind.REJECTED:
        return None
    if policy.of(review.job).is_on_hold(effect):
        return Progress("The brief is paused, so nothing is sent until it is resumed.", "warn")
    if effect.state == Effect.State.SUPERSEDED:
        return Progress("A fresh edition is being made in its place.", "busy", "Being made again")
    if effect.state != Effect.State.REJECTED:
        return Progress("Another try is under way. This page will show the outcome.", "busy", "Being retried")
    was_retried = Event.objects.filter(subject_type="review", subject_id=review.pk, action="retried").exists()
    return Progress("It was rejected again after a retry. Mend the cause first.") if was_retried else None


def _approval(effect: Effect, user: User) -> Approval | None:
    if not (request := approvals.live_request(effect)):
        return None
    missing, voters = approvals.approvals_missing(request), set(request.votes.values_list("user", flat=True))
    people = dict(approvals.approvers(request).order_by("username").values_list("pk", "username"))
    given, others = ([name for pk, name in people.items() if (pk in voters) == voted] for voted in (True, False))
    is_own = request.requested_by_id == user.pk
    offered = choices.for_request(request, missing, is_own=is_own, has_approved=user.pk in voters)
    return Approval(request, missing, given, others, offered)
