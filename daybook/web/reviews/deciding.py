"""From a form that was sent to the decision that it asks for."""

from collections.abc import Sequence

from django.http import QueryDict

from briefs.compose.text import counted
from briefs.connectors import Connectors
from daybook.web.reviews.choices import for_all
from ledger.errors import Refused
from ledger.models import Actor
from ledger.transactions import writing
from reconciliation import decisions
from reconciliation.models import Review
from reconciliation.seen import Seen

_NOT_OFFERED = "That is not one of the choices here. Choose again."


def decide(review: Review, by: Actor, form: QueryDict, seen: str | None) -> str:
    reason, link, action = form.get("reason", "").strip(), form.get("link", "").strip(), form.get("action")
    if "\0" in reason + link:
        raise Refused("What you typed holds a null character, which cannot be kept. Take it out.")
    match action:
        case "confirm" if link:
            return decisions.confirm_by_link(review, by, reason, link, Connectors().destination, seen=seen)
        case "confirm" | "delete_extra":
            return decisions.confirm(review, by, reason, delete_extra=action == "delete_extra", seen=seen)
        case "retry" | "fold":
            return decisions.retry(review, by, reason, fold=action == "fold", seen=seen)
        case "approve" | "decline" if seen:
            return decisions.vote(review, by, reason, approves=action == "approve", seen=seen)
        case "unrecoverable":
            return decisions.mark_unrecoverable(review, by, reason, seen=seen)
        case "check":
            return decisions.check_again(review, by)
    raise Refused(_NOT_OFFERED)


def decide_together(reviews: Sequence[Review], by: Actor, form: QueryDict) -> str:
    """All of them or, if one is refused, none."""
    if not reviews:
        raise Refused("Tick at least one review.")
    action = form.get("action")
    offers = ([choice.action for choice in for_all(review.kind, review.job.kind)] for review in reviews)
    if form.get("link") or any(action not in offered for offered in offers):
        raise Refused(_NOT_OFFERED)
    with writing():
        for review in sorted(reviews, key=lambda review: review.job_id):  # locks are always taken in one order
            decide(review, by, form, form.get(f"seen-{review.pk}"))
    if action == "retry":
        return f"Reading {counted(len(reviews), 'span')} again. Each review closes if its span is then covered."
    closed = f"Closed {counted(len(reviews), 'review')}."
    if grown := _count_grown(reviews, form):
        return f"{closed} {counted(grown, 'gap has', 'gaps have')} grown since you looked, and the rest stays open."
    return closed


def _count_grown(reviews: Sequence[Review], form: QueryDict) -> int:
    ends = [(review.gap.end, form.get(f"seen-{review.pk}")) for review in reviews if review.gap]
    return sum(Seen.parse(token).gap_end < end for end, token in ends if token)
