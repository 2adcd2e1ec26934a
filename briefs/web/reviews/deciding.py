"""From a form that was sent to the decision that it asks for."""

from collections.abc import Sequence

from django.http import QueryDict

from briefs.compose.text import counted
from briefs.connectors import Connectors
from briefs.web.paging import ids
from briefs.web.reviews.choices import TOGETHER
from ledger.errors import Refused
from ledger.models import Actor, Event
from ledger.transactions import writing
from reconciliation import decisions
from reconciliation.models import Review

_NOT_OFFERED = "That is not one of the choices here. Choose again."


def decide(review: Review, by: Actor, form: QueryDict) -> str:
    reason, link, action = form.get("reason", "").strip(), form.get("link", "").strip(), form.get("action")
    if "\0" in reason + link:
        raise Refused("What you typed holds a null character, which cannot be kept. Take it out.")
    if form.get("effect", str(review.effect_id)) != str(review.effect_id):
        raise Refused("A newer edition has taken the place of the one that you saw. Look at it, and decide again.")
    match action:
        case "confirm" if link:
            return decisions.confirm_by_link(review, by, reason, link, Connectors().destination)
        case "confirm" | "delete_extra":
            return decisions.confirm(review, by, reason, delete_extra=action == "delete_extra")
        case "retry" | "fold":
            _refuse_a_second_retry(review, form)
            return decisions.retry(review, by, reason, fold=action == "fold")
        case "approve" | "decline" if shown := ids([form.get("request", "")]):
            return decisions.vote(review, by, reason, approves=action == "approve", request_id=shown[0])
        case "unrecoverable":
            return decisions.mark_unrecoverable(review, by, reason)
        case "check":
            return decisions.check_again(review, by)
    raise Refused(_NOT_OFFERED)


def last_event_id() -> int:
    """A form carries this as `seen`, to say what had happened by the time it was drawn."""
    return Event.objects.values_list("pk", flat=True).last() or 0


def _refuse_a_second_retry(review: Review, form: QueryDict) -> None:
    """A retry leaves the review open, so nothing else would stop a form that is sent twice."""
    retries = Event.objects.filter(subject_type="review", subject_id=review.pk, action="retried")
    if (seen := ids(form.getlist("seen"))) and (retry := retries.filter(pk__gt=seen[0]).first()):
        raise Refused(f"{retry.actor} has retried review {review.pk} since you opened this page.")


def decide_together(reviews: Sequence[Review], by: Actor, form: QueryDict) -> str:
    """All of them or, if one is refused, none."""
    if not reviews:
        raise Refused("Tick at least one review.")
    action = form.get("action")
    if form.get("link") or any(action not in [choice.action for choice in TOGETHER[one.kind]] for one in reviews):
        raise Refused(_NOT_OFFERED)
    with writing():
        for review in sorted(reviews, key=lambda review: review.brief_id):  # locks are always taken in one order
            decide(review, by, form)
    if action == "retry":
        return f"Reading {counted(len(reviews), 'span')} again. Each review closes if its span is then covered."
    return f"Closed {counted(len(reviews), 'review')}."
